#include "core/ir/type.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

namespace offload::ir {
namespace {

constexpr std::array<std::string_view, 9> kNames = {"i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"};
constexpr std::array<int, 9> kWidths = {1, 8, 16, 32, 64, 16, 16, 32, 64};

// A BFloat16 is the upper half of a Float32.
constexpr int kBFloatShift = 16;

constexpr int64_t kHalfSign = 0x8000;
constexpr int64_t kHalfInfinity = 0x7c00;
constexpr int64_t kHalfNan = 0x7e00;

int64_t half_bits(double value) {
  const int64_t sign = std::signbit(value) ? kHalfSign : 0;
  if (std::isnan(value)) return sign | kHalfNan;
  if (std::isinf(value)) return sign | kHalfInfinity;
  const int exponent = value == 0 ? -14 : std::max(std::ilogb(value), -14);
  // A normal number's leading one carries into the exponent field, which completes the bias.
  return sign | ((int64_t{exponent + 14} << 10) + std::llround(std::ldexp(std::abs(value), 10 - exponent)));
}

double half_value(int64_t bits) {
  const int exponent = static_cast<int>((bits & kHalfInfinity) >> 10);
  const auto fraction = static_cast<double>(bits & 0x3ff);
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
  return (bits & kHalfSign) != 0 ? -magnitude : magnitude;
}

}  // namespace

std::string_view name(Element element) { return kNames.at(static_cast<size_t>(element)); }

std::optional<Element> element_named(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Element>(found - kNames.begin());
}

int width(Element element) { return kWidths.at(static_cast<size_t>(element)); }

int fraction_width(Element element) {
  if (element == Element::kF64) return 52;
  if (element == Element::kF32) return 23;
  return element == Element::kF16 ? 10 : 7;
}

Element integer_of_width(int bits) {
  const auto* found = std::ranges::find(kWidths, bits);
  if (found == kWidths.end()) throw Error(fmt::format("no integer has {} bits", bits));
  return static_cast<Element>(found - kWidths.begin());
}

int64_t canonical_bits(Element element, int64_t bits) {
  if (element == Element::kI1) return bits & 1;
  const int spare = 64 - width(element);
  return (bits << spare) >> spare;
}

uint64_t zero_extend(Element element, int64_t bits) {
  return static_cast<uint64_t>(bits) & (~uint64_t{0} >> (64 - width(element)));
}

int64_t float_bits(Element element, double value) {
  if (element == Element::kF64) return std::bit_cast<int64_t>(value);
  if (element == Element::kF32) return std::bit_cast<int32_t>(static_cast<float>(value));
  if (element == Element::kBF16) return float_bits(Element::kF32, value) >> kBFloatShift;
  return canonical_bits(element, half_bits(value));
}

double float_value(Element element, int64_t bits) {
  if (element == Element::kF64) return std::bit_cast<double>(bits);
  if (element == Element::kF32) return std::bit_cast<float>(static_cast<int32_t>(bits));
  if (element == Element::kBF16) return float_value(Element::kF32, bits << kBFloatShift);
  return half_value(bits);
}

int64_t product(std::span<const int64_t> dims) {
  int64_t total = 1;
  for (const int64_t size : dims) {
    if (__builtin_mul_overflow(total, size, &total)) throw Error("too many elements");
  }
  return total;
}

Dims join(Dims front, std::span<const int64_t> back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Dims sequence(int64_t first, int64_t count) {
  Dims dims(static_cast<size_t>(count));
  std::iota(dims.begin(), dims.end(), first);
  return dims;
}

Dims dense_strides(std::span<const int64_t> shape) {
  Dims strides(shape.size());
  std::exclusive_scan(shape.begin(), shape.end(), strides.begin(), int64_t{1}, std::multiplies<>());
  return strides;
}

std::string to_string(const Type& type) {
  if (type.shape.empty()) return std::string(name(type.element));
  return fmt::format("{}[{}]", name(type.element), fmt::join(type.shape, ","));
}

Dims pick(const Dims& from, Dims positions) {
  for (int64_t& d : positions) d = from[static_cast<size_t>(d)];
  return positions;
}

Dims other_dims(const Dims& dims, int64_t rank) {
  Dims others = sequence(0, rank);
  std::erase_if(others, [&](int64_t d) { return std::ranges::binary_search(dims, d); });
  return others;
}

bool are_distinct(std::span<const int64_t> shape, std::span<const int64_t> strides) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] == 0) return true;
    if (shape[d] > 1) axes.emplace_back(std::abs(strides[d]), shape[d]);
  }
  std::ranges::sort(axes);
  int64_t extent = 1;
  for (const auto& [stride, size] : axes) {
    if (stride < extent) return false;
    extent += stride * (size - 1);
  }
  return true;
}

}  // namespace offload::ir
