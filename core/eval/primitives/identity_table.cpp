#include "core/eval/primitives/identity_table.h"

#include <optional>

#include "core/eval/builtins/builtins.h"
#include "core/eval/control/call.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/merge.h"

namespace offload::eval {

using enum Condition;

Value with_entry(Context& cx, const Value& use, IdentityTable table, const Value& key) {
  const Values slots = look(cx, table.memory).slots;
  Condition rest = cx.guard;
  Alternatives outcomes;
  const auto visit = [&](Condition where, size_t position) {
    cx.guard = cx.conditions.both(rest, where);
    rest = cx.conditions.without(rest, where);
    if (!cx.is_reachable()) return;
    Value result = call(cx, {use, integer(cx, static_cast<int64_t>(position))});
    outcomes.push_back({cx.guard, std::move(result)});
  };

  // An entry that is free on every path, or that the key has on other paths. So no entry holds one of many keys.
  std::optional<size_t> vacant;
  for (size_t i = 0; i + table.width <= slots.size() && rest != kNever; i += table.width) {
    const Condition is_used = when_defined(cx, slots[i + table.width - 1]);
    if (is_used == kNever) {
      vacant = vacant.value_or(i + 1);
      continue;
    }
    for (const auto& [condition, stored] : alternatives(slots[i])) {
      const Scoped everywhere(cx.guard, kAlways);
      const Condition is_same = when_egal(cx, stored, key);
      if (is_same == kNever) continue;
      if (is_same == kAlways && condition == is_used) vacant = i + 1;
      visit(cx.conditions.both(is_used, cx.conditions.both(condition, is_same)), i + 1);
    }
  }
  visit(kAlways, vacant.value_or(0));
  Alternative merged = merge(cx, outcomes);
  cx.guard = merged.condition;
  return std::move(merged.value);
}

}  // namespace offload::eval
