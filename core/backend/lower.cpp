#include "core/backend/lower.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/analysis/work.h"
#include "core/backend/cuda/cuda.h"
#include "core/backend/float64.h"
#include "core/backend/mesh.h"
#include "core/ir/rewriter.h"
#include "core/jit/abi.h"
#include "core/jit/compiler.h"
#include "core/targets/cpu/pipeline.h"
#include "core/targets/gpu/pipeline.h"
#include "core/targets/tpu/pipeline.h"
#include "core/targets/xla/emit.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::backend {
namespace {

Port port(const std::vector<Port>& ports, size_t i) { return ports.empty() ? Port{} : ports.at(i); }

ir::Dims shape_at(const Port& port, const ir::Type& type) {
  return port.dims ? ir::Dims(port.dims->rbegin(), port.dims->rend()) : type.shape;
}

Packing choose_packing(const ir::Types& types, const std::vector<Port>& ports) {
  std::vector<std::optional<runtime::Shape>> scalars(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    if (types[i].rank() == 0 && !port(ports, i).dims) scalars[i] = shape_of(types[i]);
  }
  return Packing(std::move(scalars));
}

// That of the packed parameters. The results of one chip need none.
Boundary pack_boundary(Boundary boundary, const Module& module) {
  std::vector<Port> ports;
  for (size_t i = 0; Port& port : boundary.parameters) {
    if (port.reused_by) port.reused_by = module.packed_results.packed_position(*port.reused_by);
    if (!module.packed_parameters.contains(i++)) ports.push_back(std::move(port));
  }
  if (!boundary.parameters.empty() && !module.packed_parameters.is_empty()) ports.emplace_back();
  boundary.parameters = std::move(ports);
  return boundary;
}

ir::Graph fit_to_boundary(const ir::Graph& graph, const Boundary& boundary, const Module& module) {
  ir::Builder b;
  ir::Types types = graph.types(graph.main.parameters);
  for (size_t i = 0; i < types.size(); ++i) types[i].shape = shape_at(port(boundary.parameters, i), types[i]);
  ir::Values arguments = module.packed_parameters.add_inputs(b, types);
  for (size_t i = 0; i < types.size(); ++i)
    arguments[i] = b.reshape(arguments[i], graph.type(graph.main.parameters[i]).shape);
  ir::Values results = ir::inline_graph(b, graph, arguments);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = b.reshape(results[i], shape_at(port(boundary.results, i), b.type(results[i])));
  }
  results = module.packed_results.pack(b, results);
  return transforms::remove_dead_code(std::move(b).finish(std::move(results)));
}

// XLA's older code generator compiles tiny arrays in half the time. It unrolls those of some hundred elements, and is
// then the slower one.
runtime::Settings cpu_flags(const ir::Graph& graph) {
  constexpr int64_t kSmallArray = 128;
  for (size_t i = 0; i < graph.value_count(); ++i) {
    if (graph.type(static_cast<ir::ValueId>(i)).count() > kSmallArray) return {};
  }
  return {{"xla_cpu_use_fusion_emitters", false}};
}

std::string cpu_launcher(const ir::Kernel& kernel) {
  return fmt::format(R"(call_target_name = "{}", api_version = 4 : i32, backend_config = {{{} = {} : i64}})",
                     jit::kTarget, jit::kCodeAttribute, jit::fingerprint(kernel.source));
}

bool may_run_long(const ir::Graph& graph) {
  constexpr double kLongWork = 1e9;
  return graph.has<ir::While>() && analysis::bound_work(graph) > kLongWork;
}

void list_kernels(const ir::Graph& graph, std::vector<KernelCall>& kernels) {
  for (const ir::Op& op : ir::find_ops<ir::CustomCall>(graph, graph.main)) {
    const ir::CustomCall& call = *op.as<ir::CustomCall>();
    const ir::Type second = op.operands.size() > 1 ? graph.type(op.operands[1]) : ir::Type{};
    kernels.push_back({call.target, shape_of(call.results[0]), shape_of(second), op.place});
  }
}

