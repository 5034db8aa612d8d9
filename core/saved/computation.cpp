#include "core/saved/computation.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/backend/float64.h"
#include "core/ir/text.h"

namespace offload::saved {
namespace {

ir::Types parameter_types(const Program& program) {
  ir::Types types;
  for (const Parameter& parameter : program.parameters) types.push_back(parameter.type);
  return types;
}

// What transforms::simplify_structure leaves. In particular it has no kernel, whose options nothing here could check.
bool is_structured(const ir::Op& op) {
  return !op.is(ir::Trait::kForeign | ir::Trait::kTargetSpecific | ir::Trait::kGuidesDerivative) && !op.as<ir::If>();
}

}  // namespace

backend::Options options_of(const Program& program) {
  return {.kernels = program.uses_kernels,
          .precision = program.precision,
          .accepts_emulation = !program.needs_float64.value_or(true)};
}

ir::Graph graph_of(const Program& program) {
  try {
    ir::Graph graph = ir::parse(program.ir.value().view);
    if (graph.types(graph.main.parameters) != parameter_types(program) ||
        graph.types(graph.main.yields) != program.results) {
      throw ir::Error("its parameters or results are not those of the manifest");
    }
    for (size_t i = 0; i < graph.op_count(); ++i) {
      const ir::Op& op = graph.op(static_cast<ir::OpId>(i));
      if (!is_structured(op)) throw ir::Error(fmt::format("it has the op {}", name(op.kind)));
    }
    return graph;
  } catch (const ir::Error& error) {
    throw Error(fmt::format("the program's IR is not valid: {}", error.what()));
  }
}

backend::Module stored_module(const Program& program, const backend::Device& device) {
  const bool gives_float64 = std::ranges::count(program.results, ir::Element::kF64, &ir::Type::element) > 0;
  if (program.needs_float64.value_or(gives_float64) && backend::imitates_float64(device.platform().kind())) {
    backend::refuse_float64({});
  }
  backend::Module module{std::string(program.stablehlo.view)};
  if (module.stablehlo.find("custom_call") != std::string::npos) throw Error("the program's StableHLO is not portable");
  for (const ir::Type& type : parameter_types(program)) module.parameters.push_back({backend::shape_of(type)});
  return module;
}

void check_results(const Program& program, const backend::Executable& executable) {
  if (!std::ranges::equal(executable.results(), program.results, {}, &backend::Layout::shape, backend::shape_of)) {
    throw Error("the program's results are not those of its manifest");
  }
}

}  // namespace offload::saved
