// Between Julia's arrays and the matrices of an ir::Routine.
#pragma once

#include "core/eval/values/context.h"
#include "core/eval/values/objects.h"

namespace offload::eval {

// The primitive `routine!`.
Value call_routine(Context& cx, Arguments in);

// The primitive `recast!`.
Value recast(Context& cx, Arguments in);

// What a Rules.RoutineDefinition gives for these operands.
ir::Values call_definition(Context& cx, const Value& definition, const ir::Values& operands, const ir::Types& results);

}  // namespace offload::eval