void add_xla_shares(const ir::Graph& graph, const ir::Region& region, xla::Shares& shares) {
  for (const ir::OpId id : region.ops) {
    const ir::Op& op = graph.op(id);
    add_xla_shares(graph, op.body, shares);
    const double work = op.is(ir::Trait::kForeign | ir::Trait::kHasBody) ? 0 : analysis::estimate_work(graph, op);
    if (op.place && work > 0) shares[op.place] += work;
  }
}

// XLA would copy an array that anything but the next update reads.
bool is_in_place(const ir::Graph& graph, const std::vector<int>& uses, ir::ValueId parameter, ir::ValueId result) {
  for (ir::ValueId value = result; value != parameter;) {
    const ir::Op* op = graph.definition(value);
    const auto* kernel = op ? op->as<ir::Kernel>() : nullptr;
    if (op && op->as<ir::Reshape>()) {
      value = op->operands[0];
    } else {
      const auto number = op ? static_cast<int64_t>(index(value) - index(op->result())) : 0;
      if (!kernel || std::ranges::count(kernel->in_place, number) == 0) return false;
      size_t pair = 0;
      while (kernel->overwritten.at(pair + 1) != number) pair += 2;
      value = op->operands[static_cast<size_t>(kernel->overwritten[pair])];
    }
    if (uses[index(value)] != 1) return false;
  }
  return std::ranges::count(graph.main.yields, result) == 1;
}

// States the sharding of every parameter, and of each result that has one.
void partition(const Boundary& boundary, size_t chips, Module& module, xla::Options& printing) {
  std::vector<runtime::Sharding> stated;
  stated.reserve(module.parameters.size() + boundary.results.size());
  for (const Layout& parameter : module.parameters) stated.push_back(parameter.sharding);
  for (const Port& result : boundary.results) stated.push_back(result.sharding.value_or(runtime::Sharding{}));
  const Mesh mesh(stated, chips);
  printing.mesh = mesh.sizes();
  for (size_t i = 0; i < module.parameters.size(); ++i) {
    printing.parameters[i].sharding = mesh.axes_of(stated[i], module.parameters[i].shape.dims.size());
  }
  for (size_t i = 0; i < module.results.size(); ++i) {
    const std::optional<runtime::Sharding> sharding = port(boundary.results, i).sharding;
    module.options.free_results.push_back(!sharding);
    printing.results.emplace_back();
    if (sharding) printing.results[i].sharding = mesh.axes_of(*sharding, module.results[i].dims.size());
  }
}

