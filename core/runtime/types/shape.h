#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace offload::runtime {

// A kPred takes one byte, which holds 0 or 1.
enum class ElementType { kPred, kS8, kS16, kS32, kS64, kF16, kBF16, kF32, kF64 };

// A dense row-major array. With no dimensions it is a scalar.
struct Shape {
  ElementType element;
  std::vector<int64_t> dims;

  // Throws if a dimension is negative or the size overflows.
  size_t bytes() const;

  bool operator==(const Shape&) const = default;
};

// In XLA's notation, as in "f32[2,3]".
std::string to_string(const Shape& shape);

}  // namespace offload::runtime
