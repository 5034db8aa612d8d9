#include "core/julia/json.h"

#include "core/julia/exports.h"

namespace offload::julia {

using formats::Json;

Json to_json(Roots& roots, Object value) {
  jl_value_t* given = raw(value);
  if (value == nothing()) return {};
  if (jl_is_bool(given)) return given == jl_true;
  if (jl_is_int64(given)) return jl_unbox_int64(given);
  if (jl_typeis(given, jl_float64_type)) return jl_unbox_float64(given);
  if (jl_is_string(given) || jl_is_symbol(given)) return text_of(value);
  if (jl_is_array(given)) {
    Json::Array items;
    for (size_t i = 0; i < jl_array_nrows(given); ++i) items.push_back(to_json(roots, roots.element(value, i)));
    return items;
  }
  Json::Object members;
  jl_datatype_t* type = datatype(type_of(value));
  for (size_t i = 0; i < jl_datatype_nfields(type); ++i) {
    const Object name = jl_is_namedtuple_type(type) ? roots.field(handle(jl_tparam0(type)), i)
                                                    : handle(jl_svecref(jl_field_names(type), i));
    const Object field = roots.field(value, i);
    if (field != nothing()) members.emplace_back(text_of(name), to_json(roots, field));
  }
  return members;
}

Object from_json(Roots& roots, const Json& json, Object make_object) {
  if (const auto* truth = get_if<bool>(&json.value())) return boolean(*truth);
  if (const auto* integer = get_if<int64_t>(&json.value())) return roots.integer(*integer);
  if (const auto* real = get_if<double>(&json.value())) return roots.keep(jl_box_float64(*real));
  if (const auto* text = get_if<std::string>(&json.value())) return roots.string(*text);
  if (const auto* items = get_if<Json::Array>(&json.value())) {
    const Object vector = roots.keep(jl_alloc_vec_any(0));
    for (const Json& item : *items) Roots(vector).keep(from_json(roots, item, make_object));
    return vector;
  }
  const auto* members = get_if<Json::Object>(&json.value());
  if (!members) return nothing();
  Objects alternating;
  for (const auto& [key, member] : *members) {
    if (holds_alternative<std::nullptr_t>(member.value())) continue;
    alternating.insert(alternating.end(), {roots.string(key), from_json(roots, member, make_object)});
  }
  return roots.call(make_object, {roots.list(alternating)});
}

std::string_view bytes_of(Object value) {
  if (jl_is_array(raw(value)) || jl_is_genericmemory(raw(value)))
    return {elements_of(value).data, elements_of(value).bytes};
  return {reinterpret_cast<const char*>(value), jl_datatype_size(type_of(value))};
}

}  // namespace offload::julia
