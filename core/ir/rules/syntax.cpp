#include "core/ir/rules/syntax.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iterator>

namespace offload::ir::stablehlo {

std::string tensor_type(const Type& type, bool is_unsigned) {
  return fmt::format("tensor<{}{}{}{}>", fmt::join(type.shape.rbegin(), type.shape.rend(), "x"),
                     type.shape.empty() ? "" : "x", is_unsigned ? "u" : "", name(type.element));
}

// Floats are written as their bits: that is exact, and the only way to write a NaN.
std::string dense_literal(const Constant& constant) {
  const Element element = constant.type.element;
  if (constant.bits.size() == 1 && is_float(element)) {
    return fmt::format("dense<0x{:0{}X}>", zero_extend(element, constant.bits[0]), width(element) / 4);
  }
  if (constant.bits.size() == 1 || element == Element::kI1) {
    const bool listed = constant.bits.size() != 1;
    return fmt::format("dense<{}{}{}>", listed ? "[" : "", fmt::join(constant.bits, ", "), listed ? "]" : "");
  }
  std::string bytes;
  for (const int64_t bits : constant.bits) {
    for (int shift = 0; shift < width(element); shift += 8) {
      fmt::format_to(std::back_inserter(bytes), "{:02X}", (bits >> shift) & 0xff);
    }
  }
  return fmt::format("dense<\"0x{}\">", bytes);
}

std::string sizes(const Dims& per_dimension) {
  return fmt::format("{}", fmt::join(per_dimension.rbegin(), per_dimension.rend(), ", "));
}

Dims mirror(const Dims& dims, int64_t rank) {
  Dims mirrored(dims.rbegin(), dims.rend());
  for (int64_t& d : mirrored) d = rank - 1 - d;
  return mirrored;
}

std::string array(const Dims& values) {
  return values.empty() ? "array<i64>" : fmt::format("array<i64: {}>", fmt::join(values, ", "));
}

std::string size_array(const Dims& per_dimension) { return array({per_dimension.rbegin(), per_dimension.rend()}); }

std::string padding(const Dims& low, const Dims& high) {
  std::vector<std::string> pairs;
  for (size_t d = low.size(); d-- > 0;) pairs.push_back(fmt::format("[{}, {}]", low[d], high[d]));
  return fmt::format("dense<[{}]> : tensor<{}x2xi64>", fmt::join(pairs, ", "), low.size());
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    literal += is_plain ? std::string(1, c) : fmt::format("\\{:02X}", static_cast<uint8_t>(c));
  }
  return literal + '"';
}

std::string Locations::reference(Place place) {
  if (!place) return "";
  const auto [known, is_new] = numbers_.try_emplace(place, numbers_.size());
  if (is_new)
    definitions_ += fmt::format("#loc{} = loc({}:{}:0)\n", known->second, string_literal(*place.file), place.line);
  return fmt::format(" loc(#loc{})", known->second);
}

std::string mesh_declaration(const Dims& sizes) {
  std::vector<std::string> axes;
  for (const int64_t size : sizes) axes.push_back(fmt::format("\"a{}\"={}", axes.size(), size));
  return fmt::format("sdy.mesh @mesh = <[{}]>", fmt::join(axes, ", "));
}

std::string sharding_attribute(const std::vector<std::vector<size_t>>& axes) {
  std::vector<std::string> dims;
  dims.reserve(axes.size());
  for (const std::vector<size_t>& along : axes) {
    dims.push_back(along.empty() ? "{}" : fmt::format("{{\"a{}\"}}", fmt::join(along, "\", \"a")));
  }
  return fmt::format("sdy.sharding = #sdy.sharding<@mesh, [{}]>", fmt::join(dims, ", "));
}

}  // namespace offload::ir::stablehlo
