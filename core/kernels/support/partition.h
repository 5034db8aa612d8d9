// Index arithmetic for cutting work into pieces.
#pragma once

#include <algorithm>
#include <cstddef>

#include "core/support/arithmetic.h"

namespace offload::kernels {

constexpr std::size_t round_up(std::size_t n, std::size_t multiple) { return ceil_div(n, multiple) * multiple; }

// The indices in [begin, end).
struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] constexpr std::size_t size() const { return end - begin; }
  [[nodiscard]] constexpr bool empty() const { return begin == end; }
  [[nodiscard]] constexpr bool contains(std::size_t index) const { return begin <= index && index < end; }
};

// Piece `index` of [0, total) cut into pieces of `size`, of which only the last may be shorter.
constexpr Range piece(std::size_t index, std::size_t size, std::size_t total) {
  return {std::min(index * size, total), std::min((index + 1) * size, total)};
}

// A range cut into parts whose sizes differ by at most one, the longer ones first. Unlike fixed pieces, that leaves no
// sliver at the end, which would idle a thread or most of a register tile.
class Partition {
 public:
  constexpr Partition(Range whole, std::size_t parts)
      : begin_(whole.begin),
        parts_(std::min(parts, whole.size())),
        size_(parts_ == 0 ? 0 : whole.size() / parts_),
        longer_(whole.size() - size_ * parts_) {}

  // The fewest parts of at most `limit` indices.
  static constexpr Partition at_most(Range whole, std::size_t limit) { return {whole, ceil_div(whole.size(), limit)}; }

  [[nodiscard]] constexpr std::size_t parts() const { return parts_; }
  [[nodiscard]] constexpr std::size_t largest() const { return (*this)[0].size(); }
  constexpr Range operator[](std::size_t part) const { return {begin_of(part), begin_of(part + 1)}; }

  [[nodiscard]] constexpr std::size_t part_of(std::size_t index) const {
    const std::size_t offset = index - begin_;
    return offset < longer_ * (size_ + 1) ? offset / (size_ + 1) : (offset - longer_) / size_;
  }

 private:
  [[nodiscard]] constexpr std::size_t begin_of(std::size_t part) const {
    return begin_ + part * size_ + std::min(part, longer_);
  }

  std::size_t begin_;
  std::size_t parts_;
  std::size_t size_;    // of the shorter parts
  std::size_t longer_;  // how many parts have one index more
};

}  // namespace offload::kernels
