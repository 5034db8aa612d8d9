// A loop over a vector of like arrays, such as batches or layers, can stay a loop if their contents are *stacked* end
// to end. Reading the vector then gives a *proxy*: a copy of the element, cut from the stack.
//
// A proxy must not be told from its source. So it is a Refusal for the loop to write either, to compare their
// identities, or to leave a proxy behind.
#pragma once

#include <optional>

#include "core/eval/values/context.h"

namespace offload::eval {

// Whether enough of a Memory's first elements are alike, and copying them in each run costs little beside the `work`
// on each, in operations on array elements.
bool is_worth_stacking(Context& cx, CellId memory, double work);

// Nothing unless the Memory is being stacked, and the position is among its like elements.
std::optional<Value> load_proxy(Context& cx, CellId memory, const Value& position);

void note_write(Context& cx, CellId id);
// For two different cells that are about to be called different objects.
void note_distinct(Context& cx, CellId a, CellId b);
// Refuses if the values reach a proxy of the innermost Stacking.
void require_no_proxies(Context& cx, const Values& values);

}  // namespace offload::eval
