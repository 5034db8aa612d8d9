#pragma once

#include <functional>
#include <string>

#include "core/ir/rules/writer.h"

namespace offload::ir::stablehlo {

// An op that is being written as StableHLO. Its rule may rearrange `in`.
class Lowering {
 public:
  Writer& out;
  Operands in;
  Types operand_types;
  Type type;  // of the first result
  // XLA's name for how exact a product of Float32s has to be.
  std::string_view float32_precision;
  // The target and the configuration of the custom call that runs a generated kernel, as attributes.
  const std::function<std::string(const Kernel&)>& launcher;
  bool puts_channels_last = false;  // see xla::Options

  // The StableHLO op of that name, with these operands and this result.
  Operands emit(std::string_view name, const std::string& attributes = "", const std::string& regions = "") {
    return {out.op(name, in, tensor_type(type), attributes, regions)};
  }

  // The same for one that folds its only operand from the function's identity.
  Operands emit_reduction(std::string_view name, Function function, const std::string& attributes) {
    in.push_back(out.scalar(type.element, identity(function, type.element).value()));
    return emit(name, attributes, out.combiner(function, type.element));
  }

  // The attribute of a product.
  std::string precision() const {
    const std::string one =
        "#stablehlo<precision " + std::string(type.element == Element::kF32 ? float32_precision : "HIGHEST") + ">";
    return "precision_config = [" + one + ", " + one + "]";
  }
};

}  // namespace offload::ir::stablehlo
