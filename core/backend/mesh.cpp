#include "core/backend/mesh.h"

#include <algorithm>
#include <functional>
#include <set>

#include "core/runtime/types/error.h"

namespace offload::backend {
namespace {

// The part of a chip's number that is (number / stride) % size.
struct Digit {
  int64_t stride = 1;
  int64_t size = 1;
};

[[noreturn]] void fail() { throw runtime::Error("the arrays are sharded over meshes that do not fit together"); }

// The digits, the fastest first, that spell which part of a dimension each chip holds.
std::vector<Digit> digits_of(const runtime::Sharding& sharding, size_t dim) {
  std::vector<int64_t> parts = sharding.tiles;
  for (int64_t& part : parts) {
    for (size_t d = sharding.cuts.size(); --d > dim;) part /= sharding.cuts[d];
    part %= sharding.cuts[dim];
  }
  std::vector<Digit> digits;
  std::vector<int64_t> spelled(parts.size(), 0);
  for (int64_t weight = 1; weight < sharding.cuts[dim]; weight *= digits.back().size) {
    Digit digit{std::ranges::find(parts, weight) - parts.begin(), 2};
    if (digit.stride == 0) fail();
    while (digit.size * digit.stride < std::ssize(parts) &&
           parts[static_cast<size_t>(digit.size * digit.stride)] == digit.size * weight) {
      ++digit.size;
    }
    for (int64_t chip = 0; int64_t& part : spelled) part += chip++ / digit.stride % digit.size * weight;
    digits.push_back(digit);
  }
  if (spelled != parts) fail();
  return digits;
}

}  // namespace

Mesh::Mesh(std::span<const runtime::Sharding> shardings, size_t chips) {
  std::set<int64_t, std::greater<>> strides = {1, static_cast<int64_t>(chips)};
  for (const runtime::Sharding& sharding : shardings) {
    for (size_t d = 0; d < sharding.cuts.size(); ++d) {
      for (const auto& [stride, size] : digits_of(sharding, d)) strides.insert({stride, stride * size});
    }
  }
  strides_.assign(strides.begin(), strides.end());
  if (std::ranges::adjacent_find(strides_, std::modulus()) != strides_.end()) fail();
}

std::vector<int64_t> Mesh::sizes() const {
  std::vector<int64_t> sizes;
  for (size_t axis = 0; axis + 1 < strides_.size(); ++axis) sizes.push_back(strides_[axis] / strides_[axis + 1]);
  return sizes;
}

std::vector<std::vector<size_t>> Mesh::axes_of(const runtime::Sharding& sharding, size_t rank) const {
  std::vector<std::vector<size_t>> axes(rank);
  for (size_t d = 0; d < sharding.cuts.size(); ++d) {
    for (const auto& [stride, size] : digits_of(sharding, d)) {
      for (size_t axis = strides_.size() - 1; axis-- > 0;) {
        if (strides_[axis + 1] >= stride && strides_[axis] <= stride * size) axes[d].insert(axes[d].begin(), axis);
      }
    }
  }
  return axes;
}

}  // namespace offload::backend
