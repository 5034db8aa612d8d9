#include "core/saved/computation.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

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
  if (op.as<ir::Routine>()) return true;
  return !op.is(ir::Trait::kForeign | ir::Trait::kTargetSpecific | ir::Trait::kGuidesDerivative) && !op.as<ir::If>();
}

ir::Graph parse_structured(std::string_view text) {
  ir::Graph graph = ir::parse(text);
  for (size_t i = 0; i < graph.op_count(); ++i) {
    const ir::Op& op = graph.op(static_cast<ir::OpId>(i));
    if (!is_structured(op)) throw ir::Error(fmt::format("it has the op {}", name(op.kind)));
  }
  return graph;
}

// Generated code takes a definition for scalar code that may run on lanes, and follows its uses of the others.
void check_definition(const ir::Definitions& all, const ir::Definitions::key_type& key, size_t depth) {
  if (!all.contains(key)) return;
  const ir::Graph& graph = *all.at(key);
  const ir::Type scalar{key.second, {}};
  const auto is_scalar_code = [&](const ir::Op& op) {
    return op.as<ir::Constant>() ||
           std::ranges::all_of(op.results, [&](ir::ValueId x) { return graph.type(x).rank() == 0; });
  };
  const bool is_valid =
      graph.types(graph.main.parameters) == ir::Types(static_cast<size_t>(info(key.first).arity), scalar) &&
      graph.types(graph.main.yields) == ir::Types{scalar} && !graph.any_op(std::not_fn(is_scalar_code));
  if (!is_valid || depth > all.size()) throw ir::Error(fmt::format("{} is no function of numbers", name(key.first)));
  for (const auto& used : ir::elementary_functions(graph)) check_definition(all, used, depth + 1);
}

ir::Definitions definitions_of(const Program& program) {
  ir::Definitions all;
  const formats::Json* listed = program.ir || program.library_ir ? program.manifest.find("definitions") : nullptr;
  if (!listed) return all;
  try {
    for (const formats::Json& entry : listed->array()) {
      const auto graph = std::make_shared<const ir::Graph>(parse_structured(entry["ir"].string()));
      const std::optional<ir::Function> function = ir::function_named(entry["function"].string());
      if (!function || graph->main.yields.empty()) throw ir::Error("it defines nothing");
      all[{*function, graph->type(graph->main.yields[0]).element}] = graph;
    }
    for (const auto& [key, graph] : all) check_definition(all, key, 0);
    return all;
  } catch (const ir::Error& error) {
    throw Error(fmt::format("one of the program's definitions is not valid: {}", error.what()));
  }
}

}  // namespace

backend::Options options_of(const Program& program) {
  return {.kernels = program.uses_kernels,
          .precision = program.precision,
          .accepts_emulation = !program.needs_float64.value_or(true),
          .definitions = definitions_of(program)};
}

std::optional<ir::Graph> graph_of(const Program& program, bool has_libraries) {
  const std::optional<Bytes>& text = has_libraries && program.library_ir ? program.library_ir : program.ir;
  if (!text) return std::nullopt;
  try {
    ir::Graph graph = parse_structured(text->view);
    if (graph.types(graph.main.parameters) != parameter_types(program) ||
        graph.types(graph.main.yields) != program.results) {
      throw ir::Error("its parameters or results are not those of the manifest");
    }
    return graph;
  } catch (const ir::Error& error) {
    throw Error(fmt::format("the program's IR is not valid: {}", error.what()));
  }
}

std::optional<ir::Graph> graph_of(const Program& program, const backend::Device& device) {
  return graph_of(program, device.is_one_cpu() && program.uses_kernels);
}

std::string_view portable_stablehlo(const Program& program) {
  if (program.stablehlo) return program.stablehlo->view;
  throw Error(fmt::format("the program runs only on one CPU device, since it has {}", program.needs_cpu));
}

backend::Module stored_module(const Program& program, const backend::Device& device) {
  const bool gives_float64 = std::ranges::count(program.results, ir::Element::kF64, &ir::Type::element) > 0;
  if (program.needs_float64.value_or(gives_float64) && backend::imitates_float64(device.platform().kind())) {
    backend::refuse_float64({});
  }
  backend::Module module{std::string(portable_stablehlo(program))};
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
