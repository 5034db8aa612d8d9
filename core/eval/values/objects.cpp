#include "core/eval/values/objects.h"

#include <fmt/format.h>

#include <algorithm>

namespace offload::eval {

Object type_of(Context& cx, const Value& value) {
  if (const Object object = value.object()) return cx.host.type_of(object);
  if (const auto* dynamic = value.as<Dynamic>()) return dynamic->type;
  if (const auto* record = value.as<Struct>()) return record->type;
  if (const auto* reference = value.as<Reference>()) return cx.heap[reference->cell].type;
  throw ir::Error("asked for the type of a value that has no single one");
}

const TypeInfo& info_of(Context& cx, const Value& value) { return cx.host.info(type_of(cx, value)); }

bool is_instance(Context& cx, const Value& value, Object type) {
  if (type == cx.known.any_type) return true;
  return value.object() ? cx.host.is_instance(value.object(), type) : cx.host.is_subtype(type_of(cx, value), type);
}

Value boolean(Context& cx, bool truth) { return Static{truth ? cx.known.true_value : cx.known.false_value}; }
Value boolean(Context& cx, Condition truth) { return scalar(cx, cx.known.bool_type, cx.conditions.emit(truth)); }
Value integer(Context& cx, int64_t number) { return Static{cx.host.box(cx.known.int_type, number)}; }

std::optional<int64_t> static_integer(Context& cx, const Value& value) {
  if (!value.object() || type_of(cx, value) != cx.known.int_type) return std::nullopt;
  return cx.host.unbox(value.object());
}

Value plus(Context& cx, const Value& a, const Value& b, int64_t constant) {
  const auto x = static_integer(cx, a);
  const auto y = static_integer(cx, b);
  if (x && y)
    return integer(cx, static_cast<int64_t>(static_cast<uint64_t>(*x) + static_cast<uint64_t>(*y) +
                                            static_cast<uint64_t>(constant)));
  const ir::ValueId sum = cx.builder.apply(ir::Function::kAdd, {lift(cx, a), lift(cx, b)});
  return scalar(cx, cx.known.int_type, cx.builder.apply(ir::Function::kAdd, {sum, cx.builder.integer(constant)}));
}

ir::ValueId lift(Context& cx, const Value& scalar) {
  if (const auto* dynamic = scalar.as<Dynamic>()) return dynamic->id;
  const TypeInfo& info = info_of(cx, scalar);
  if (info.category != Category::kScalar) {
    refuse(cx, fmt::format("a low-level operation on a {}", cx.host.show(type_of(cx, scalar))),
           "Only primitive types of 8, 16, 32 or 64 bits can be computed with on the device.");
  }
  return cx.builder.constant(info.element, cx.host.unbox(scalar.object()));
}

Value scalar(Context& cx, Object type, ir::ValueId id) {
  const auto bits = cx.builder.type(id).rank() == 0 ? cx.builder.graph().splat(id) : std::nullopt;
  return bits ? Value(Static{cx.host.box(type, *bits)}) : Value(Dynamic{type, id});
}

Condition truth_of(Context& cx, const Value& flag) {
  if (!flag.object()) return cx.conditions.of(lift(cx, flag));
  return cx.host.unbox(flag.object()) != 0 ? Condition::kAlways : Condition::kNever;
}

Value make_struct(Context& cx, Object type, Values fields) {
  if (!std::ranges::all_of(fields, &Value::object)) {
    return Struct{type, std::move(fields)};
  }
  Objects objects(fields.size());
  std::ranges::transform(fields, objects.begin(), &Value::object);
  return Static{cx.host.construct(type, objects)};
}

size_t field_count(Context& cx, const Value& aggregate) {
  const auto* record = aggregate.as<Struct>();
  return record ? record->fields.size() : info_of(cx, aggregate).fields.size();
}

Value field_of(Context& cx, const Value& aggregate, size_t index) {
  if (const auto* record = aggregate.as<Struct>()) return record->fields.at(index);
  const Object field = cx.host.field(aggregate.object(), index);
  return field ? Value(Static{field}) : Value();
}

Values fields_of(Context& cx, const Value& aggregate) {
  Values fields(field_count(cx, aggregate));
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = field_of(cx, aggregate, i);
  return fields;
}

void append_scalars(Context& cx, const Value& data, ir::Values& out) {
  if (info_of(cx, data).category == Category::kScalar) return out.push_back(lift(cx, data));
  for (const Value& field : fields_of(cx, data)) append_scalars(cx, field, out);
}

Value take_scalars(Context& cx, Object bits_type, std::span<const ir::ValueId>& in) {
  const TypeInfo& info = cx.host.info(bits_type);
  if (info.category == Category::kScalar) return scalar(cx, bits_type, take(in));
  Values fields;
  for (const Field& field : info.fields) fields.push_back(take_scalars(cx, field.type, in));
  return make_struct(cx, bits_type, std::move(fields));
}

Value zero_of(Context& cx, Object bits_type) {
  const TypeInfo& info = cx.host.info(bits_type);
  if (info.category == Category::kScalar) return Static{cx.host.box(bits_type, 0)};
  Values fields;
  for (const Field& field : info.fields) fields.push_back(zero_of(cx, field.type));
  return make_struct(cx, bits_type, std::move(fields));
}

bool is_inert(Context& cx, Object object) {
  if (cx.host.unwrap(object) != object) return false;
  const TypeInfo& info = cx.host.info(cx.host.type_of(object));
  if (info.is_bits || info.category == Category::kOpaque) return true;
  if (info.category != Category::kStruct) return false;
  for (size_t i = 0; i < info.fields.size(); ++i) {
    if (const Object field = cx.host.field(object, i); field && !is_inert(cx, field)) return false;
  }
  return true;
}

}  // namespace offload::eval
