#include "core/saved/numbers.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

namespace offload::saved {
namespace {

using enum formats::DType;

std::string shortest(double value, bool is_double, std::chars_format format) {
  std::array<char, 32> text{};
  const auto write = [&](auto x) { return std::to_chars(text.data(), text.data() + text.size(), x, format).ptr; };
  return {text.data(), is_double ? write(value) : write(static_cast<float>(value))};
}

std::string spell_float(double value, bool is_double) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Inf" : "-Inf";
  const auto with_point = [](const std::string& text) {
    return text.find('.') == std::string::npos ? text + ".0" : text;
  };
  const std::string scientific = shortest(value, is_double, std::chars_format::scientific);
  const size_t e = scientific.find('e');
  const int exponent = std::stoi(scientific.substr(e + 1));
  if (exponent > -5 && exponent < 6) return with_point(shortest(value, is_double, std::chars_format::fixed));
  return fmt::format("{}e{}", with_point(scientific.substr(0, e)), exponent);
}

}  // namespace

std::string spell(const formats::Tensor& tensor, size_t index) {
  const formats::DType dtype = tensor.dtype;
  const char* element = tensor.bytes.data() + index * info(dtype).size;
  if (dtype == kBool) return *element != 0 ? "true" : "false";
  if (dtype == kI64) return std::to_string(formats::load<int64_t>(element));
  if (dtype == kU64) return std::to_string(formats::load<uint64_t>(element));
  if (!is_inexact(dtype)) return std::to_string(static_cast<int64_t>(real_at(tensor, index)));
  if (!is_complex(dtype)) return spell_float(real_at(tensor, index), dtype == kF64);
  const double imaginary = real_at(tensor, 2 * index + 1);
  return fmt::format("{} {} {}im", spell_float(real_at(tensor, 2 * index), dtype == kC128),
                     std::signbit(imaginary) ? '-' : '+', spell_float(std::abs(imaginary), dtype == kC128));
}

std::string spell(const formats::Tensor& tensor) {
  return tensor.dims.empty() ? spell(tensor, 0) : describe(tensor.dtype, tensor.dims);
}

}  // namespace offload::saved
