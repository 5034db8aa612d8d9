#include "core/targets/cpu/stages.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/targets/cpu/arrays/lower_arrays.h"
#include "core/targets/cpu/arrays/views.h"
#include "core/targets/cpu/like_stages.h"

namespace offload::cpu {
namespace {

using namespace ir;

// LLVM's time grows faster than a function's length, and it compiles several functions at once. Besides, XLA shares
// memory between calls better than one call does within itself.
constexpr size_t kMostOps = 600;

// It compares each load and store of a block with all the others.
constexpr size_t kOpsPerAccess = 4;
constexpr size_t kOpsPerCopy = 12;

// A longer body is cut into stages of its own, and XLA runs its loop or branch. Scalar ops do not count, since a stage
// of those would take less time than XLA does to call it.
constexpr size_t kMostArrayOpsInBody = 1200;

constexpr int64_t kLeastPacked = 4;

// How many ops on either side tell one place for a cut from another.
constexpr size_t kContext = 12;

size_t count_ops(const Graph& graph, const Op& op) {
  size_t count = 1;
  for (const OpId inner : op.body.ops) count += count_ops(graph, graph.op(inner));
  return count;
}

size_t count_array_ops(const Graph& graph, const Op& op) {
  size_t count = op.body.ops.empty() && graph.type(op.result()).rank() > 0 && !is_free(graph, op) ? 1 : 0;
  for (const OpId inner : op.body.ops) count += count_array_ops(graph, graph.op(inner));
  return count;
}

bool is_generated(const Graph& graph, const Op& op) {
  if ((op.as<While>() || op.as<If>()) && count_array_ops(graph, op) > kMostArrayOpsInBody) return false;
  // XLA is better at placing the large arrays between kernels, and a branch is taken only once.
  const bool is_for_kernels = op.as<CustomCall>() || (op.as<If>() && !find_ops<CustomCall>(graph, op.body).empty());
  return !is_for_kernels && can_lower(graph, op);
}

// The end of the stage that starts a run of ops. A cut is chosen by the ops around it, not by a count, so that where a
// program repeats itself its stages do too. It had best be before an op that nothing is fused into.
size_t choose_cut(const Graph& graph, std::span<const OpId> ops) {
  std::optional<std::tuple<bool, uint64_t, size_t>> best;
  std::unordered_set<ValueId> at_hand;
  size_t count = 0;
  for (size_t at = 0; at < ops.size(); ++at) {
    const Op& op = graph.op(ops[at]);
    if (count >= kMostOps / 3) {
      uint64_t hash = 0;
      for (size_t i = at - std::min(at, kContext); i < std::min(at + kContext, ops.size()); ++i)
        hash = (hash + sketch(graph, graph.op(ops[i]))) * 0x9e3779b97f4a7c15;
      const std::tuple candidate(!op.is(Trait::kProduct | Trait::kHasBody) && !op.as<Concatenate>(), hash, at);
      best = std::min(best.value_or(candidate), candidate);
    }
    if (count > kMostOps) return get<size_t{2}>(*best);
    const bool is_access = op.as<Store>() || (op.as<Load>() && graph.type(op.result()).rank() == 0);
    count += is_access ? kOpsPerAccess : op.as<DynamicUpdate>() || op.as<Load>() ? kOpsPerCopy : count_ops(graph, op);
    for (const ValueId operand : op.operands) {
      const bool is_loaded = graph.type(operand).rank() == 0 && !graph.splat(operand) && at_hand.insert(operand).second;
      count += is_loaded ? kOpsPerAccess : 0;
    }
    at_hand.insert(op.results.begin(), op.results.end());
  }
  return ops.size();
}

class Cutter {
 public:
  explicit Cutter(const Graph& graph) : graph_(graph) {}

