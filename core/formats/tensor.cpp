#include "core/formats/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/formats/error.h"

namespace offload::formats {
namespace {

using enum DType;

constexpr std::array<DTypeInfo, 15> kDTypes = {{
    {kBool, 1, "Bool", "b1", "BOOL"},
    {kI8, 1, "Int8", "i1", "I8"},
    {kI16, 2, "Int16", "i2", "I16"},
    {kI32, 4, "Int32", "i4", "I32"},
    {kI64, 8, "Int64", "i8", "I64"},
    {kU8, 1, "UInt8", "u1", "U8"},
    {kU16, 2, "UInt16", "u2", "U16"},
    {kU32, 4, "UInt32", "u4", "U32"},
    {kU64, 8, "UInt64", "u8", "U64"},
    {kF16, 2, "Float16", "f2", "F16"},
    {kBF16, 2, "BFloat16", "", "BF16"},
    {kF32, 4, "Float32", "f4", "F32"},
    {kF64, 8, "Float64", "f8", "F64"},
    {kC64, 8, "ComplexF32", "c8", "C64"},
    {kC128, 16, "ComplexF64", "c16", "C128"},
}};

// Reverses the dimensions, of which there are at least two, the first being the fastest in `from`. The first and the
// last are tiled, since each is contiguous on one side.
template <size_t kSize>
void reverse_dimensions(const char* from, char* to, const std::vector<size_t>& dims, size_t count) {
  constexpr size_t kTile = 32;
  const size_t rows = dims.front();
  const size_t columns = dims.back();
  const size_t planes = count / rows / columns;
  for (size_t plane = 0; plane < planes; ++plane) {
    size_t mirrored = 0;
    for (size_t d = 1, rest = plane; d + 1 < dims.size(); rest /= dims[d++]) {
      mirrored = mirrored * dims[d] + rest % dims[d];
    }
    for (size_t top = 0; top < rows; top += kTile) {
      for (size_t left = 0; left < columns; left += kTile) {
        for (size_t i = top; i < std::min(top + kTile, rows); ++i) {
          for (size_t j = left; j < std::min(left + kTile, columns); ++j) {
            std::memcpy(to + ((i * planes + mirrored) * columns + j) * kSize,
                        from + ((j * planes + plane) * rows + i) * kSize, kSize);
          }
        }
      }
    }
  }
}

double half_value(uint16_t bits) {
  const int exponent = bits >> 10 & 0x1f;
  const int fraction = bits & 0x3ff;
  const double special = fraction == 0 ? HUGE_VAL : std::nan("");
  const double finite = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400, exponent - 25);
  return std::copysign(exponent == 0x1f ? special : finite, bits >> 15 != 0 ? -1.0 : 1.0);
}

}  // namespace

const DTypeInfo& info(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)); }

std::optional<DType> find_dtype(std::string_view DTypeInfo::* spelling, std::string_view text) {
  const auto* found = std::ranges::find(kDTypes, text, spelling);
  return found == kDTypes.end() || text.empty() ? std::nullopt : std::optional(found->dtype);
}

size_t byte_count(std::span<const int64_t> dims, size_t size) {
  constexpr size_t kMostBytes = size_t{1} << 56;
  // Zeros are left out, so that no product of some of the dimensions can overflow either.
  size_t total = std::max<size_t>(size, 1);
  for (const int64_t extent : dims) {
    if (extent < 0 || __builtin_mul_overflow(total, std::max<int64_t>(extent, 1), &total) || total > kMostBytes) {
      throw Error(fmt::format("no array can have the size [{}]", fmt::join(dims, ", ")));
    }
  }
  return size == 0 || std::ranges::count(dims, 0) > 0 ? 0 : total;
}

Tensor in_order(Tensor tensor, Order order) {
  if (tensor.order != order && tensor.bytes.size() > 0 && depends_on_order(tensor.dims)) {
    Block moved(tensor.bytes.size());
    transpose_into(tensor, moved.data());
    tensor.bytes = std::move(moved).finish();
  }
  tensor.order = order;
  return tensor;
}

bool depends_on_order(std::span<const int64_t> dims) {
  return std::ranges::count(dims, 0) == 0 && std::ssize(dims) - std::ranges::count(dims, 1) > 1;
}

void transpose_into(const Tensor& tensor, char* destination) {
  constexpr std::array kByLogSize = {reverse_dimensions<1>, reverse_dimensions<2>, reverse_dimensions<4>,
                                     reverse_dimensions<8>, reverse_dimensions<16>};
  std::vector<size_t> dims;
  for (const int64_t extent : tensor.dims) {
    if (extent != 1) dims.push_back(static_cast<size_t>(extent));
  }
  if (tensor.order == Order::kRowMajor) std::ranges::reverse(dims);
  const size_t size = info(tensor.dtype).size;
  kByLogSize.at(static_cast<size_t>(std::countr_zero(size)))(tensor.bytes.data(), destination, dims,
                                                             tensor.bytes.size() / size);
}

void normalize_bools(std::span<char> bools) {
  for (char& byte : bools) byte = static_cast<char>(byte != 0);
}

Tensor with_normal_bools(Tensor tensor) {
  if (tensor.dtype != kBool) return tensor;
  uint8_t bits = 0;
  for (const char byte : tensor.bytes.view) bits |= static_cast<uint8_t>(byte);
  if (bits <= 1) return tensor;
  Block bools(tensor.bytes.size());
  tensor.bytes.view.copy(bools.data(), tensor.bytes.size());
  normalize_bools({bools.data(), tensor.bytes.size()});
  tensor.bytes = std::move(bools).finish();
  return tensor;
}

double real_at(const Tensor& tensor, size_t index) {
  const auto at = [&]<class T>(T /*type*/) { return load<T>(tensor.bytes.data() + index * sizeof(T)); };
  switch (tensor.dtype) {
    case kBool:
    case kU8:
      return at(uint8_t{});
    case kU16:
      return at(uint16_t{});
    case kU32:
      return at(uint32_t{});
    case kU64:
      return static_cast<double>(at(uint64_t{}));
    case kI8:
      return at(int8_t{});
    case kI16:
      return at(int16_t{});
    case kI32:
      return at(int32_t{});
    case kI64:
      return static_cast<double>(at(int64_t{}));
    case kF16:
      return half_value(at(uint16_t{}));
    case kBF16:
      return std::bit_cast<float>(uint32_t{at(uint16_t{})} << 16);
    case kF32:
    case kC64:
      return at(float{});
    case kF64:
    case kC128:
      break;
  }
  return at(double{});
}

std::string describe(DType dtype, std::span<const int64_t> dims) {
  if (dims.empty()) return std::string(info(dtype).name);
  return fmt::format("{}[{}]", info(dtype).name, fmt::join(dims, ", "));
}

}  // namespace offload::formats
