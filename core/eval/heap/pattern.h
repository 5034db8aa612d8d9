// A family of values that differ only in IR values and in which alternative they are. It is what lets a value cross
// the boundary of an IR region: as a flat list of IR values, which is the same list of types for the whole family.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/eval/values/context.h"

namespace offload::eval {

class Pattern {
 public:
  // What `widen` had to do; the later includes the earlier. A new object is an alternative that is a Reference.
  enum class Change : uint8_t { kNone, kWidened, kNewObject, kNewAlternative };

  // Makes the family include `value`. Whatever in it is defined outside the region at `depth` can stay fixed.
  Change widen(Context& cx, const Value& value, int depth);

  // Appends the IR values of a member. For a null one, any member's will do.
  void flatten(Context& cx, const Value* value, ir::Values& out) const;
  // The member for the IR values at the front of `in`, which are taken off it.
  Value instantiate(Context& cx, std::span<const ir::ValueId>& in) const;

  bool is_fixed() const { return fixed_.has_value(); }

  // The cells that members refer to at the place that `path` leads to, a field's position at each step.
  void collect_cells(Context& cx, std::span<const size_t> path, std::vector<CellId>& out) const;

 private:
  // One kind of value. It is `sample` itself, or any scalar like it, or an object like it with fields that vary.
  struct Form {
    Value sample;
    std::optional<ir::Type> scalar;
    std::optional<std::vector<Pattern>> fields;
  };

  Change absorb(Context& cx, const Value& value, int depth);
  static void open(Context& cx, Form& form, int depth);

  std::optional<Value> fixed_;  // the only member, which may be a Choice
  std::vector<Form> forms_;
};

// Conditions of which exactly one holds, from an i1 for each but the last, which are taken off `in`.
std::vector<Condition> take_partition(Context& cx, size_t count, std::span<const ir::ValueId>& in);

}  // namespace offload::eval
