#include "core/ir/rules/writer.h"

#include <fmt/format.h>

#include <utility>

namespace offload::ir::stablehlo {
namespace {

std::string list(const Operands& operands, const auto& spell) {
  std::string text;
  for (const Operand& operand : operands) text += (text.empty() ? "" : ", ") + std::invoke(spell, operand);
  return text;
}

}  // namespace

std::string names(const Operands& operands) { return list(operands, &Operand::name); }
std::string types(const Operands& operands) { return list(operands, &Operand::type); }

std::string declare(const Operands& parameters) {
  return list(parameters, [](const Operand& parameter) { return parameter.name + ": " + parameter.type; });
}

std::string Writer::fresh_name() { return fmt::format("%{}", names_++); }

void Writer::write(std::string_view name, const Operands& in, const Operands& out, const std::string& attributes,
                   const std::string& regions) {
  line(fmt::format("{}\"stablehlo.{}\"({}){}{} : ({}) -> {}", out.empty() ? "" : names(out) + " = ", name, names(in),
                   regions.empty() ? "" : " (" + regions + ")", attributes.empty() ? "" : " {" + attributes + "}",
                   types(in), out.size() == 1 ? out[0].type : "(" + types(out) + ")"));
}

Operand Writer::op(std::string_view name, const Operands& in, const std::string& type, const std::string& attributes,
                   const std::string& regions) {
  Operand result{fresh_name(), type};
  write(name, in, {result}, attributes, regions);
  return result;
}

void Writer::line(const std::string& text) { text_ += margin_ + text + locations_.reference(place) + "\n"; }

std::string Writer::capture(const std::string& margin, const std::function<void()>& fill) {
  std::string outer_text = std::exchange(text_, "");
  std::string outer_margin = std::exchange(margin_, margin);
  fill();
  margin_ = std::move(outer_margin);
  return std::exchange(text_, std::move(outer_text));
}

std::string Writer::region(const Operands& parameters, const std::function<Operands()>& body) {
  const std::string lines = capture(margin_ + "  ", [&] { write("return", body(), {}); });
  return fmt::format("{{\n{0}^bb0({1}):\n{2}{0}}}", margin_, declare(parameters), lines);
}

std::string Writer::combiner(std::optional<Function> function, Element element) {
  const Type type{element, {}};
  const Operands pair = {fresh(type), fresh(type)};
  return region(pair, [&] { return Operands{function ? apply(*function, pair, type) : pair[1]}; });
}

Operand Writer::constant(const Constant& kind) {
  // A literal of several i1s is a flat list, so it needs a flat type.
  const bool listed = kind.type.element == Element::kI1 && kind.type.rank() > 1 && kind.bits.size() > 1;
  const std::string type = tensor_type(listed ? Type{Element::kI1, {kind.type.count()}} : kind.type);
  const Operand result = op("constant", {}, type, fmt::format("value = {} : {}", dense_literal(kind), type));
  return listed ? op("reshape", {result}, tensor_type(kind.type)) : result;
}

Operand Writer::apply(Function function, Operands in, const Type& type) {
  const FunctionInfo& row = info(function);
  if (function == Function::kMulAdd) {
    return apply(Function::kAdd, {apply(Function::kMul, {in[0], in[1]}, type), in[2]}, type);
  }
  const bool is_unsigned = row.domain == Domain::kUnsigned;
  if (is_unsigned) {
    for (Operand& operand : in) operand = without_sign(operand, type);
  }
  if (!row.comparison.empty()) {
    return op(row.stablehlo, in, tensor_type({Element::kI1, type.shape}),
              fmt::format("comparison_direction = #stablehlo<comparison_direction {}>", row.comparison));
  }
  const Operand result = op(row.stablehlo, in, in.back().type);
  return is_unsigned ? with_sign(result, type) : result;
}

Operand Writer::without_sign(const Operand& x, const Type& type) {
  return op("bitcast_convert", {x}, tensor_type(type, true));
}

Operand Writer::with_sign(const Operand& x, const Type& type) { return op("bitcast_convert", {x}, tensor_type(type)); }

}  // namespace offload::ir::stablehlo
