#include "core/targets/cpu/generate_code.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/ir/closure.h"
#include "core/ir/rewriter.h"
#include "core/kernels/handlers.h"
#include "core/targets/cpu/arrays/lower_arrays.h"
#include "core/targets/cpu/arrays/recompute_samples.h"
#include "core/targets/cpu/codegen/generate.h"
#include "core/targets/cpu/fence_clocks.h"
#include "core/targets/cpu/like_stages.h"
#include "core/targets/cpu/loops/cycles.h"
#include "core/targets/cpu/loops/distribute_loops.h"
#include "core/targets/cpu/loops/drop_dead_fills.h"
#include "core/targets/cpu/loops/fuse_columns.h"
#include "core/targets/cpu/loops/order_reads.h"
#include "core/targets/cpu/loops/parallelize_loops.h"
#include "core/targets/cpu/loops/scalarize_arrays.h"
#include "core/targets/cpu/loops/tile_loops.h"
#include "core/targets/cpu/stages.h"
#include "core/transforms/form_branches.h"
#include "core/transforms/pipeline/run_pass.h"
#include "core/transforms/words.h"

namespace offload::cpu {
namespace {

using namespace ir;
using transforms::run;

// In cycles. A shorter arm is cheaper than a branch that is hard to predict.
constexpr double kLeastArm = 4;

class CodeGenerator : public Copier {
 public:
  CodeGenerator(const Graph& graph, Builder& b, const xla::Request& request)
      : Copier(graph, b), b_(b), request_(request), padding_(graph) {
    for (const auto& [key, definition] : request.definitions) {
      definitions_[key] =
          std::make_shared<Graph>(to_loop_form(*definition, std::vector<bool>(definition->main.parameters.size())));
    }
  }

  // The region may overwrite what is `owned`, and what it makes itself.
  Values generate_in(const Region& region, const Values& arguments, std::set<ValueId> owned) {
    bind(region.parameters, arguments);
    const std::vector<Stage> stages = cut_into_stages(source(), region, padding_);
    std::unordered_map<ValueId, const Stage*> last_users;
    for (const Stage& stage : stages) {
      for (const ValueId input : stage.inputs) last_users[input] = &stage;
      owned.insert(stage.results.begin(), stage.results.end());
    }
    std::vector<StageGraph> graphs;
    std::vector<Values> inputs;
    const std::vector<Values> readings = readings_before(stages);
    for (size_t k = 0; const Stage& stage : stages) {
      const Values& awaited = readings[k++];
      if (!stage.is_generated) continue;
      auto [arrays, captured] = close_stage(stage);
      for (const ValueId token : awaited)
        arrays.main.parameters.push_back(arrays.create_parameter(source().type(token)));
      std::vector<bool>& is_expendable = graphs.emplace_back(StageGraph{std::move(arrays), {}}).is_expendable;
      for (const ValueId input : captured)
        is_expendable.push_back(owned.contains(input) && last_users.at(input) == &stage);
      is_expendable.resize(captured.size() + awaited.size());
      inputs.push_back(concat(captured, awaited));
      for (size_t i = 0; i < stage.packed.size(); ++i)
        words_[stage.packed[i]] = {stage.packed[0], i, std::ssize(stage.packed)};
    }
    SharedStages shared = share_like_stages(std::move(graphs));
    std::vector<Compiled> functions;
    functions.reserve(shared.functions.size());
    for (StageGraph& graph : shared.functions) functions.push_back(generate_from(std::move(graph)));
    for (size_t i = 0, k = 0; const Stage& stage : stages) {
      const Values& awaited = readings[k++];
      if (stage.is_generated) {
        call(stage, functions[shared.uses[i].function], lookup(inputs[i]), shared.uses[i].tables);
        ++i;
      } else if (!awaited.empty() && !stage.ops.empty() && source().op(stage.ops[0]).as<CustomCall>()) {
        call_after(source().op(stage.ops[0]), awaited[0]);
      } else {
        rewrite_ops({{}, stage.ops, {}});
      }
    }
    return provided(region.yields);
  }

 private:
  struct Compiled {
    Graph loops;
    Generated code;
  };

  // Where a packed scalar is. The first of a stage's stands for their buffer.
  struct Word {
    ValueId first{};
    size_t position = 0;
    int64_t count = 0;
  };

  // For each stage, the last reading of the clock before it, if any. XLA starts a call once its operands are ready, so
  // the stage takes that as one more; see fence_clocks.h.
  std::vector<Values> readings_before(const std::vector<Stage>& stages) const {
    std::vector<Values> readings = {{}};
    for (const Stage& stage : stages) {
      const Op* op = stage.is_generated || stage.ops.empty() ? nullptr : &source().op(stage.ops[0]);
      readings.push_back(op && may_tell_time(*op) ? Values{op->result()} : readings.back());
    }
    return readings;
  }

  void call_after(const Op& op, ValueId awaited) {
    const Builder::From from(b_, op.place);
    CustomCall kind = *op.as<CustomCall>();
    kind.options.emplace_back(kernels::kAwaitedOperands, 1);
    bind(op.results, b_.add_all(std::move(kind), concat(provided(op.operands), Values{lookup(awaited)})));
  }

