// The part of a padded tensor that a run-time length keeps.
#pragma once

#include <optional>
#include <set>

#include "core/targets/cpu/arrays/views.h"

namespace offload::cpu {

// Arithmetic on a count in this range does not wrap.
inline constexpr ir::Range kLengths{-(int64_t{1} << 31), int64_t{1} << 31};

// The positions whose index in one dimension is below `count`: those with `position % period < count * stride`. Put so,
// it is the same for every reshape of a tensor.
struct Limit {
  int64_t stride = 1;
  int64_t period = 1;
  ir::ValueId count{};

  auto operator<=>(const Limit&) const = default;
};

// The positions that are within all of them.
using Limits = std::set<Limit>;

Limits common_limits(const Limits& a, const Limits& b);
// The one on the dimension that ends at `period`.
std::optional<Limit> limit_at(const Limits& limits, int64_t period);

// Limits on the positions that a walk comes to from those within `limits`.
Limits limits_reached(const Walk& walk, const Limits& limits);
// The converse: the limits that the walk is outside of just where it comes to a position outside one of `limits`.
Limits limits_reaching(const Walk& walk, const Limits& limits);

// How many steps of `stride` it takes to cover what is within a limit in each period, but at least one. Its count is
// one of `b`'s.
ir::ValueId steps_within(ir::Builder& b, const Limit& limit, int64_t stride);

// A *mask* is an i1 tensor that is true just within some limits. It is made of comparisons of an Iota with a scalar.
ir::ValueId emit_mask(ir::Builder& b, const Limit& limit, const ir::Dims& shape);
// The limit, if the op is one of those comparisons.
std::optional<Limit> compared_limit(const ir::Graph& graph, const ir::Op& op);
bool is_mask(const ir::Graph& graph, ir::ValueId tensor);

}  // namespace offload::cpu
