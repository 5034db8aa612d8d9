#include "core/targets/cpu/loops/scalarize_arrays.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/ir/rewriter.h"
#include "core/targets/cpu/loops/cycles.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

constexpr int64_t kMostElements = 64;
// In a shorter loop, compiling the copies would take longer than they can save.
constexpr double kLeastToScalarize = 256;
// A map that makes fewer arrays in each lane is as fast in array form.
constexpr int kLeastArrays = 8;
// Before the builder has folded their positions, which are most of them.
constexpr double kMostOps = 20'000;

// Which vectors the iterations of one loop make and drop, and which inner loops go over those.
class ScalarizationPlan {
 public:
  ScalarizationPlan(const Graph& graph, const Op& loop) : graph_(graph) {
    const double ops = visit(loop.body);
    const auto is_own = [&](ValueId yield) { return is_local(yield); };
    is_possible_ &= ops <= kMostOps && !locals_.empty() && std::ranges::none_of(loop.body.yields, is_own);
  }

  bool is_possible() const { return is_possible_; }
  bool is_local(ValueId vector) const {
    const Type& type = graph_.type(vector);
    return locals_.contains(vector) ||
           (graph_.defined_by<Undefined>(vector) && type.rank() == 1 && type.count() <= kMostElements);
  }
  // How many copies an inner loop becomes, or 0.
  int64_t copies(const Op& loop) const { return unrolled_.contains(&loop) ? unrolled_.at(&loop) : 0; }

 private:
  // Returns how many ops the region becomes.
  double visit(const Region& region) {
    double ops = 0;
    for (const OpId id : region.ops) {
      const Op& op = graph_.op(id);
      const bool is_access = op.as<Load>() || op.as<Store>();
      if (op.as<Store>() && is_local(op.operands[0])) locals_.insert(op.result());
      if (!is_loop(op) && !is_access) is_possible_ &= !uses_local(op);
      ops += is_loop(op) ? visit_loop(op) : 1 + visit(op.body);
    }
    return ops;
  }

  double visit_loop(const Op& loop) {
    const std::vector<State> states = states_of(loop);
    for (const State& state : states) {
      if (is_local(state.first)) locals_.insert({state.parameter, state.result});
    }
    const double ops = visit(loop.body);
    // A short For is unrolled in any case, or it might take the lanes for itself.
    if (!uses_local(loop) && !(loop.as<For>() && is_short(loop))) return ops;
    for (const State& state : states) {
      is_possible_ &= is_local(state.first) == is_local(state.next);
      // A While's copies all run, whatever its flag says.
      if (loop.as<While>()) is_possible_ &= is_local(state.first) || graph_.type(state.first).rank() == 0;
    }
    is_possible_ &= is_short(loop);
    const int64_t count = unrolled_[&loop] = count_iterations(loop);
    return static_cast<double>(count) * ops;
  }

  // Whether it ends soon on any data, as do the loops within it.
  bool is_short(const Op& op) const {
    if (is_loop(op) && (count_iterations(op) <= 0 || count_iterations(op) > kMostElements)) return false;
    return std::ranges::all_of(op.body.ops, [&](OpId id) { return is_short(graph_.op(id)); });
  }

  int64_t count_iterations(const Op& loop) const {
    if (const auto* open = loop.as<While>()) return open->most_iterations;
    const std::optional<int64_t> begin = graph_.splat(loop.operands[0]), end = graph_.splat(loop.operands[1]);
    return begin && end ? *end - *begin : 0;
  }

  bool uses_local(const Op& op) const {
    bool found = false;
    graph_.for_each_use(op, [&](ValueId used) { found |= is_local(used); });
    return found;
  }

  const Graph& graph_;
  std::unordered_set<ValueId> locals_;
  std::unordered_map<const Op*, int64_t> unrolled_;
  bool is_possible_ = true;
};

class Scalarizer : public Rewriter {
 public:
  Scalarizer(const Graph& graph, std::unordered_map<const Op*, ScalarizationPlan> plans)
      : Rewriter(graph), plans_(std::move(plans)) {}

 private:
  // A state is a list of values: its elements if it is local, and otherwise itself.
  using States = std::vector<Values>;

  void rewrite(const Op& op) override {
    if (const auto found = plans_.find(&op); found != plans_.end()) {
      plan_ = &found->second;
      copy(op);
      plan_ = nullptr;
    } else if (plan_ && plan_->copies(op) > 0) {
      unroll(op);
    } else if (plan_ && op.as<Load>() && plan_->is_local(op.operands[0])) {
      bind(op.result(), element_at(parts(op.operands[0]), lookup(op.operands[1])));
    } else if (plan_ && op.as<Store>() && plan_->is_local(op.operands[0])) {
      store(op);
    } else {
      copy(op);
    }
  }

  Values parts(ValueId old) {
    if (!plan_->is_local(old)) return {lookup(old)};
    const Type& type = source().type(old);
    if (!source().defined_by<Undefined>(old)) return elements_.at(old);
    Values zeros(static_cast<size_t>(type.count()), b_.constant(type.element, 0));
    return zeros;
  }

