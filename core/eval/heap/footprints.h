// Finding which elements of the caller's arrays a call writes; see signature/footprint.h.
//
// An array's new contents cannot tell that, since passes may turn "keep the old element" into "store it again". So
// each store to a large input also stores `true` to its *marks*, a Memory of Bools, and what the passes make of the
// marks is right whatever they do. As a rule that is a constant or a scalar.
#pragma once

#include <optional>

#include "core/eval/values/context.h"

namespace offload::eval {

// The marks that a store to `memory` under the current guard has to set, if any.
std::optional<CellId> marks_for_store(Context& cx, CellId memory);
bool is_marks(const Context& cx, CellId id);

// The footprint of an input with columns, as evaluation leaves it. It adds its marks, if it has any, to `results`.
signature::Footprint footprint_of(Context& cx, CellId memory, ir::Values& results);

}  // namespace offload::eval
