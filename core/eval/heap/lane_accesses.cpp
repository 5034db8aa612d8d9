#include "core/eval/heap/lane_accesses.h"

namespace offload::eval {

using ir::ValueId;

void refuse_lanes(const Context& cx) {
  throw Refusal{"iterations of a loop that depend on each other", "", cx.stack, {}};
}

bool is_shared_by_lanes(Context& cx, CellId id) { return !cx.lanes.empty() && cx.lanes.back()->start->precedes(id); }

void require_lane_local(Context& cx, CellId id) {
  if (is_shared_by_lanes(cx, id)) refuse_lanes(cx);
}

void note_read(Context& cx, CellId memory, std::optional<ValueId> position) {
  memory = cx.heap.resolve(memory);
  for (LaneAccesses* lane : cx.lanes) {
    if (lane->writes.contains(memory)) refuse_lanes(cx);
    if (lane->start->precedes(memory)) lane->reads.emplace(memory, position);
  }
}

void defer_write(Context& cx, CellId memory, ValueId position, ir::Values scalars) {
  LaneAccesses& lane = *cx.lanes.back();
  LaneAccesses::Write& write = lane.writes[cx.heap.resolve(memory)];
  const bool is_repeated = write.condition != Condition::kNever;
  if (cx.builder.depth() != lane.depth || (is_repeated && write.position != position)) refuse_lanes(cx);
  const Condition condition = cx.conditions.either(write.condition, cx.guard);
  for (size_t c = 0; is_repeated && c < scalars.size(); ++c) {
    scalars[c] =
        cx.builder.select(cx.conditions.emit(cx.conditions.given(cx.guard, condition)), scalars[c], write.scalars[c]);
  }
  write = {position, condition, std::move(scalars)};
}

}  // namespace offload::eval
