#include "core/eval/primitives/collectives.h"

#include "core/eval/control/specialize.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/room.h"
#include "core/eval/primitives/array_access.h"

namespace offload::eval {

Value call_collective(Context& cx, Arguments in) {
  // A run that gives up is made again, and the other hosts would not follow.
  forbid_giving_up(cx);
  cx.conversation = in[1].as<Reference>()->cell;
  cx.first_calls.try_emplace(std::string(ir::Collective::kName), cx.stack);
  const ir::Collective kind{require_integer(cx, in[2], "a movement"), require_integer(cx, in[3], "a count of hosts")};
  const ir::Values operands = {lift(cx, in[4]), lift(cx, in[5]), read_array(cx, in[6])};
  return fill(cx, in[0], in_sequence(cx, [&](autodiff::Sequence* sequence) {
                // It is its own origin.
                return ir::Values{add_collective(cx.builder, *sequence, kind, ir::concat({sequence->token}, operands))};
              }));
}

ir::Values in_sequence(Context& cx, const std::function<ir::Values(autodiff::Sequence*)>& add) {
  // A summary has no collectives.
  if (!cx.conversation || cx.isolation) return add(nullptr);
  const Value stored = load_slot(cx, *cx.conversation, 0);
  const ir::ValueId first = lift(cx, stored);
  autodiff::Sequence sequence{first, cx.conditions.emit(cx.conditions.given(cx.guard, cx.assumed))};
  ir::Values results = add(&sequence);
  if (sequence.token != first) store_slot(cx, *cx.conversation, 0, scalar(cx, type_of(cx, stored), sequence.token));
  return results;
}

}  // namespace offload::eval