  // The stage's graph shows what is not needed of a result by leaving that undefined.
  Closure close_trimmed(const Stage& stage, const Values& results) const {
    Values counts;
    for (const auto& [result, limits] : stage.limits) {
      for (const Limit& limit : limits) counts.push_back(limit.count);
    }
    Closure whole = close_over(source(), {{}, stage.ops, concat(results, counts)});
    if (counts.empty()) return whole;
    Builder b;
    Unpacker made(inline_graph(b, whole.graph, b.inputs(source().types(whole.captured))));
    Values yields = made.some(results.size());
    for (const auto& [result, limits] : stage.limits) {
      ValueId& yield = yields[static_cast<size_t>(std::ranges::find(results, result) - results.begin())];
      const Type type = b.type(yield);
      for (const Limit& limit : limits) {
        yield =
            b.select(emit_mask(b, {limit.stride, limit.period, made.one()}, type.shape), yield, b.add(Undefined{type}));
      }
    }
    return {std::move(b).finish(std::move(yields)), std::move(whole.captured)};
  }

  Closure close_stage(const Stage& stage) const {
    const Values results(stage.results.begin(), stage.results.end());
    Closure plain = close_trimmed(stage, concat(results, stage.packed));
    const auto is_packed = [&](ValueId input) { return words_.contains(input); };
    if (stage.packed.empty() && std::ranges::none_of(plain.captured, is_packed)) return plain;
    Builder b;
    Values captured;
    Values arguments;
    std::unordered_map<ValueId, ValueId> buffers;
    for (const ValueId input : plain.captured) {
      if (!is_packed(input)) {
        captured.push_back(input), arguments.push_back(b.input(source().type(input)));
        continue;
      }
      const auto [first, position, count] = words_.at(input);
      if (!buffers.contains(first)) captured.push_back(first), buffers[first] = b.input({Element::kI64, {count}});
      arguments.push_back(transforms::load_word(b, buffers.at(first), position, source().type(input).element));
    }
    Unpacker made(inline_graph(b, plain.graph, arguments));
    Values yields = made.some(results.size());
    if (!stage.packed.empty()) yields.push_back(transforms::store_words(b, made.rest()));
    return {std::move(b).finish(std::move(yields)), std::move(captured)};
  }

  // XLA computes the free ops that it needs itself.
  Values provided(const Values& values) {
    for (const ValueId value : values) {
      const Op* op = source().definition(value);
      if (op && is_free(source(), *op)) provided(op->operands), copy(*op);
    }
    return lookup(values);
  }

  void rewrite(const Op& op) override {
    Values operands = provided(op.operands);
    if (!has_body(op.kind)) return copy(op);
    const Values owned = op.as<While>() ? op.body.parameters : Values{};
    b_.open();
    Values yields =
        generate_in(op.body, b_.parameters(source().types(op.body.parameters)), {owned.begin(), owned.end()});
    bind(op.results, b_.close(op.kind, std::move(operands), std::move(yields)));
  }

  Compiled generate_from(StageGraph stage) const {
    Graph loops = to_loop_form(std::move(stage.graph), stage.is_expendable);
    Generated code = generate(loops, stage.is_expendable, definitions_, jit::Processor::host());
    return {std::move(loops), std::move(code)};
  }

  void call(const Stage& stage, const Compiled& function, Values operands, const std::vector<Constant>& tables) {
    const Builder::From from(b_, source().op(stage.ops.back()).place);
    const auto& [kernel, sites] = function.code;
    if (request_.note_generated) request_.note_generated(function.loops, kernel, sites);
    for (const Constant& table : tables) operands.push_back(b_.add(table));
    Unpacker made(b_.add_all(kernel, std::move(operands)));
    for (const ValueId old : stage.results) bind(old, b_.reshape(made.one(), source().type(old).shape));
    if (!stage.packed.empty()) bind(stage.packed[0], made.one());
  }

  Builder& b_;
  const xla::Request& request_;
  const PaddingAnalysis padding_;
  Definitions definitions_;
  std::unordered_map<ValueId, Word> words_;
};

}  // namespace

Graph to_loop_form(Graph graph, const std::vector<bool>& is_expendable) {
  run("recompute_samples", recompute_samples, graph);
  run("lower_arrays", [&](const Graph& arrays) { return lower_arrays(arrays, is_expendable); }, graph);
  if (graph.has<For>()) run("scalarize_arrays", scalarize_arrays, graph);
  if (graph.has<While>()) run("parallelize_loops", parallelize_loops, graph);
  if (graph.has<While>()) run("distribute_loops", distribute_loops, graph);
  if (graph.has<For>()) {
    run("drop_dead_fills", drop_dead_fills, graph);
    run("fuse_columns", fuse_columns, graph);
    run("tile_loops", tile_loops, graph);
  }
  run(
      "form_branches",
      [](Graph flat) { return transforms::form_scalar_branches(std::move(flat), kLeastArm, scalar_cycles); }, graph);
  run("order_reads", order_reads, graph);
  return graph;
}

Graph generate_code(const Graph& graph, const xla::Request& request) {
  std::set<ValueId> donated;
  for (size_t i = 0; i < request.is_donated.size(); ++i) {
    if (request.is_donated[i]) donated.insert(graph.main.parameters[i]);
  }
  Builder b;
  const Values arguments = b.inputs(graph.types(graph.main.parameters));
  Values results = CodeGenerator(graph, b, request).generate_in(graph.main, arguments, std::move(donated));
  return std::move(b).finish(std::move(results));
}

}  // namespace offload::cpu