Module lower_for(const ir::Graph& arrays, const xla::Pipeline& pipeline, size_t chips, const Options& options,
                 const Boundary& given, const runtime::Plugin* plugin = nullptr) {
  Module module;
  if (given.may_pack) {
    module.packed_parameters = choose_packing(arrays.types(arrays.main.parameters), given.parameters);
    module.packed_results = choose_packing(arrays.types(arrays.main.yields), given.results);
  }
  const Boundary boundary = pack_boundary(given, module);
  const bool is_cpu = &pipeline == &cpu::kPipeline;
  const bool is_gpu = &pipeline == &gpu::kPipeline;
  xla::Request request{options.kernels && chips == 1, options.definitions};
  for (const Port& parameter : boundary.parameters) request.is_donated.push_back(parameter.reused_by.has_value());
  request.note_generated = [&](const ir::Graph& loops, const ir::Kernel& kernel,
                               const std::vector<xla::Shares>& sites) {
    list_kernels(loops, module.kernels);
    for (const ir::Op& loop : ir::find_ops<ir::While>(loops, loops.main)) module.sequential.push_back(loop.place);
    const int64_t code = jit::fingerprint(kernel.source);
    for (int64_t site = 0; const xla::Shares& shares : sites) {
      xla::Shares& total = module.sites[{code, site++}];
      for (const auto& [place, share] : shares) total[place] += share;
    }
  };
  const ir::Graph graph = pipeline.optimize(fit_to_boundary(arrays, given, module), request);
  const std::vector<int> uses = graph.count_uses();
  add_xla_shares(graph, graph.main, module.xla_shares);
  xla::Options printing{.precision = options.precision,
                        .has_places = options.has_places,
                        .counts_loops = !is_cpu,
                        .puts_channels_last = is_cpu};
  std::map<std::string, std::string> launchers;  // by source
  printing.launcher = [&](const ir::Kernel& kernel) {
    std::string& known = launchers[kernel.source];
    if (!known.empty()) return known;
    if (is_cpu) module.sources.push_back(kernel.source);
    return known = is_cpu ? cpu_launcher(kernel) : cuda::launcher(*plugin, kernel);
  };
  for (const ir::Type& type : graph.types(graph.main.parameters)) {
    const Port parameter = port(boundary.parameters, module.parameters.size());
    const size_t number = module.parameters.size();
    if (parameter.reused_by) module.reused.push_back(static_cast<int64_t>(number));
    if (parameter.reused_by && is_cpu &&
        is_in_place(graph, uses, graph.main.parameters[number], graph.main.yields[*parameter.reused_by])) {
      module.in_place.push_back(module.reused.back());
    }
    module.parameters.push_back({shape_of(type), parameter.sharding.value_or(runtime::Sharding{})});
    printing.parameters.push_back({.reused_by = parameter.reused_by});
  }
  for (const ir::Type& type : graph.types(graph.main.yields)) module.results.push_back(shape_of(type));
  if (chips > 1) partition(boundary, chips, module, printing);
  module.stablehlo = xla::emit(graph, printing);
  list_kernels(graph, module.kernels);
  for (const ir::Op& loop : ir::find_ops<ir::While>(graph, graph.main)) module.sequential.push_back(loop.place);
  for (const ir::Op& op : is_gpu ? ir::find_ops<ir::Kernel>(graph, graph.main) : std::vector<ir::Op>())
    module.generated.push_back(op.place);
  module.may_run_long = !module.sources.empty() && may_run_long(arrays);
  if (is_cpu) module.options.flags = cpu_flags(graph);
  if (is_gpu) module.options.flags = cuda::tuning_flags(arrays, options.precision);
  if (is_gpu && chips == 1) module.lavish_flags = cuda::lavish_flags(arrays);
  return module;
}

}  // namespace

runtime::Shape shape_of(const ir::Type& type) {
  using enum runtime::ElementType;
  constexpr std::array kElements = {kPred, kS8, kS16, kS32, kS64, kF16, kBF16, kF32, kF64};
  return {kElements.at(static_cast<size_t>(type.element)), {type.shape.rbegin(), type.shape.rend()}};
}

const xla::Pipeline& pipeline_for(const Device& device) {
  const std::string& kind = device.platform().kind();
  return kind == "cpu" ? cpu::kPipeline : kind == "cuda" ? gpu::kPipeline : tpu::kPipeline;
}

ir::Graph lower_structure(ir::Graph graph, const Device& device, const Options& options) {
  return pipeline_for(device).lower_structure(std::move(graph), has_kernels(device, options));
}

Module lower(const ir::Graph& graph, const Device& device, const Options& options, const Boundary& boundary) {
  if (imitates_float64(device.platform().kind()) && !options.accepts_emulation) {
    if (const std::optional<ir::Place> place = find_float64(graph)) refuse_float64(*place);
  }
  return lower_for(graph, pipeline_for(device), device.chips().size(), options, boundary, &device.platform().plugin());
}

Module lower_portably(const ir::Graph& graph, const Options& options, const Boundary& boundary) {
  // It is for other machines, where these files are not.
  return lower_for(graph, tpu::kPipeline, 1, {options.kernels, options.precision, /*has_places=*/false}, boundary);
}

}  // namespace offload::backend