  std::vector<Stage> run(const Region& region, const PaddingAnalysis& padding) && {
    std::vector<OpId> run;
    for (const OpId id : region.ops) {
      if (is_free(graph_, graph_.op(id))) continue;
      if (is_generated(graph_, graph_.op(id))) {
        run.push_back(id);
        continue;
      }
      add_run(std::exchange(run, {}));
      start(false);
      add(id);
    }
    add_run(run);
    start(false);
    for (const ValueId yield : region.yields) use(yield);
    for (size_t i = 0; i < stages_.size(); ++i) limit_results(i, padding);
    pack_scalars();
    return std::move(stages_);
  }

 private:
  void limit_results(size_t number, const PaddingAnalysis& padding) {
    Stage& stage = stages_[number];
    if (!stage.is_generated) return;
    for (const ValueId result : stage.results) {
      for (const Limit& limit : padding.needed(result)) {
        const auto maker = stage_of_.find(limit.count);
        const Op* op = graph_.definition(limit.count);
        if (maker == stage_of_.end() ? op && is_free(graph_, *op) : maker->second > number) continue;
        stage.limits[result].insert(limit);
        if (maker != stage_of_.end() && maker->second == number) continue;
        stage.inputs.insert(limit.count);
        if (maker != stage_of_.end()) stages_[maker->second].results.insert(limit.count);
      }
    }
  }

  void pack_scalars() {
    std::set<ValueId> for_xla;
    for (const Stage& stage : stages_) {
      if (!stage.is_generated) for_xla.insert(stage.inputs.begin(), stage.inputs.end());
    }
    const auto can_pack = [&](ValueId result) { return graph_.type(result).rank() == 0 && !for_xla.contains(result); };
    for (Stage& stage : stages_) {
      if (!stage.is_generated || std::ranges::count_if(stage.results, can_pack) < kLeastPacked) continue;
      std::ranges::copy_if(stage.results, std::back_inserter(stage.packed), can_pack);
      std::erase_if(stage.results, can_pack);
    }
  }

  void start(bool is_generated) {
    stages_.push_back({{}, is_generated});
    held_.clear();
  }

  void add_run(std::span<const OpId> ops) {
    while (!ops.empty()) {
      const size_t count = choose_cut(graph_, ops);
      start(true);
      for (const OpId id : ops.first(count)) add(id);
      ops = ops.subspan(count);
    }
  }

  void add(OpId id) {
    const Op& op = graph_.op(id);
    hold(id);
    graph_.for_each_use(op, [&](ValueId used) { use(used); });
    stages_.back().ops.push_back(id);
    for (const ValueId result : op.results) stage_of_[result] = stages_.size() - 1;
  }

  void hold(OpId id) {
    held_.insert(id);
    for (const OpId inner : graph_.op(id).body.ops) hold(inner);
  }

  void use(ValueId value) {
    const std::optional<OpId> id = graph_.defining_op(value);
    if (id && held_.contains(*id)) return;
    if (id && is_free(graph_, graph_.op(*id))) {
      held_.insert(*id);
      for (const ValueId operand : graph_.op(*id).operands) use(operand);
      if (stages_.back().is_generated) stages_.back().ops.push_back(*id);
      return;
    }
    stages_.back().inputs.insert(value);
    if (stage_of_.contains(value)) stages_[stage_of_.at(value)].results.insert(value);
  }

  const Graph& graph_;
  std::vector<Stage> stages_;
  std::set<OpId> held_;  // by the last stage, at any depth
  std::unordered_map<ValueId, size_t> stage_of_;
};

}  // namespace

bool is_free(const Graph& graph, const Op& op) {
  if (op.as<Constant>() || op.as<Undefined>() || is_mask(graph, op.result())) return true;
  if (op.as<Reshape>()) return graph.type(op.result()).rank() > 0;
  return walk_of(graph, op) && !op.as<Load>() && !op.as<DynamicSlice>();
}

std::vector<Stage> cut_into_stages(const Graph& graph, const Region& region, const PaddingAnalysis& padding) {
  return Cutter(graph).run(region, padding);
}

}  // namespace offload::cpu
