#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Keeps XLA from copying a large array in each iteration of a loop that reads and updates a few of its elements.
//
// XLA updates in place only if every read of the old array is an ancestor of the update, and it fuses a read into
// whatever uses it, even after the update. So each such read becomes a call, which nothing fuses with. If it is no such
// ancestor, it also gives a zero that the update's position depends on. Assumes no loads or stores.
ir::Graph keep_updates_in_place(const ir::Graph& graph);

}  // namespace offload::cpu
