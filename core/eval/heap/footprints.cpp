#include "core/eval/heap/footprints.h"

#include <algorithm>

#include "core/eval/heap/memory.h"
#include "core/eval/values/layout.h"

namespace offload::eval {
namespace {

using ir::ValueId;
using FootprintKind = signature::Footprint::Kind;

// Up to this size, comparing an array with a copy is quicker than fetching another result.
constexpr int64_t kMostComparedBytes = 4096;
bool is_all_marked(Context& cx, const Columns& marks) {
  const std::optional<ValueId> flag =
      marks.vectors.empty() ? std::nullopt : repeated_scalar(cx.builder.graph(), marks.vectors[0]);
  return flag && cx.conditions.without(cx.guard, cx.conditions.of(*flag)) == Condition::kNever;
}

std::vector<bool> padding_of(Host& host, Object eltype) {
  std::vector<bool> is_padding(static_cast<size_t>(host.info(eltype).size), true);
  for (const auto& [element, offset] : leaves_of(host, eltype)) {
    std::fill_n(is_padding.begin() + offset, std::max(width(element) / 8, 1), false);
  }
  return std::ranges::count(is_padding, true) > 0 ? is_padding : std::vector<bool>();
}

}  // namespace

std::optional<CellId> marks_for_store(Context& cx, CellId memory) {
  const Cell& cell = cx.heap[memory];
  if (!cell.input || cell.has_room() || is_marks(cx, memory)) return std::nullopt;
  if (cx.is_rewriting) cx.table.rewritten.insert(*cell.input);
  const bool is_small = cell.length * cx.host.info(cell.columns->members[0]).size <= kMostComparedBytes;
  if (is_small || cx.table.rewritten.contains(*cell.input)) return std::nullopt;
  const auto [found, is_new] = cx.table.marks.try_emplace(*cell.input);
  if (is_new) {
    // As a part of the input, the marks are older than every loop and attempt.
    Cell marks;
    marks.type = cell.type;
    marks.length = cell.length;
    marks.input = cell.input;
    marks.columns = Columns{{cx.known.bool_type}, {}, {}, {}};
    found->second = cx.heap.add(std::move(marks));
  }
  return is_all_marked(cx, *cx.heap[found->second].columns) ? std::nullopt : std::optional(found->second);
}

bool is_marks(const Context& cx, CellId id) {
  const auto found = cx.heap[id].input ? cx.table.marks.find(*cx.heap[id].input) : cx.table.marks.end();
  return found != cx.table.marks.end() && found->second == id;
}

signature::Footprint footprint_of(Context& cx, CellId memory, ir::Values& results) {
  const Cell& cell = cx.heap[memory];
  signature::Footprint footprint{.is_padding = padding_of(cx.host, cell.columns->members[0])};
  if (cx.table.rewritten.contains(*cell.input)) {
    footprint.kind = FootprintKind::kChangedBytes;
  } else if (const auto marks = cx.table.marks.find(*cell.input); marks != cx.table.marks.end()) {
    footprint.kind = FootprintKind::kListed;
    footprint.results = {results.size()};
    results.push_back(flush(cx, cx.heap.refine(marks->second))[0]);
  }
  return footprint;
}

}  // namespace offload::eval