  void assign(ValueId old, const Values& parts) {
    if (plan_->is_local(old)) {
      elements_[old] = parts;
    } else {
      bind(old, parts[0]);
    }
  }

  ValueId is_at(ValueId position, size_t i) { return b_.apply(kEq, {position, b_.integer(static_cast<int64_t>(i))}); }

  // The positions that it can be: in steps of the greatest common divisor of its terms, within its range.
  std::vector<size_t> candidates(ValueId position, size_t count) const {
    const Range range = b_.facts().range(position);
    const Affine form = b_.facts().affine(position);
    int64_t step = 0;
    for (const auto& [value, coefficient] : form.terms) step = std::gcd(step, coefficient);
    std::vector<size_t> found;
    for (int64_t i = std::max<int64_t>(range.low, 0); i <= range.high && std::cmp_less(i, count); ++i) {
      if (step == 0 ? i == form.constant : (i - form.constant % step) % step == 0)
        found.push_back(static_cast<size_t>(i));
    }
    return found;
  }

  ValueId element_at(const Values& elements, ValueId position) {
    std::optional<ValueId> chosen;
    for (const size_t i : candidates(position, elements.size())) {
      chosen = chosen ? b_.select(is_at(position, i), elements[i], *chosen) : elements[i];
    }
    return chosen.value_or(elements[0]);
  }

  void store(const Op& op) {
    Values elements = parts(op.operands[0]);
    const Values in = lookup({op.operands.begin() + 1, op.operands.end()});
    for (const size_t i : candidates(in[0], elements.size())) {
      elements[i] = b_.select(b_.apply(kAnd, {in[2], is_at(in[0], i)}), in[1], elements[i]);
    }
    elements_[op.result()] = std::move(elements);
  }

  // Each copy of a While's body goes on from the one before, so its counters stay constants. Its results are those of
  // the last copy that the flags let run.
  void unroll(const Op& loop) {
    const std::vector<State> states = states_of(loop);
    States current;
    for (const State& state : states) current.push_back(parts(state.first));
    States results = current;
    for (int64_t i = 0; i < plan_->copies(loop); ++i) {
      if (loop.as<For>()) bind(loop.body.parameters[0], b_.apply(kAdd, {lookup(loop.operands[0]), b_.integer(i)}));
      for (size_t k = 0; k < states.size(); ++k) assign(states[k].parameter, current[k]);
      rewrite_ops(loop.body);
      for (size_t k = 0; k < states.size(); ++k) current[k] = parts(states[k].next);
      results = loop.as<For>() ? current : where(results[0][0], current, results);
    }
    for (size_t k = 0; k < states.size(); ++k) assign(states[k].result, results[k]);
  }

  States where(ValueId condition, States yes, const States& no) {
    for (size_t k = 0; k < yes.size(); ++k) {
      for (size_t i = 0; i < yes[k].size(); ++i) yes[k][i] = b_.select(condition, yes[k][i], no[k][i]);
    }
    return yes;
  }

  Builder& b_ = builder();
  std::unordered_map<const Op*, ScalarizationPlan> plans_;
  const ScalarizationPlan* plan_ = nullptr;
  std::unordered_map<ValueId, Values> elements_;
};

void find_plans(const analysis::LoopAnalysis& analysis, const Region& region,
                std::unordered_map<const Op*, ScalarizationPlan>& plans) {
  for (const OpId id : region.ops) {
    const Op& op = analysis.graph().op(id);
    if (is_loop(op) && (is_eager() || likely_iterations(analysis, op) >= kLeastToScalarize)) {
      if (ScalarizationPlan plan(analysis.graph(), op); plan.is_possible()) plans.emplace(&op, std::move(plan));
    }
    if (!plans.contains(&op)) find_plans(analysis, op.body, plans);
  }
}

// Nothing if it makes or multiplies a large one.
std::optional<int> count_small_arrays(const Graph& graph, const Region& region) {
  const auto is_large = [&](ValueId value) { return graph.type(value).count() > kMostElements; };
  int count = 0;
  for (const OpId id : region.ops) {
    const Op& op = graph.op(id);
    const std::optional<int> inner = count_small_arrays(graph, op.body);
    if (!inner || is_large(op.result()) || (op.as<Dot>() && std::ranges::any_of(op.operands, is_large)))
      return std::nullopt;
    count += *inner + (op.as<Map>() || op.as<Reduce>() || op.as<Dot>() ? 1 : 0);
  }
  return count;
}

}  // namespace

bool suits_scalars(const Graph& graph, const Op& map) {
  return static_cast<double>(product(map.as<Map>()->shape)) >= kLeastToScalarize &&
         count_small_arrays(graph, map.body) >= kLeastArrays;
}

Graph scalarize_arrays(Graph graph) {
  std::unordered_map<const Op*, ScalarizationPlan> plans;
  find_plans(analysis::LoopAnalysis(graph), graph.main, plans);
  return plans.empty() ? std::move(graph) : Scalarizer(graph, std::move(plans)).run();
}

}  // namespace offload::cpu
