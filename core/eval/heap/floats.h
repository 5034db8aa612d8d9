// Replacing every float that a value reaches: its scalars, and the columns of its arrays.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/eval/values/context.h"

namespace offload::eval {

using FloatFunction = std::function<ir::ValueId(ir::ValueId)>;

class FloatMapper {
 public:
  // What happens to a mutable object. Nothing that an edited one reaches is copied.
  enum class Treatment : uint8_t { kCopy, kEdit, kKeep };

  FloatMapper(Context& cx, FloatFunction function, std::function<Treatment(CellId)> treat);

  // An edit must leave the floats' values as they are: it is made on every path, and does not count as a write.
  Value map(const Value& value) { return map(value, false); }
  // The copies made since this was last asked, by their originals. Later calls of `map` make new ones.
  std::map<CellId, CellId> take_copies() { return std::exchange(copies_, {}); }

 private:
  Value map(const Value& value, bool is_within_edit);
  CellId map_cell(CellId id, bool is_within_edit);

  Context& cx_;
  FloatFunction function_;
  std::function<Treatment(CellId)> treat_;
  std::map<CellId, CellId> copies_;
  std::set<CellId> edited_;
};

// A deep copy with the floats replaced. Two calls on one value meet its floats in the same order.
Value map_floats(Context& cx, const Value& value, const FloatFunction& function);
ir::Values floats_of(Context& cx, const Value& value);

}  // namespace offload::eval
