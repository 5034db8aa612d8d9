// Writing StableHLO ops as text. Every shape is reversed on the way, since XLA's arrays are row-major and Julia's are
// column-major: the bytes are then the same.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/rules/syntax.h"

namespace offload::ir::stablehlo {

using Operands = std::vector<Operand>;

// "%0, %1", "tensor<f32>, tensor<i1>" and "%0: tensor<f32>, %1: tensor<i1>".
std::string names(const Operands& operands);
std::string types(const Operands& operands);
std::string declare(const Operands& parameters);

class Writer {
 public:
  Place place;  // of the ops that are written from now on

  std::string fresh_name();
  Operand fresh(const Type& type) { return {fresh_name(), tensor_type(type)}; }

  // An op in MLIR's generic form, which changes less between versions than each op's own.
  void write(std::string_view name, const Operands& in, const Operands& out, const std::string& attributes = "",
             const std::string& regions = "");
  // The same for one new result.
  Operand op(std::string_view name, const Operands& in, const std::string& type, const std::string& attributes = "",
             const std::string& regions = "");
  void line(const std::string& text);

  // The lines that `fill` writes, indented, in place of adding them to the text.
  std::string capture(const std::string& margin, const std::function<void()>& fill);
  std::string region(const Operands& parameters, const std::function<Operands()>& body);
  // A region that combines two elements, or keeps the second.
  std::string combiner(std::optional<Function> function, Element element);

  Operand constant(const Constant& kind);
  Operand scalar(Element element, int64_t bits) { return constant({{element, {}}, {bits}}); }
  // `type` is that of the last operand.
  Operand apply(Function function, Operands in, const Type& type);
  Operand without_sign(const Operand& x, const Type& type);
  Operand with_sign(const Operand& x, const Type& type);

  const std::string& locations() const { return locations_.definitions(); }

 private:
  Locations locations_;
  std::string text_;
  std::string margin_;
  int64_t names_ = 0;
};

}  // namespace offload::ir::stablehlo
