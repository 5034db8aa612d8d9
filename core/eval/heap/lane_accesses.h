// What the heap tells the lanes of a parallel loop; see control/lanes.h.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

[[noreturn]] void refuse_lanes(const Context& cx);

// These refuse an access that makes iterations depend on each other.
bool is_shared_by_lanes(Context& cx, CellId id);
void require_lane_local(Context& cx, CellId id);
void note_read(Context& cx, CellId memory, std::optional<ir::ValueId> position);
void defer_write(Context& cx, CellId memory, ir::ValueId position, ir::Values scalars);

}  // namespace offload::eval
