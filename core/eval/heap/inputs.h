// The objects that a call starts from, as values. Each one that is looked at is recorded with a check, so a program
// assumes nothing that it does not test. Numbers and the elements of arrays become parameters of the graph.
#pragma once

#include "core/eval/values/context.h"

namespace offload::eval {

Value import_argument(Context& cx, Object argument, size_t position);
// An object that the code itself refers to. Only what is mutable in it can differ between calls.
Value import_literal(Context& cx, Object literal);
// Undefined if the global has no value.
Value import_global(Context& cx, Object module, Object name);
// The object that `make()` returns at the start of each call. `example()` stands for it now.
Value import_per_call(Context& cx, Object make, Object example, Object finish);

// Refuses to change the size of an Array whose elements are those of an input of varying size.
void require_resizable(Context& cx, CellId array);

// Fills in an input's cell, the first time that it is asked to.
void read_input(Context& cx, CellId id);

// The column that the host makes of the objects in an unread Memory; see homes.h.
Value import_packed(Context& cx, CellId memory, CellId owner, size_t slot);

Site site_of_input(const Context& cx, size_t input);
// Has the host store a field of an input after the run, since the Memory there will be another object by then.
void replace_on_host(Context& cx, CellId owner, size_t slot);

}  // namespace offload::eval
