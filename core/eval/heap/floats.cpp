#include "core/eval/heap/floats.h"

#include <utility>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/lane_accesses.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/objects.h"

namespace offload::eval {

FloatMapper::FloatMapper(Context& cx, FloatFunction function, std::function<Treatment(CellId)> treat)
    : cx_(cx), function_(std::move(function)), treat_(std::move(treat)) {}

Value FloatMapper::map(const Value& value, bool is_within_edit) {
  if (const auto* reference = value.as<Reference>()) {
    return Reference{map_cell(cx_.heap.resolve(reference->cell), is_within_edit)};
  }
  if (const auto* choice = value.as<Choice>()) {
    Choice mapped = *choice;
    for (Alternative& option : mapped.alternatives) option.value = map(option.value, is_within_edit);
    return mapped;
  }
  if (const auto* dynamic = value.as<Dynamic>()) {
    const ir::Type& type = cx_.builder.type(dynamic->id);
    return is_float(type.element) && type.count() > 0 ? scalar(cx_, dynamic->type, function_(dynamic->id)) : value;
  }
  if (value.as<Undefined>() || (value.as<Struct>() && value.as<Struct>()->is_deferred)) return value;
  const TypeInfo& info = info_of(cx_, value);
  if (value.object() && info.category == Category::kScalar && is_float(info.element)) {
    return scalar(cx_, type_of(cx_, value), function_(lift(cx_, value)));
  }
  if (value.object() && info.category != Category::kStruct) return value;
  Struct mapped{type_of(cx_, value), fields_of(cx_, value)};
  bool is_changed = false;
  for (Value& field : mapped.fields) {
    const Value before = std::exchange(field, map(field, is_within_edit));
    is_changed |= !is_identical(cx_, before, field);
  }
  if (!is_changed) return value;
  return info.is_aggregate() ? make_struct(cx_, mapped.type, std::move(mapped.fields)) : mapped;
}

CellId FloatMapper::map_cell(CellId id, bool is_within_edit) {
  const Treatment treatment = treat_(id);
  const bool is_edited = is_within_edit || treatment == Treatment::kEdit;
  if (treatment == Treatment::kKeep || (is_edited && !edited_.insert(id).second)) return id;
  if (const auto found = copies_.find(id); !is_edited && found != copies_.end()) return found->second;

  const Value before = contents(cx_, id);
  if (cx_.heap[id].columns) note_read(cx_, id, std::nullopt);
  const CellId target = is_edited ? id : copies_[id] = allocate(cx_, cx_.heap[id]);
  const Value after = map(before, is_edited);
  if (is_identical(cx_, before, after)) return target;
  require_lane_local(cx_, target);
  const bool was_written = cx_.heap[target].is_written;
  set_contents(cx_, target, after);
  cx_.heap.edit(target).is_written = was_written;
  return target;
}

Value map_floats(Context& cx, const Value& value, const FloatFunction& function) {
  return FloatMapper(cx, function, [](CellId /*id*/) { return FloatMapper::Treatment::kCopy; }).map(value);
}

ir::Values floats_of(Context& cx, const Value& value) {
  ir::Values floats;
  map_floats(cx, value, [&](ir::ValueId id) { return floats.emplace_back(id); });
  return floats;
}

}  // namespace offload::eval
