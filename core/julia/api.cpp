#include "core/julia/api.h"

#include <array>
#include <stdexcept>

namespace offload::julia {
namespace {

Callbacks installed{};

bool is_wide(Object type) { return jl_is_primitivetype(raw(type)) != 0; }

jl_genericmemoryref_t first_ref(Object array_or_memory) {
  if (jl_is_array(raw(array_or_memory))) return reinterpret_cast<jl_array_t*>(array_or_memory)->ref;
  auto* memory = reinterpret_cast<jl_genericmemory_t*>(array_or_memory);
  const jl_datatype_layout_t* layout = datatype(type_of(array_or_memory))->layout;
  return {layout->flags.arrayelem_isunion || layout->size == 0 ? nullptr : memory->ptr, memory};
}

}  // namespace

Object named_field(Object named_tuple, const char* name) {
  const int index = jl_field_index(datatype(type_of(named_tuple)), jl_symbol(name), 0);
  if (index < 0) throw std::logic_error(std::string("the package and its core disagree about ") + name + "; run make");
  return handle(jl_get_nth_field(raw(named_tuple), static_cast<size_t>(index)));
}

void Callbacks::install(Object named_tuple) {
  const auto get = [&](const char* name) { return named_field(named_tuple, name); };
  installed = {get("lookup"),
               get("lowered"),
               get("source_lines"),
               get("edge_methods"),
               get("binding"),
               get("global_value"),
               get("describe_type"),
               get("builtin_name"),
               get("show"),
               get("poll"),
               get("unwrapped_type"),
               get("device_array"),
               get("device_value"),
               get("on_device"),
               get("seal"),
               get("unwrap"),
               get("host_copy"),
               get("settle"),
               get("new_memory"),
               get("new_ref"),
               get("store"),
               get("compile_error"),
               get("device_error"),
               get("out_of_memory"),
               get("internal_error"),
               get("failure"),
               get("input_path"),
               get("mismatch"),
               get("unfinished"),
               get("compare_saved_type"),
               get("compare_saved_value"),
               get("saved_atom"),
               get("saved_exception"),
               get("string_function"),
               get("definition_call"),
               get("routine_definition"),
               get("packed_objects"),
               get("from_home"),
               get("link_home"),
               get("refresh_from_home"),
               get("in_place_of_c"),
               named_tuple};
}

const Callbacks& callbacks() { return installed; }

Object Roots::keep(void* object) {
  if (!object) return nullptr;
  auto* value = static_cast<jl_value_t*>(object);
  JL_GC_PUSH1(static_cast<void*>(&value));
  jl_array_ptr_1d_push(vector_, value);
  JL_GC_POP();
  return handle(value);
}

Object Roots::call(Object function, std::span<const Object> arguments) {
  auto** values = reinterpret_cast<jl_value_t**>(const_cast<Object*>(arguments.data()));
  if (jl_value_t* result = jl_call(raw(function), values, static_cast<uint32_t>(arguments.size()))) return keep(result);
  const Object exception = keep(jl_exception_occurred());
  jl_exception_clear();
  throw Thrown{exception};
}

Object Roots::list(std::span<const Object> items) {
  const Object result = keep(jl_alloc_svec(items.size()));
  for (size_t i = 0; i < items.size(); ++i) jl_svecset(result, i, items[i]);
  return result;
}

Object Roots::vector(std::span<const Object> items) {
  const Object result = keep(jl_alloc_vec_any(items.size()));
  for (size_t i = 0; i < items.size(); ++i) jl_array_ptr_set(result, i, items[i]);
  return result;
}

Object Roots::construct(Object immutable_type, std::span<const Object> fields) {
  if (is_wide(immutable_type)) {
    const std::array<int64_t, 2> halves = {jl_unbox_int64(raw(fields[0])), jl_unbox_int64(raw(fields[1]))};
    return from_bytes(immutable_type, halves.data());
  }
  while (!fields.empty() && !fields.back()) fields = fields.first(fields.size() - 1);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!fields[i] || !jl_isa(raw(fields[i]), jl_field_type(datatype(immutable_type), i))) {
      throw std::invalid_argument("cannot rebuild a " + text_of(call(callbacks().show, {immutable_type})) +
                                  ": a field of a result cannot be declared as an OnDevice");
    }
  }
  auto** values = reinterpret_cast<jl_value_t**>(const_cast<Object*>(fields.data()));
  return keep(jl_new_structv(datatype(immutable_type), values, static_cast<uint32_t>(fields.size())));
}

Object Roots::field(Object value, size_t index) {
  if (is_wide(type_of(value))) return integer(reinterpret_cast<const int64_t*>(value)[index]);
  return keep(jl_get_nth_field(raw(value), index));
}

Object Roots::element(Object array_or_memory, size_t index) {
  const jl_genericmemoryref_t ref = jl_memoryrefindex(first_ref(array_or_memory), index);
  return jl_memoryref_isassigned(ref, 0) == jl_true ? keep(jl_memoryrefget(ref, 0)) : nullptr;
}

Object Roots::unwrap(Object value) {
  if (!is_wrapper_type(type_of(value))) return value;
  const Object contents = field(value, 0);
  const bool is_sealed = jl_svec_len(contents) == 2 && handle(jl_svecref(contents, 1)) == callbacks().seal;
  return is_sealed ? handle(jl_svecref(contents, 0)) : call(callbacks().unwrap, {value});
}

Elements elements_of(Object array_or_memory) {
  const jl_genericmemoryref_t ref = first_ref(array_or_memory);
  size_t length = ref.mem->length;
  if (jl_is_array(raw(array_or_memory))) {
    const auto* array = reinterpret_cast<jl_array_t*>(array_or_memory);
    length = 1;
    for (size_t d = 0; d < jl_array_ndims(array); ++d) length *= array->dimsize[d];
  }
  const jl_datatype_layout_t* layout = datatype(type_of(handle(ref.mem)))->layout;
  if (!layout->flags.arrayelem_isunion && layout->size != 0) {
    return {static_cast<char*>(ref.ptr_or_offset), static_cast<int64_t>(length), length * layout->size};
  }
  return {reinterpret_cast<char*>(ref.mem) + reinterpret_cast<size_t>(ref.ptr_or_offset), static_cast<int64_t>(length),
          0};
}

std::span<const int64_t> size_of(Object array) {
  const auto* raw_array = reinterpret_cast<jl_array_t*>(array);
  return {reinterpret_cast<const int64_t*>(raw_array->dimsize), jl_array_ndims(raw_array)};
}

bool is_wrapper_type(Object type) {
  const Object family = handle(datatype(type)->name->wrapper);
  return family == callbacks().device_array || family == callbacks().device_value;
}

std::string text_of(Object string_or_symbol) {
  jl_value_t* value = raw(string_or_symbol);
  if (jl_is_symbol(value)) return jl_symbol_name(reinterpret_cast<jl_sym_t*>(value));
  return {jl_string_data(value), jl_string_len(value)};
}

CollectorFree::CollectorFree() : thread_(jl_current_task->ptls), before_(jl_gc_safe_enter(thread_)) {}

CollectorFree::~CollectorFree() { jl_gc_safe_leave(thread_, before_); }

}  // namespace offload::julia
