#include "core/targets/cpu/fence_clocks.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>

#include "core/analysis/uses.h"
#include "core/ir/rewriter.h"
#include "core/targets/cpu/stages.h"

namespace offload::cpu {
namespace {

using namespace ir;

bool calls(const Op* op, std::string_view target) {
  return op && op->as<CustomCall>() && op->as<CustomCall>()->target == target;
}

class Fencer : public Rewriter {
 public:
  explicit Fencer(const Graph& graph) : Rewriter(graph), uses_(graph) { plan(graph.main); }

 private:
  void plan(const Region& region) {
    std::set<ValueId> needed(region.yields.begin(), region.yields.end());
    for (size_t i = region.ops.size(); i-- > 0;) {
      const Op& op = source().op(region.ops[i]);
      const auto answers = [](const Op* user) { return calls(user, Record::kAnswerTarget); };
      if (calls(&op, Record::kClockTarget) || (op.as<Record>() && std::ranges::any_of(uses_.of(op.result()), answers)))
        awaited_[&op] = computed(std::span(region.ops).first(i), needed);
      source().for_each_use(op, [&](ValueId used) { needed.insert(used); });
      plan(op.body);
    }
  }

  // The results of `ops` that are needed, or that a needed view is of.
  Values computed(std::span<const OpId> ops, std::set<ValueId> needed) const {
    Values values;
    for (const OpId id : ops | std::views::reverse) {
      const Op& op = source().op(id);
      const auto result = std::ranges::find_if(op.results, [&](ValueId x) { return needed.contains(x); });
      if (result == op.results.end()) continue;
      if (is_free(source(), op)) {
        needed.insert(op.operands.begin(), op.operands.end());
      } else {
        values.push_back(*result);
      }
    }
    return values;
  }

  // The fence is a record that never happens, and so passes its token on without copying anything.
  void rewrite(const Op& op) override {
    const auto found = awaited_.find(&op);
    if (found == awaited_.end() || found->second.empty()) return copy(op);
    Values operands = lookup(op.operands);
    operands[0] = builder().add(Record{}, concat({operands[0], builder().boolean(false)}, lookup(found->second)));
    bind(op.results, builder().add_all(op.kind, std::move(operands)));
  }

  analysis::Uses uses_;
  std::unordered_map<const Op*, Values> awaited_;
};

}  // namespace

bool may_tell_time(const Op& op) { return calls(&op, Record::kClockTarget) || calls(&op, Record::kAnswerTarget); }

Graph fence_clocks(const Graph& graph) { return Fencer(graph).run(); }

}  // namespace offload::cpu
