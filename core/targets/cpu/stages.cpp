#include "core/targets/cpu/stages.h"

#include <algorithm>
#include <unordered_map>

#include "core/targets/cpu/arrays/lower_arrays.h"
#include "core/targets/cpu/arrays/views.h"

namespace offload::cpu {
namespace {

using namespace ir;

// LLVM's time grows faster than a function's length, and it compiles several functions at once. Besides, XLA shares
// memory between calls better than one call does within itself.
constexpr size_t kMostOps = 600;

class Cutter {
 public:
  explicit Cutter(const Graph& graph) : graph_(graph) {}

  std::vector<Stage> run(const Region& region) && {
    for (const OpId id : region.ops) {
      if (!is_free(graph_, graph_.op(id))) add(id);
    }
    start(false);
    for (const ValueId yield : region.yields) use(yield);
    for (Stage& stage : stages_) std::ranges::sort(stage.ops);
    return std::move(stages_);
  }

 private:
  void start(bool is_generated) {
    stages_.push_back({{}, is_generated});
    held_.clear();
  }

  void add(OpId id) {
    const Op& op = graph_.op(id);
    // XLA is better at placing the large arrays between kernels, and a branch is taken only once.
    const bool is_for_kernels = op.as<CustomCall>() || (op.as<If>() && !find_ops<CustomCall>(graph_, op.body).empty());
    const bool is_generated = !is_for_kernels && can_lower(graph_, op);
    if (!is_generated || stages_.empty() || !stages_.back().is_generated || held_.size() > kMostOps)
      start(is_generated);
    stages_.back().ops.push_back(id);
    hold(id);
    graph_.for_each_use(op, [&](ValueId used) { use(used); });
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
      if (stages_.back().is_generated) stages_.back().ops.push_back(*id);
      for (const ValueId operand : graph_.op(*id).operands) use(operand);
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
  if (op.as<Constant>() || op.as<Undefined>()) return true;
  if (op.as<Reshape>()) return graph.type(op.result()).rank() > 0;
  return walk_of(graph, op) && !op.as<Load>() && !op.as<DynamicSlice>();
}

std::vector<Stage> cut_into_stages(const Graph& graph, const Region& region) { return Cutter(graph).run(region); }

}  // namespace offload::cpu
