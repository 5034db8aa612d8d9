#include "core/eval/control/recursion.h"

#include <algorithm>
#include <utility>

#include "core/eval/control/call_stack.h"
#include "core/eval/control/frame.h"
#include "core/eval/control/summaries.h"
#include "core/eval/control/trace.h"
#include "core/eval/heap/carrier.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/lane_accesses.h"
#include "core/eval/heap/merge.h"
#include "core/eval/heap/room.h"
#include "core/eval/values/limits.h"
#include "core/eval/values/objects.h"
#include "core/ir/closure.h"

namespace offload::eval {

// A call takes the contents of the older objects that the method writes, and then its arguments. It gives those
// contents back, then whether it threw, its result and its exception.
//
// The objects that a caller made for the arguments are copied into *formals*. Where the outcome refers to a formal, it
// means the caller's object, and the changes to a formal are copied back.
class Recursion {
 public:
  Recursion(Context& cx, const Target& target, const Values& arguments)
      : cx_(cx),
        b_(cx.builder),
        target_(target),
        birth_(cx.heap.now()),
        open_tries_(cx.open_tries),
        heap_(cx, {}, birth_),
        arguments_(cx, arguments, birth_),
        returned_(cx, {}, birth_),
        raised_(cx, {}, birth_) {}

  Value roll() {
    std::optional<ir::Closure> body;
    for (int round = 0, new_kinds = 0; !(body = try_body()); ++round) {
      if (arguments_.carries_room() || returned_.carries_room()) try_pooling();
      new_kinds += has_new_kind_ ? 1 : 0;
      if (round < kMostRounds && new_kinds < kMostRoundsWithNewKinds) continue;
      try_pooling();
      refuse(cx_, "an argument or a result that keeps taking new objects, types or sizes",
             "Pass positions within arrays that stay the same, or write the recursion as a loop.");
    }
    const ir::Values state = heap_.flatten(heap_.entry());
    const ir::Values given = arguments_.flatten(arguments_.entry());
    const CallStack stack(body->graph, state.size(), given.size());
    const int64_t room = room_size(cx_);
    if (stack.frame_size() >= room) {
      try_pooling();
      refuse(cx_, "large arrays or a Dict that each call keeps for itself", "Work in place, on ranges of one array.");
    }
    const int64_t deepest = std::min(room / kRoomForCall, room * kRoomForCall / stack.frame_size());
    const bool is_last = is_last_room(cx_) || deepest >= limits::kRecursionDepth;
    const auto [overflows, results] = stack.emit(b_, happens(), ir::concat(state, given), body->captured, deepest);

    std::span<const ir::ValueId> unused = given;
    arguments_.instantiate(unused);  // The first call has no formals, but they must not hold the body's values.
    std::span<const ir::ValueId> in = results;
    heap_.instantiate(in);
    const auto overflow = [&] { return call_rules(cx_, "outgrow_stack", {boolean(cx_, is_last)}); };
    return check(cx_, cx_.conditions.negate(cx_.conditions.of(overflows)), overflow) ? resume(in, {}) : Value();
  }

  // A call of the method within its own body.
  Value recur(const Values& arguments) {
    if (!cx_.lanes.empty()) refuse_lanes(cx_);
    if (cx_.derivative_order != order_)
      refuse(cx_, "a call of a function within its own derivative", "Take the derivative of the outermost call.");
    if (cx_.open_tries > open_tries_ + (catches_ ? 1 : 0)) note(!std::exchange(catches_, true));
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (!is_identical(cx_, narrow(cx_, arguments[i]), *arguments_.entry().roots[i])) changing_.insert(i);
    }
    const ir::Values state = collect_heap();
    const Carrier::Load load = arguments_.collect_entered(*start_, cx_.guard, arguments);
    const std::map<CellId, Value> actuals = arguments_.sources();
    const ir::Types types = b_.graph().types(ir::concat(state, outcome(Condition::kNever, {}, {})));
    const ir::Values operands = ir::concat({frame_, happens()}, state, arguments_.flatten(load));
    const ir::Values results = b_.add_all(CallStack::recursive_call(types), operands);
    std::span<const ir::ValueId> in = results;
    heap_.instantiate(in);
    return resume(in, actuals);
  }

 private:
  static constexpr int kMostRounds = 24;
  // A walk over a tree's nodes brings new objects in every round, and joining arrays brings new sizes.
  static constexpr int kMostRoundsWithNewKinds = 4;
  // The stack has a frame for so many elements of room, but no more elements than so many rooms.
  static constexpr int64_t kRoomForCall = 16;

