#include "core/targets/gpu/row_groups.h"

#include <algorithm>

namespace offload::gpu {
namespace {

using namespace ir;

// The rows that a reduction folds or a broadcast repeats along, if they are adjacent dimensions that suit a kernel.
std::optional<Rows> rows_of(const Graph& graph, const Op& op) {
  const auto* reduce = op.as<Reduce>();
  const auto* broadcast = op.as<Broadcast>();
  if (!reduce && !broadcast) return std::nullopt;
  Rows rows;
  for (int64_t d = 0; const int64_t size : reduce ? graph.type(op.operands[0]).shape : broadcast->shape) {
    const bool is_listed = std::ranges::binary_search(reduce ? reduce->dims : broadcast->dims, d++);
    const bool is_along = is_listed == (reduce != nullptr);
    if (is_along && size != 1 && rows.outer != 1) return std::nullopt;
    (is_along ? rows.length : rows.length == 1 ? rows.inner : rows.outer) *= size;
  }
  return rows.elements() > 0 && suits_row_kernel(rows) ? std::optional(rows) : std::nullopt;
}

bool is_pointwise(const Graph& graph, const Op& op) {
  const bool may_be = op.is(Trait::kPointwise) || op.as<Bitcast>() || op.as<Reshape>() || op.as<Broadcast>();
  return may_be && graph.type(op.operands[0]).count() == graph.type(op.result()).count();
}

}  // namespace

RowGroups::RowGroups(const Graph& graph, const Region& region) : graph_(graph) {
  for (const OpId id : region.ops) {
    const Op& op = graph.op(id);
    const Position found = place(op);
    for (const ValueId result : op.results) positions_[result] = found;
    stages_.resize(std::max(stages_.size(), found.stage + 1));
    stages_[found.stage].ops.push_back(&op);
    if (found.rows) stages_[found.stage].groups[*found.rows].insert(op.result());
  }
  for (const ValueId yield : region.yields) mark_stored(yield);
}

RowGroups::Position RowGroups::position(ValueId value) const {
  const auto found = positions_.find(value);
  return found == positions_.end() ? Position{} : found->second;
}

RowGroups::Position RowGroups::place(const Op& op) {
  const std::optional<Rows> rows = rows_of(graph_, op);
  const bool is_member = rows && (op.as<Reduce>() || position(op.operands[0]).rows == rows);
  if (!is_member && !is_pointwise(graph_, op)) return after_operands(op);

  Position latest{1, rows, !op.as<Reduce>()};
  const auto next_stage = [&](ValueId x) { return position(x).stage + (position(x).is_opaque ? 1 : 0); };
  for (const ValueId operand : op.operands) latest.stage = std::max(latest.stage, next_stage(operand));
  for (const ValueId operand : op.operands) {
    const Position own = position(operand);
    if (own.stage != latest.stage || !own.rows) continue;
    if (latest.rows.value_or(*own.rows) != own.rows) return {latest.stage + 1, rows, latest.is_expandable};
    latest.rows = own.rows;
  }
  return latest;
}

RowGroups::Position RowGroups::after_operands(const Op& op) {
  const bool is_view = op.as<Broadcast>() || op.as<Slice>() || op.as<Iota>();
  Position next{0, std::nullopt, is_view, !is_view};
  graph_.for_each_use(op, [&](ValueId used) {
    next.stage = std::max(next.stage, position(used).stage + 1);
    if (!op.as<Broadcast>() || position(used).rows) mark_stored(used);
  });
  return next;
}

void RowGroups::mark_stored(ValueId value) {
  stored_.insert(positions_.contains(value) ? unshaped(graph_, value) : value);
}

}  // namespace offload::gpu
