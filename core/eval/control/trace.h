// Calling a function so that its result can be differentiated with respect to its arguments.
//
// Each float in an argument becomes an IR Variable. The function gets *twins* of the mutable objects that hold them, so
// that another argument or a captured variable that is the same object stays a constant, as it does in Zygote. To `===`
// a twin is its original, and after the call it becomes it. If the function changes either, the call is evaluated again
// with the Variables in that object itself.
#pragma once

#include <set>

#include "core/eval/values/context.h"
#include "core/eval/values/objects.h"

namespace offload::eval {

struct Trace {
  Value result;
  Value inputs;   // a copy of the arguments on entry, as a tuple, in which each float is a Variable
  Value outputs;  // a copy of the result, which depends on those even where the result holds an argument
};

Trace trace_call(Context& cx, const Value& function, Arguments arguments);

ir::ValueId new_variable(Context& cx, ir::ValueId value);

// The cells from before `start` whose contents are different now.
std::set<CellId> changed_cells(Context& cx, const Heap::Checkpoint& start);

}  // namespace offload::eval