  ir::ValueId happens() const { return cx_.conditions.emit(cx_.conditions.given(cx_.guard, cx_.assumed)); }
  void note(bool is_new) { has_changed_ |= is_new; }

  void try_pooling() const {
    if (cx_.decisions.pooling.try_emplace(&target_, changing_).second) throw Restart{};
  }

  // Nothing unless all that the body passes and gives has been foreseen.
  std::optional<ir::Closure> try_body() {
    const ir::Values initial = ir::concat(heap_.flatten(heap_.entry()), arguments_.flatten(arguments_.entry()));
    Attempt attempt(cx_);
    start_ = &attempt.start();
    has_changed_ = has_escape_ = false;
    b_.open();
    cx_.unrollable.push_back(false);
    cx_.assumed = cx_.guard;
    const Scoped simd(cx_.is_simd, false);
    const Scoped prefix(cx_.prefix, static_cast<Prefix*>(nullptr));
    const Scoped tries(cx_.open_tries, open_tries_ + (catches_ ? 1 : 0));
    const Scoped open(cx_.recursions[&target_], this);
    frame_ = b_.parameter({ir::Element::kI64, {}});
    const ir::Values parameters = b_.parameters(b_.graph().types(initial));
    std::span<const ir::ValueId> in = parameters;
    heap_.instantiate(in);
    Values arguments = arguments_.instantiate(in);

    const Heap::Checkpoint entry(cx_.heap);
    Values returned = {Frame(cx_, target_, {}).run(std::move(arguments))};
    if (cx_.pools_arrays && cx_.is_reachable()) returned[0] = call_rules(cx_, "as_pooled", returned);
    const auto [fails, exception] = merge(cx_, attempt.take_thrown());
    for (const CellId id : changed_cells(cx_, entry)) {
      if (!arguments_.carries(id) || std::ranges::count(changed_formals_, id) > 0) continue;
      changed_formals_.push_back(id);
      note(true);
    }
    for (const CellId id : changed_formals_) returned.push_back(contents(cx_, id));
    note(cx_.is_reachable() && !std::exchange(can_return_, true));
    note(fails != Condition::kNever && !std::exchange(can_throw_, true));
    const ir::Values state = collect_heap();
    const Carrier::Load result =
        returned_.collect_entered(*start_, cx_.guard, cx_.is_reachable() ? returned : Values{});
    const Carrier::Load failure = raised_.collect_entered(*start_, fails, can_throw_ ? Values{exception} : Values{});

    const Pattern::Change change = std::max(arguments_.take_change(), returned_.take_change());
    has_new_kind_ = change >= Pattern::Change::kNewObject;
    note(std::max({change, heap_.take_change(), raised_.take_change()}) != Pattern::Change::kNone);
    if (has_changed_) return std::nullopt;
    if (has_escape_ || (!changed_formals_.empty() && can_throw_ && cx_.open_tries > 0)) {
      refuse(cx_, "keeping an object that one call makes in an object that outlasts it",
             "Allocate it before the first call, and change it in place.");
    }
    const ir::Values yields = ir::concat(state, outcome(fails, result, failure));
    return close_over(b_.graph(), {b_.innermost().parameters, b_.innermost().ops, yields});
  }

  ir::Values collect_heap() {
    heap_.enter_edited(*start_, &arguments_);
    const Carrier::Load load = heap_.collect_entered(*start_, Condition::kNever, {});
    for (const auto& [id, all] : load.cells) {
      for_each_reference(all, [&](CellId held) {
        has_escape_ |= static_cast<uint32_t>(cx_.heap.resolve(held)) >= birth_ && !cx_.heap[held].input;
      });
    }
    return heap_.flatten(load);
  }

  ir::Values outcome(Condition fails, const Carrier::Load& result, const Carrier::Load& failure) const {
    const ir::ValueId has_thrown = cx_.conditions.emit(cx_.conditions.given(fails, cx_.assumed));
    return ir::concat({has_thrown}, raised_.flatten(failure), returned_.flatten(result));
  }

