// The cotangent of a matrix that a loop multiplies by is a sum with a product from each iteration. If the factors are
// thin, an iteration spends its time reading and writing that sum. Laid side by side, the factors of all iterations
// give it as one product.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"

namespace offload::autodiff {

// left * transpose(right), which belongs in one of the cotangents.
struct SummedProduct {
  size_t cotangent = 0;
  ir::Type left;
  ir::Type right;
};

struct FactoredIteration {
  ir::Graph backward;  // yields the cotangents without those products, and then the two factors of each
  std::vector<SummedProduct> products;
};

// `backward` takes the cotangents first, and yields them. An iteration's factors will have at most `room` elements in
// all.
FactoredIteration factor_out_products(const ir::Graph& backward, int64_t room);

}  // namespace offload::autodiff
