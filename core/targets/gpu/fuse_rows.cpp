#include "core/targets/gpu/fuse_rows.h"

#include <algorithm>

#include "core/analysis/uses.h"
#include "core/ir/rewriter.h"
#include "core/targets/gpu/row_groups.h"

namespace offload::gpu {
namespace {

using namespace analysis;
using namespace ir;
using Set = std::set<ValueId>;

// Chooses what a group's kernel computes, and what it stores. Whoever needs any other value computes it again.
class KernelPlan {
 public:
  KernelPlan(const Graph& graph, const RowGroups& groups, const Set& fused, const Set& members, const Rows& rows)
      : graph_(graph),
        groups_(groups),
        fused_(fused),
        members_(members),
        rows_(rows),
        stage_(groups.stage_of(*members.begin())) {}

  // What it computes for the sake of these values.
  Set expansion(Values pending) const {
    Set inside;
    while (!pending.empty()) {
      const ValueId value = pending.back();
      pending.pop_back();
      if (!is_computed(value) || !inside.insert(value).second) continue;
      std::ranges::copy(graph_.definition(value)->operands, std::back_inserter(pending));
    }
    return inside;
  }

  // The reductions, what has to be stored anyway, and what others use and would read several arrays to compute again.
  Values results(const Uses& uses) const {
    const Set reached = expansion({members_.begin(), members_.end()});
    std::map<ValueId, Set> arrays;  // up to two of those that each value is computed from
    Values chosen;
    for (const ValueId value : reached) {
      const Op& op = *graph_.definition(value);
      const bool is_whole = graph_.type(value).count() == rows_.elements();
      Set& own = arrays[value];
      for (const ValueId operand : op.operands) {
        const bool is_array =
            graph_.type(operand).count() >= rows_.elements() && !graph_.defined_by<Broadcast>(operand);
        for (const ValueId array : reached.contains(operand) ? arrays[operand] : is_array ? Set{operand} : Set{}) {
          if (is_whole && own.size() < 2) own.insert(array);
        }
      }
      const bool is_wanted =
          groups_.must_be_stored(value) || (own.size() > 1 && is_used_elsewhere(value, reached, uses));
      if (!op.as<Reduce>() && !(is_wanted && !op.as<Reshape>() && (is_whole || members_.contains(value)))) continue;
      chosen.push_back(value);
      if (is_whole) own = {value};
    }
    return chosen;
  }

 private:
  bool is_computed(ValueId value) const {
    const bool is_there = fused_.contains(value) || (groups_.must_be_stored(value) && groups_.stage_of(value) < stage_);
    return members_.contains(value) || (groups_.is_expandable(value) && !is_there);
  }

  static bool is_used_elsewhere(ValueId value, const Set& reached, const Uses& uses) {
    return std::ranges::any_of(uses.of(value), [&](const Op* user) {
      return !user || !reached.contains(user->result()) ||
             (user->as<Reshape>() && is_used_elsewhere(user->result(), reached, uses));
    });
  }

  const Graph& graph_;
  const RowGroups& groups_;
  const Set& fused_;
  const Set& members_;
  const Rows rows_;
  const size_t stage_;
};

class RowFuser : public Copier {
 public:
  RowFuser(const Graph& graph, Builder& builder) : Copier(graph, builder), uses_(graph) {}

  Values rewrite_region(const Region& region, const Values& arguments) {
    bind(region.parameters, arguments);
    const RowGroups groups(source(), region);
    for (const auto& [ops, of_rows] : groups.stages()) {
      for (const auto& [rows, members] : of_rows) fuse(groups, rows, members);
      for (const Op* op : ops) {
        if (!fused_.contains(op->result())) rewrite(*op);
      }
    }
    return lookup(region.yields);
  }

 private:
  void rewrite(const Op& op) override {
    if (!op.as<While>()) return copy(op);
    const Builder::From from(builder(), op.place);
    const auto body = [&](const Values& state) { return rewrite_region(op.body, state); };
    bind(op.results, builder().loop(lookup(op.operands), body, *op.as<While>()));
  }

  void fuse(const RowGroups& groups, const Rows& rows, const Set& members) {
    const KernelPlan plan(source(), groups, fused_, members, rows);
    const Values results = plan.results(uses_);
    const Set inside = plan.expansion(results);
    const auto is_spread = [&](ValueId value) {
      return inside.contains(value) && source().defined_by<Broadcast>(value) &&
             source().type(value).count() == rows.elements();
    };
    // XLA fuses a reduction with what comes before it.
    if (std::ranges::none_of(members, is_spread)) return;
    const std::optional<Outlined> made = write_row_kernel(source(), rows, inside, results);
    if (!made) return;
    const Builder::From from(builder(), source().definition(*members.begin())->place);
    bind(results, builder().add_all(made->kernel, lookup(made->operands)));
    for (const ValueId result : results) {
      fused_.insert(result);
      for (const Op* user : uses_.of(result)) {
        if (user && user->as<Reshape>()) copy(*user);  // again, if it is of an earlier stage
      }
    }
  }

  const Uses uses_;
  Set fused_;  // the results of kernels
};

}  // namespace

Graph fuse_rows(const Graph& graph) {
  Builder b;
  Values results = RowFuser(graph, b).rewrite_region(graph.main, b.inputs(graph.types(graph.main.parameters)));
  return std::move(b).finish(std::move(results));
}

}  // namespace offload::gpu
