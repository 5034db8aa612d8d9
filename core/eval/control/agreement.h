// Giving the outcome of a call the derivatives of another way to compute it.
#pragma once

#include <map>

#include "core/eval/values/context.h"

namespace offload::eval {

// The outcome of the other way.
struct Model {
  Value result;
  Condition exists = Condition::kAlways;
  std::map<CellId, Value> changes;  // the contents that it gives to older objects
};

// `result` is that of a call made since `start`. It and the objects that either way changes keep their values. They get
// the model's derivatives where everything in them agrees with it: floats to within rounding, and the rest exactly.
Value adopt_derivatives(Context& cx, const Value& result, const Heap::Checkpoint& start, Model model);

}  // namespace offload::eval
