#include "core/eval/control/trace.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "core/eval/control/call.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/construction.h"
#include "core/eval/heap/floats.h"
#include "core/eval/heap/merge.h"

namespace offload::eval {
namespace {

using Treatment = FloatMapper::Treatment;

// Nothing if more objects than those in `shared` have to go without a twin; they are added to it.
std::optional<Trace> try_trace(Context& cx, const Value& function, Arguments arguments, std::set<CellId>& shared) {
  Attempt attempt(cx);
  FloatMapper mapper(
      cx, [&](ir::ValueId value) { return new_variable(cx, value); },
      [&](CellId id) { return shared.contains(id) ? Treatment::kEdit : Treatment::kCopy; });
  std::vector<std::pair<CellId, CellId>> twins;  // after their originals
  Values activated;
  for (const Value& argument : arguments) {
    activated.push_back(mapper.map(narrow(cx, argument)));
    std::ranges::copy(mapper.take_copies(), std::back_inserter(twins));
  }
  for (const auto& [original, twin] : twins) cx.heap.edit(twin).twin_of = original;

  Trace trace;
  trace.inputs = map_floats(cx, tuple_of(cx, activated), std::identity());
  const Heap::Checkpoint entry(cx.heap);
  activated.insert(activated.begin(), function);
  {
    const Scoped order(cx.derivative_order, cx.derivative_order + 1);
    const Scoped shortcuts(cx.shortcuts, {});
    trace.result = call(cx, std::move(activated));
  }
  const size_t known = shared.size();
  const std::set<CellId> changed = changed_cells(cx, entry);
  for (const auto& [original, twin] : twins) {
    if (changed.contains(original) || changed.contains(twin)) shared.insert(original);
  }
  if (shared.size() > known) return std::nullopt;

  trace.outputs = map_floats(cx, trace.result, std::identity());
  for (const auto& [original, twin] : twins) {
    const uint32_t age = cx.heap[twin].age;
    cx.heap.edit(twin).fused_into = original;
    expose(cx, Reference{original}, age);
  }
  attempt.keep();
  return trace;
}

}  // namespace

Trace trace_call(Context& cx, const Value& function, Arguments arguments) {
  for (std::set<CellId> shared;;) {
    if (std::optional<Trace> trace = try_trace(cx, function, arguments, shared)) return *std::move(trace);
  }
}

ir::ValueId new_variable(Context& cx, ir::ValueId value) {
  return cx.builder.add(ir::Variable{static_cast<int64_t>(cx.builder.graph().op_count())}, {value});
}

std::set<CellId> changed_cells(Context& cx, const Heap::Checkpoint& start) {
  std::set<CellId> changed;
  for (auto& [id, before] : start.edited()) {
    Cell now = cx.heap[id];
    // What is known of the paths has grown since, and must not make the two look different.
    now.age = before.age;
    if (!is_identical(cx, contents(cx, before), contents(cx, now))) changed.insert(id);
  }
  return changed;
}

}  // namespace offload::eval
