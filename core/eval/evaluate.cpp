#include "core/eval/evaluate.h"

#include <utility>

#include "core/eval/builtins/builtins.h"
#include "core/eval/control/call.h"
#include "core/eval/control/specialize.h"
#include "core/eval/heap/homes.h"
#include "core/eval/heap/inputs.h"
#include "core/eval/heap/outputs.h"
#include "core/eval/heap/room.h"
#include "core/eval/primitives/host_calls.h"
#include "core/eval/primitives/primitives.h"
#include "core/eval/primitives/routines.h"
#include "core/eval/primitives/shown_state.h"
#include "core/eval/primitives/unavailable.h"
#include "core/support/progress.h"

namespace offload::eval {
namespace {

// Nothing if it took new decisions, which the next try follows from the start.
std::optional<Evaluation> try_evaluate(Host& host, std::span<const Object> objects, Decisions& decisions,
                                       Budget& budget, size_t& guesses) {
  const Activity activity("evaluate");
  const size_t decided = decisions.count();
  Context cx(host, {call, call_builtin, call_primitive}, decisions, budget);
  budget.start();
  try {
    make_pools(cx);
    Values arguments = {Static{cx.known.enter}};
    for (size_t i = 0; i < objects.size(); ++i) arguments.push_back(import_argument(cx, objects[i], i));
    const Value returned = call(cx, std::move(arguments));
    budget.note(cx.usage(), cx.builder.graph());
    decide_shown_state(cx);
    decide_lent_inputs(cx);
    if (decisions.count() > decided) return std::nullopt;
    ir::Values results;
    Signature signature = describe_outcome(cx, returned, results);
    ir::Graph graph = without_unavailable(cx, std::move(cx.builder).finish(std::move(results)));
    return Evaluation{std::move(graph), std::move(signature), cx.first_effect,
                      cx.first_calls,   cx.first_loops,       cx.has_asked_for_float64};
  } catch (const Restart&) {
    return std::nullopt;
  } catch (const Refusal& refusal) {
    budget.note(cx.usage(), cx.builder.graph());
    if (refusal.excess == Refusal::Excess::kOverBudget) throw;
    if (refusal.room && grant_room(cx, *refusal.room)) return std::nullopt;
    // The refused code may be on a branch that these arguments do not take, or in a loop that they bound.
    // Taking more of those each time keeps the number of tries logarithmic.
    for (const ir::ValueId suspect : refusal.suspects) {
      if (decisions.count() <= decided + guesses / 2) specialize(cx, suspect);
    }
    guesses += decisions.count() - decided;
    // Isolation may have hidden what the refused code needed.
    const bool may_do_better = cx.has_used_summaries && refusal.excess == Refusal::Excess::kNone;
    if (decisions.count() == decided && decisions.spare_pools == Decisions::SparePools::kUsed) {
      decisions.forget_room();
      decisions.spare_pools = Decisions::SparePools::kBarred;
      return std::nullopt;
    }
    if (decisions.count() == decided && !may_do_better) throw;
    if (decisions.count() == decided) decisions.uses_summaries = false;
    return std::nullopt;
  }
}

}  // namespace

Evaluation evaluate(Host& host, std::span<const Object> call, Budget& budget, const Request& request) {
  Decisions decisions;
  static_cast<Request&>(decisions) = request;
  size_t guesses = 0;
  while (true) {
    if (std::optional<Evaluation> evaluation = try_evaluate(host, call, decisions, budget, guesses))
      return *std::move(evaluation);
  }
}

ir::Graph evaluate_routine(Host& host, Object definition, const ir::Types& operands, const ir::Types& results) {
  Decisions decisions;
  Budget unlimited;
  while (true) {
    Context cx(host, {call, call_builtin, call_primitive}, decisions, unlimited);
    unlimited.start();
    try {
      ir::Values yields = call_definition(cx, Static{definition}, cx.builder.inputs(operands), results);
      return std::move(cx.builder).finish(std::move(yields));
    } catch (const Restart&) {
      continue;
    }
  }
}

}  // namespace offload::eval
