#include "core/eval/control/shortcuts.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/eval/control/agreement.h"
#include "core/eval/control/lanes.h"
#include "core/eval/control/trace.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/construction.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/floats.h"
#include "core/eval/heap/merge.h"

namespace offload::eval {
namespace {

using ir::ValueId;

constexpr Shortcuts kAsItStands{.are_taken = true, .passed = std::nullopt};

bool takes_shortcuts(Context& cx, const Target& target) {
  return cx.host.call(cx.known.takes_shortcuts, Objects{target.rule_owner}) == cx.known.true_value;
}

bool is_in_general_case(Context& cx) {
  return cx.shortcuts.passed && takes_shortcuts(cx, *cx.activations.back().target);
}

// What the function answers for a special value, if it is a test for one.
std::optional<bool> special_answer(Context& cx, const Value& function) {
  if (!function.object() || !info_of(cx, function).instance) return std::nullopt;
  const Object answer = cx.host.call(cx.known.special_answer, Objects{function.object()});
  return answer == cx.known.nothing ? std::nullopt : std::optional(answer == cx.known.true_value);
}

// Whether a float may have a derivative. What an open loop carries may.
bool may_vary(Context& cx, ValueId value) {
  const ir::Graph& graph = cx.builder.graph();
  std::set<ValueId> seen;
  // The latest value comes first, since the inputs that are being differentiated are later than the others.
  for (std::set<ValueId> pending = {value}; !pending.empty();) {
    const ValueId id = pending.extract(std::prev(pending.end())).value();
    if (!is_float(graph.type(id).element) || !seen.insert(id).second) continue;
    const ir::Op* op = graph.definition(id);
    const int depth = cx.builder.depth(id);
    if (op ? op->as<ir::Variable>() != nullptr : depth > 0 && depth <= cx.builder.depth()) return true;
    if (op && !op->as<ir::StopGradient>()) graph.for_each_use(*op, [&](ValueId used) { pending.insert(used); });
  }
  return false;
}

// Whether the result of the current statement decides at once whether to throw. Such a test is no shortcut.
bool is_check(Context& cx) {
  const Code& code = *cx.stack.back().code;
  const size_t pc = cx.stack.back().pc;
  const Statement& branch = code.statements.at(pc + 1);
  if (branch.kind != Statement::Kind::kGotoIfNot || branch.operands[0].index != code.variable_of(pc)) return false;
  const auto throws = [&, name = cx.host.symbol("throw")](size_t at) {
    for (; code.statements[at].kind != Statement::Kind::kReturn && code.statements[at].target == Statement::kNone;
         ++at) {
      if (std::ranges::count(code.statements[at].operands, name, &Operand::name) > 0) return true;
    }
    return false;
  };
  return throws(pc + 2) || throws(branch.target);
}

Condition has_passed(Context& cx, CellId flag) {
  Condition truth = Condition::kNever;
  for (const auto& [condition, value] : alternatives(cx.heap[flag].slots[0])) {
    truth = cx.conditions.either(truth, cx.conditions.both(condition, truth_of(cx, value)));
  }
  return truth;
}

// One call into a library.
class LibraryCall {
 public:
  LibraryCall(Context& cx, const std::function<Value()>& run)
      : cx_(cx), run_(run), attempt_(cx), entry_(cx.guard), alive_(cx.alive), first_cell_(cx.heap.now()) {}

  // Nothing if the general case never returns.
  std::optional<Value> evaluate() {
    const CellId flag = make_object(cx_, cx_.known.flag_type, {boolean(cx_, false)}).as<Reference>()->cell;
    const Value general = run({.are_taken = false, .passed = flag});
    const Condition passed = has_passed(cx_, flag);
    if (passed != Condition::kNever && !cx_.is_reachable()) return std::nullopt;
    Value result = passed == Condition::kNever ? general : correct(general, passed);
    attempt_.keep();
    return result;
  }

 private:
  Value run(const Shortcuts& how) {
    const Scoped shortcuts(cx_.shortcuts, how);
    return run_();
  }

