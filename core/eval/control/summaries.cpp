#include "core/eval/control/summaries.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/eval/control/abstraction.h"
#include "core/eval/control/frame.h"
#include "core/eval/control/trace.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/objects.h"
#include "core/ir/closure.h"
#include "core/ir/rewriter.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::eval {

// All else that a call's evaluation depends on.
struct Circumstances {
  ir::Place place;
  bool is_scratch = false;
  bool inbounds = false;
  bool may_give_up = false;
  bool is_simd = false;
  bool takes_shortcuts = false;
  int derivative_order = 0;

  bool operator==(const Circumstances&) const = default;
};

struct Summary {
  Circumstances circumstances;
  Abstraction arguments;
  Abstraction outcome;  // whether it returns, and the result
  Abstraction exception;
  size_t outcome_numbers = 0;
  ir::Graph graph;  // from the arguments' numbers and `captured` to the outcome's and the exception's
  ir::Values captured;
  Traces traces;  // from the call inwards
};

namespace {

struct Thresholds {
  int64_t first_step;   // a shorter evaluation has little to gain, and isolation hides facts that give better code
  int64_t least_steps;  // of a call
  int calls_before;
};

// Tests set the variable, so that small programs have summaries.
Thresholds thresholds() {
  return std::getenv("OFFLOAD_EAGER_SUMMARIES") ? Thresholds{0, 0, 0} : Thresholds{500'000, 4000, 2};
}

constexpr int64_t kShortestCall = 200;  // whatever the thresholds
constexpr int kMostUnused = 3;          // summaries of one method, beyond as many as have been used
constexpr size_t kMostSummaries = 64;

Circumstances circumstances_of(const Context& cx, CallStyle style) {
  const ir::Place& place = cx.builder.current_place();
  return {place,      place.is_scratch,       style.inbounds,     cx.may_give_up,
          cx.is_simd, cx.shortcuts.are_taken, cx.derivative_order};
}

bool may_isolate(const Context& cx, CallStyle style) {
  const bool is_in_recursion = std::ranges::any_of(cx.recursions, [](const auto& open) { return open.second; });
  // A pool is an older object that no argument need reach.
  const bool has_pools = !cx.decisions.pooled.empty() || !cx.table.packed.empty();
  return cx.lanes.empty() && !is_in_recursion && !has_pools && !cx.shortcuts.passed && cx.handled.as<Undefined>() &&
         !style.is_iteration;
}

// A storage id would be that of an object's stand-in.
bool has_address(Context& cx, const Abstraction::Node& node) {
  if (node.kind == Abstraction::Node::Kind::kKnown && node.object) {
    const Object type = cx.host.type_of(node.object);
    const auto is_address = [&](const Field& field) { return field.type == cx.known.uint_type; };
    return type == cx.known.uint_type || std::ranges::any_of(cx.host.info(type).fields, is_address);
  }
  return std::ranges::any_of(node.parts, [&](const Abstraction::Node& part) { return has_address(cx, part); });
}

Summary summarize(Context& cx, const Target& target, CallStyle style, const Abstracted& given) {
  ir::Builder& b = cx.builder;
  Summary summary{circumstances_of(cx, style), given.abstraction, {}, {}, 0, {}, {}, Traces()};
  Attempt attempt(cx);
  b.open();
  cx.unrollable.push_back(false);
  cx.guard = cx.alive = cx.assumed = Condition::kAlways;
  Isolation isolation{&target, cx.activations.size(), {}};
  const Scoped tries(cx.open_tries, 0);
  const Scoped prefix(cx.prefix, static_cast<Prefix*>(nullptr));
  const Scoped isolated(cx.isolation, &isolation);
  const Scoped traces(cx.traces, Traces(cx.stack.size()));
  std::vector<CellId> objects;
  Values arguments = instantiate(cx, given.abstraction, b.parameters(b.graph().types(given.numbers)), objects);
  for (size_t i = 0; i < objects.size(); ++i) isolation.stand_ins[objects[i]] = given.abstraction.objects[i].is_callers;

  const Heap::Checkpoint entry(cx.heap);
  const Value result = narrow(cx, Frame(cx, target, {.inbounds = style.inbounds}).run(std::move(arguments)));
  if (!cx.is_reachable() || result.as<Choice>() || !changed_cells(cx, entry).empty()) throw NotIsolated{};
  const auto [fails, exception] = merge(cx, attempt.take_thrown());
  Abstracted outcome = abstract_results(cx, {boolean(cx, cx.conditions.negate(fails)), result}, objects);
  Abstracted thrown = abstract_results(cx, {exception}, objects);
  const ir::Values yields = ir::concat(outcome.numbers, thrown.numbers);

  auto [graph, captured] = close_over(b.graph(), {b.innermost().parameters, b.innermost().ops, yields});
  summary.graph = transforms::remove_dead_code(std::move(graph));
  // A loop must not start where the call is not made.
  const bool has_loop = !ir::find_ops<ir::While>(summary.graph, summary.graph.main).empty();
  const bool is_closed = std::ranges::all_of(captured, [&](ir::ValueId value) { return b.depth(value) == 0; });
  if (has_loop || !is_closed || has_address(cx, outcome.abstraction.roots[1])) throw NotIsolated{};
  summary.outcome = std::move(outcome.abstraction);
  summary.exception = std::move(thrown.abstraction);
  summary.outcome_numbers = outcome.numbers.size();
  summary.captured = std::move(captured);
  summary.traces = std::move(cx.traces);
  return summary;
}

Value apply(Context& cx, const Summary& summary, Abstracted given) {
  cx.has_used_summaries = true;
  const ir::Values numbers = inline_graph(cx.builder, summary.graph, ir::concat(given.numbers, summary.captured));
  std::vector<CellId> objects = given.objects;
  const Values outcome = instantiate(cx, summary.outcome, numbers, objects);
  // Its objects are made only where it is thrown, so that they can share cells with those of other exceptions.
  const auto fail = [&] {
    const Value raised =
        instantiate(cx, summary.exception, std::span(numbers).subspan(summary.outcome_numbers), given.objects)[0];
    const Value first = integer(cx, cx.traces.first_within(cx.stack, summary.traces));
    return raise_again(cx, make_raised(cx, exception_of(cx, raised), plus(cx, first, trace_of(cx, raised), 0)));
  };
  return check(cx, truth_of(cx, outcome[0]), fail) ? outcome[1] : Value();
}

// Null if there is none, and none is to be made.
const Summary* find_summary(Context& cx, const Target& target, CallStyle style, const Abstracted& given,
                            CallHistory& history) {
  const Circumstances circumstances = circumstances_of(cx, style);
  for (const std::shared_ptr<const Summary>& summary : history.summaries) {
    if (summary->circumstances != circumstances || !is_same(cx, summary->arguments, given.abstraction)) continue;
    history.unused = 0;
    return summary.get();
  }
  // One within another would only have its ops copied once more, unless the method is recursive.
  const bool may_start = cx.may_summarize || (cx.isolation && cx.isolation->target == &target);
  if (!may_start || history.unused >= kMostUnused || history.summaries.size() >= kMostSummaries) return nullptr;
  const Scoped alone(cx.may_summarize, false);
  try {
    auto summary = std::make_shared<const Summary>(summarize(cx, target, style, given));
    ++history.unused;
    return history.summaries.emplace_back(std::move(summary)).get();
  } catch (const NotIsolated&) {
    history.is_barred = true;
  } catch (const Refusal& refusal) {
    if (refusal.excess != Refusal::Excess::kNone) throw;
    history.is_barred = true;
  }
  return nullptr;
}

// Notes whether a summary of the call might have paid.
Value run_watched(Context& cx, const Target& target, CallStyle style, Values arguments, CallHistory& history) {
  const int64_t first_step = cx.steps;
  const size_t loops = cx.loops.size();
  const Heap::Watch watch(cx.heap);
  Value result = Frame(cx, target, style).run(std::move(arguments));
  const int64_t steps = cx.steps - first_step;
  if (steps < kShortestCall || history.is_ripe || !cx.decisions.uses_summaries) return result;
  const Thresholds least = thresholds();
  if (steps >= least.least_steps && !watch.has_edited_older() && cx.loops.size() == loops)
    history.is_ripe = ++history.costly_calls >= least.calls_before && cx.steps >= least.first_step;
  return result;
}

}  // namespace

Value run_method(Context& cx, const Target& target, CallStyle style, Values arguments, CallHistory& history) {
  if (!history.is_ripe || history.is_barred || !may_isolate(cx, style))
    return run_watched(cx, target, style, std::move(arguments), history);
  std::optional<Abstracted> given = abstract_arguments(cx, arguments);
  if (const Summary* summary = given ? find_summary(cx, target, style, *given, history) : nullptr)
    return apply(cx, *summary, *std::move(given));
  // After one failure, the methods that it calls wait for their next calls.
  const Scoped waits(cx.may_summarize, cx.may_summarize && !history.is_barred);
  return Frame(cx, target, style).run(std::move(arguments));
}

}  // namespace offload::eval