  // Goes on after a call, whose formals stand for `actuals`.
  Value resume(std::span<const ir::ValueId> in, const std::map<CellId, Value>& actuals) {
    const Condition has_thrown = cx_.conditions.of(take(in));
    std::span<const ir::ValueId> failure = in;
    in = in.subspan(raised_.flatten({}).size());
    const auto rethrow = [&] { return raise_again(cx_, raised_.instantiate_anew(failure, actuals)[0]); };
    if (can_throw_) check(cx_, cx_.conditions.negate(has_thrown), rethrow);
    if (!can_return_) cx_.guard = Condition::kNever;
    if (!cx_.is_reachable()) return {};
    const Values returned = returned_.instantiate_anew(in, actuals);
    for (size_t i = 1; i < returned.size(); ++i) {
      const auto actual = actuals.find(changed_formals_[i - 1]);
      if (actual == actuals.end()) continue;
      split(cx_, actual->second, [&](const Value& object) {
        const CellId id = object.as<Reference>()->cell;
        set_contents(cx_, id, choose(cx_, store_condition(cx_, id), returned[i], contents(cx_, id)));
        return Value();
      });
    }
    return returned[0];
  }

  Context& cx_;
  ir::Builder& b_;
  const Target& target_;
  const uint32_t birth_;
  const int open_tries_;
  const int order_ = cx_.derivative_order;
  Carrier heap_;
  Carrier arguments_;
  Carrier returned_;  // the result, and then the contents of the changed formals
  Carrier raised_;
  std::vector<CellId> changed_formals_;
  std::set<size_t> changing_;  // the positions of the arguments that are not just passed on
  bool can_return_ = false;
  bool can_throw_ = false;
  bool catches_ = false;  // a `try` in the body is around a call of the method

  // Of the round.
  const Heap::Checkpoint* start_ = nullptr;
  ir::ValueId frame_{};  // an operand that keeps each call within the body
  bool has_changed_ = false;
  bool has_escape_ = false;
  bool has_new_kind_ = false;
};

namespace {

// A recursion is rolled once it is under so many branches, or under two and has taken so much effort.
constexpr size_t kMostFollowedBranches = 12;
constexpr int64_t kMostFollowedEffort = 1'000'000;

bool is_worth_rolling(Context& cx, const Target& target) {
  std::set<Condition> branches;
  int64_t effort = 0;
  for (const Activation& activation : std::span(cx.activations).subspan(cx.isolation ? cx.isolation->callers : 0)) {
    if (activation.target != &target) continue;
    branches.insert(cx.conditions.given(activation.entry, cx.alive));  // A check is no branch.
    effort = std::max(effort, cx.usage().effort() - activation.effort_before);
  }
  return branches.size() >= (effort > kMostFollowedEffort ? 2 : kMostFollowedBranches);
}

Values pooled_arguments(Context& cx, const Target& target, Values arguments) {
  const auto pooling = cx.decisions.pooling.find(&target);
  if (pooling == cx.decisions.pooling.end()) return arguments;
  for (const size_t i : pooling->second) arguments[i] = call_rules(cx, "as_pooled", {arguments[i]});
  return arguments;
}

// Nothing if it has to be followed after all.
std::optional<Value> try_rolling_recursion(Context& cx, const Target& target, Values arguments) {
  if (!cx.lanes.empty()) refuse_lanes(cx);
  const int around = cx.builder.depth();
  Attempt attempt(cx);
  const Scoped pools(cx.pools_arrays, cx.pools_arrays || cx.decisions.pooling.contains(&target));
  try {
    Value result = Recursion(cx, target, pooled_arguments(cx, target, std::move(arguments))).roll();
    attempt.keep();
    return result;
  } catch (const Refusal& refusal) {
    const auto is_around = [&](int depth) { return depth > 0 && depth <= around; };
    if (refusal.is_final || refusal.room || is_around(refusal.walk_depth) || is_around(refusal.static_depth)) throw;
    cx.decisions.followed.emplace(&target, refusal);
    if (cx.decisions.pooling.erase(&target) > 0) {
      cx.decisions.forget_room();
      throw Restart{};
    }
  }
  return std::nullopt;
}

}  // namespace

Value run_or_recur(Context& cx, const Target& target, CallStyle style, Values arguments) {
  CallHistory& history = cx.instances[&target];
  if (cx.decisions.recursive.contains(&target)) {
    if (Recursion* open = cx.recursions[&target])
      return open->recur(pooled_arguments(cx, target, std::move(arguments)));
    const bool may_roll = !cx.decisions.followed.contains(&target);
    if (auto result = may_roll ? try_rolling_recursion(cx, target, arguments) : std::nullopt) return *std::move(result);
  } else if (history.active > 0 && is_worth_rolling(cx, target)) {
    cx.decisions.recursive.insert(&target);
    throw Restart{};
  }
  const Scoped active(history.active, history.active + 1);
  return run_method(cx, target, style, std::move(arguments), history);
}

}  // namespace offload::eval
