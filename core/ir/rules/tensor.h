// The values that an op's reference implementation works on.
#pragma once

#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "core/ir/type.h"

namespace offload::ir {

// Canonical bits, or nothing where the IR leaves a value unspecified. Whatever depends on that is unspecified too.
using Scalar = std::optional<int64_t>;

inline int64_t dot(std::span<const int64_t> a, std::span<const int64_t> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), int64_t{0});
}

// Calls `visit` with each index into `shape`, in memory order.
void for_each_index(const Dims& shape, const auto& visit) {
  Dims index(shape.size());
  for (int64_t left = product(shape); left > 0; --left) {
    visit(index);
    for (size_t d = 0; d < shape.size() && ++index[d] == shape[d]; ++d) index[d] = 0;
  }
}

struct Tensor {
  Type type;
  std::vector<Scalar> elements;

  static Tensor filled(const Type& type, Scalar value) {
    return {type, std::vector(static_cast<size_t>(type.count()), value)};
  }

  static Tensor tabulate(const Type& type, const auto& element_at) {
    Tensor result{type, {}};
    for_each_index(type.shape, [&](const Dims& index) { result.elements.push_back(element_at(index)); });
    return result;
  }

  bool has(int64_t position) const { return position >= 0 && position < std::ssize(elements); }
  const Scalar& operator[](int64_t position) const { return elements.at(static_cast<size_t>(position)); }
  Scalar& operator[](int64_t position) { return elements.at(static_cast<size_t>(position)); }

  int64_t position_of(const Dims& index) const {
    int64_t position = 0;
    for (size_t d = index.size(); d-- > 0;) position = position * type.shape[d] + index[d];
    return position;
  }
  const Scalar& operator[](const Dims& index) const { return (*this)[position_of(index)]; }
  Scalar& operator[](const Dims& index) { return (*this)[position_of(index)]; }
};

using Tensors = std::vector<Tensor>;

}  // namespace offload::ir
