// Finding a key in an IdDict or an IdSet; see src/rules/collections/identity_tables.jl. An object that compiled code
// makes has no address to hash, so the key is compared with each entry, at compile time wherever that decides it.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

// A Memory in which each entry takes `width` slots: its key first, and last what is assigned if the entry is in use.
struct IdentityTable {
  CellId memory{};
  size_t width = 1;
};

// Calls `use(i)`, on each path, with the static position of the entry for `key`, counted from 1. If there is none, it
// gets that of an entry which is not in use, or 0 if the table is full.
Value with_entry(Context& cx, const Value& use, IdentityTable table, const Value& key);

}  // namespace offload::eval
