// Arrays of numbers as files hold them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/bytes.h"

namespace offload::formats {

enum class DType : uint8_t {
  kBool,
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBF16,
  kF32,
  kF64,
  kC64,
  kC128
};

inline bool is_inexact(DType dtype) { return dtype >= DType::kF16; }
inline bool is_complex(DType dtype) { return dtype >= DType::kC64; }

struct DTypeInfo {
  DType dtype;
  size_t size;
  std::string_view name;   // as in Julia
  std::string_view numpy;  // without the byte order; empty if NumPy has no such type
  std::string_view safetensors;
};

const DTypeInfo& info(DType dtype);
// As in `find_dtype(&DTypeInfo::numpy, "f4")`.
std::optional<DType> find_dtype(std::string_view DTypeInfo::* spelling, std::string_view text);

using Dims = std::vector<int64_t>;

// Of an array of `size`-byte elements. Throws an Error if a dimension is negative, or the count is beyond any memory.
size_t byte_count(std::span<const int64_t> dims, size_t size);

// Which index varies fastest: the first, as in Julia, or the last, as in NumPy. It does not change what indices mean.
enum class Order : uint8_t { kColumnMajor, kRowMajor };

struct Tensor {
  DType dtype = DType::kBool;
  Dims dims;
  Order order = Order::kColumnMajor;
  Bytes bytes;
};

// The same array in the given order. It is copied only if its bytes have to move.
Tensor in_order(Tensor tensor, Order order);
// Whether its bytes differ between the two orders.
bool depends_on_order(std::span<const int64_t> dims);
// Writes the elements in the order that they are not in. Their order must matter.
void transpose_into(const Tensor& tensor, char* destination);

// NumPy and C take any byte but 0 for true, and Pillow writes 255. Julia and XLA rely on its being 1.
void normalize_bools(std::span<char> bools);
// The tensor with such Bools, if it has Bools. It is copied only if one changes.
Tensor with_normal_bools(Tensor tensor);

// An element's value, or one half of a complex one's: `index` counts those halves.
double real_at(const Tensor& tensor, size_t index);

std::string describe(DType dtype, std::span<const int64_t> dims);  // "Float32[3, 4]", or "Float32" for a scalar

}  // namespace offload::formats