  Value correct(const Value& general, Condition passed) {
    // A lane's writes to older memory are not in the heap, so they could not be undone.
    if (!cx_.lanes.empty() && !cx_.lanes.back()->writes.empty()) {
      require_lane_local(cx_, cx_.lanes.back()->writes.begin()->first);
    }
    const Condition returns = cx_.guard;
    const Condition ordinary = cx_.conditions.without(returns, passed);
    const Condition special = cx_.conditions.without(entry_, ordinary);
    const uint32_t last_cell = cx_.heap.now();
    attempt_.take_thrown();
    cx_.alive = alive_;
    Model model{general, returns, undo_changes(special)};

    cx_.guard = special;
    const Heap::Checkpoint start(cx_.heap);
    Value exact = run(kAsItStands);
    if (cx_.is_reachable()) exact = adopt_derivatives(cx_, exact, start, std::move(model));

    // Each of the two calls' objects now exists on its own paths only, so that like ones can share a cell.
    for (uint32_t id = first_cell_; id < last_cell; ++id) {
      const auto cell = static_cast<CellId>(id);
      if (!attempt_.start().precedes(cell))
        cx_.heap.edit(cell).born = cx_.conditions.both(cx_.heap[cell].born, ordinary);
    }
    const Alternative merged = merge(cx_, {{ordinary, general}, {cx_.guard, exact}});
    cx_.guard = merged.condition;
    return merged.value;
  }

  // Puts the older objects back as they were on these paths, and returns what those that had changed held.
  std::map<CellId, Value> undo_changes(Condition where) {
    std::map<CellId, Cell> before = attempt_.start().edited();
    std::map<CellId, Value> changed;
    for (const CellId id : changed_cells(cx_, attempt_.start())) {
      const Value& after = changed[id] = contents(cx_, id);
      const Condition undoes = cx_.conditions.given(where, entry_);
      set_contents(cx_, id, choose(cx_, undoes, contents(cx_, before.at(id)), after));
    }
    return changed;
  }

  Context& cx_;
  const std::function<Value()>& run_;
  Attempt attempt_;
  Condition entry_;
  Condition alive_;
  uint32_t first_cell_;
};

}  // namespace

Value call_past_shortcuts(Context& cx, const Target& target, Arguments arguments, const std::function<Value()>& run) {
  if (cx.shortcuts.are_taken || (!cx.shortcuts.passed && !takes_shortcuts(cx, target))) return run();
  const std::optional<bool> special = special_answer(cx, arguments[0]);
  if (!special && cx.shortcuts.passed) return run();
  if (!special) {
    if (std::optional<Value> result = LibraryCall(cx, run).evaluate()) return *std::move(result);
  }
  const bool is_shortcut = special && is_in_general_case(cx) && !is_check(cx);
  const Value answer = [&] {
    const Scoped shortcuts(cx.shortcuts, kAsItStands);
    return run();
  }();
  return is_shortcut && cx.is_reachable() ? pass_shortcut(cx, answer, *special, arguments.subspan(1)) : answer;
}

Value pass_shortcut(Context& cx, const Value& answer, bool special, Arguments subjects) {
  if (!cx.shortcuts.passed || !answer.as<Dynamic>() || type_of(cx, answer) != cx.known.bool_type) return answer;
  const ir::Values floats = floats_of(cx, tuple_of(cx, subjects));
  if (std::ranges::none_of(floats, [&](ValueId value) { return may_vary(cx, value); })) return answer;
  const Condition truth = truth_of(cx, answer);
  const Condition holds = special ? truth : cx.conditions.negate(truth);
  const CellId flag = *cx.shortcuts.passed;
  store_slot(cx, flag, 0, boolean(cx, cx.conditions.either(has_passed(cx, flag), holds)));
  return boolean(cx, !special);
}

void give_up_if_endless(Context& cx, Condition test) {
  if (!is_in_general_case(cx)) return;
  const ir::Graph& graph = cx.builder.graph();
  const auto compares_floats = [&](ValueId flag) {
    const ir::Op* op = graph.defined_by<ir::Elementwise>(flag);
    return op && is_float(graph.type(op->operands[0]).element);
  };
  if (std::ranges::none_of(cx.conditions.support(test), compares_floats)) return;
  check(cx, cx.conditions.negate(has_passed(cx, *cx.shortcuts.passed)),
        [&] { return raise(cx, Static{cx.known.nothing}); });
}

}  // namespace offload::eval
