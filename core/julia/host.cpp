#include "core/julia/host.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/julia/decode.h"

namespace offload::julia {
namespace {

using eval::Category;

static_assert(std::endian::native == std::endian::little, "a scalar's bits are copied as the low bytes of an int64_t");

Object item(Object list, size_t index) { return handle(jl_svecref(list, index)); }
Object unless_nothing(Object value) { return raw(value) == jl_nothing ? nullptr : value; }

eval::Known find_known() {
  const auto get = [](const char* name) { return named_field(callbacks().all, name); };
  const auto in_rules = [&](const char* name) {
    return handle(jl_get_global(datatype(type_of(get("rule")))->name->module, jl_symbol(name)));
  };
  return {handle(jl_nothing),
          handle(jl_true),
          handle(jl_false),
          handle(jl_bool_type),
          handle(jl_int64_type),
          handle(jl_uint64_type),
          handle(jl_any_type),
          handle(jl_symbol_type),
          handle(jl_module_type),
          handle(jl_task_type),
          get("argument_error"),
          get("bounds_error"),
          get("divide_error"),
          get("error_exception"),
          get("field_error"),
          get("method_error"),
          get("type_error"),
          get("undef_ref_error"),
          get("undef_var_error"),
          get("gave_up"),
          get("raised"),
          get("shown_state"),
          get("as_of"),
          in_rules("IdentityTable"),
          get("rule"),
          in_rules("derivative_rule"),
          in_rules("derivative_owner"),
          get("takes_shortcuts"),
          get("special_answer"),
          get("flag_type"),
          in_rules("repeat_iterations"),
          in_rules("NextIteration"),
          in_rules("wide_intrinsic"),
          in_rules("rehash!"),
          get("enter"),
          in_rules("Rules"),
          in_rules("OUTGROWN"),
          get("pack")};
}

// Each transfer makes a Host, and should not wait for all those lookups.
const eval::Known& known_objects() {
  static const eval::Known known = find_known();
  return known;
}

std::optional<ir::Element> scalar_element(jl_datatype_t* type) {
  if (type == jl_bool_type) return ir::Element::kI1;
  if (type == jl_float16_type) return ir::Element::kF16;
  if (type == jl_bfloat16_type) return ir::Element::kBF16;
  if (type == jl_float32_type) return ir::Element::kF32;
  if (type == jl_float64_type) return ir::Element::kF64;
  const uint32_t size = jl_datatype_size(type);
  // Arithmetic on another kind of float must not be mistaken for that of an integer.
  if (size > 8 || !std::has_single_bit(size) || jl_subtype(raw(handle(type)), raw(handle(jl_floatingpoint_type))) != 0)
    return std::nullopt;
  return ir::integer_of_width(static_cast<int>(size) * 8);
}

Objects union_members(Object type) {
  if (!jl_is_uniontype(raw(type))) return {type};
  const auto* both = reinterpret_cast<jl_uniontype_t*>(type);
  Objects members = union_members(handle(both->a));
  std::ranges::copy(union_members(handle(both->b)), std::back_inserter(members));
  return members;
}

std::vector<eval::Field> fields_of(jl_datatype_t* type, Object structural) {
  std::vector<eval::Field> fields(jl_svec_len(jl_get_fieldtypes(type)));
  for (size_t i = 0; i < fields.size(); ++i) {
    eval::Field& field = fields[i];
    if (jl_is_namedtuple_type(type)) {
      field.name = handle(jl_get_nth_field(jl_tparam0(type), i));
    } else if (!jl_is_tuple_type(type)) {
      field.name = handle(jl_svecref(jl_field_names(type), i));
    }
    field.type = handle(jl_field_type(type, i));
    field.offset = type->isbitstype ? jl_field_offset(type, static_cast<int>(i)) : 0;
    field.is_const = jl_field_isconst(type, static_cast<int>(i)) != 0;
    for (size_t k = 0; k < jl_svec_len(structural); ++k) field.is_structure |= item(structural, k) == field.name;
  }
  return fields;
}

}  // namespace

Host::Host(Roots& roots, Object assumptions) : roots_(roots), assumptions_(assumptions), known_(known_objects()) {}

size_t Host::KeyHash::operator()(const Key& key) const {
  size_t hash = 0;
  for (const auto& [object, is_value] : key)
    hash = std::rotl(hash, 17) * 0x9e3779b97f4a7c15 + reinterpret_cast<size_t>(object) + is_value;
  return hash;
}

const eval::TypeInfo& Host::info(Object concrete_type) {
  if (const auto found = types_.find(concrete_type); found != types_.end()) return found->second;
  jl_datatype_t* type = datatype(roots_.keep(concrete_type));
  const Object description = roots_.call(callbacks().describe_type, {concrete_type});
  eval::TypeInfo info;
  info.fields = fields_of(type, item(description, 2));
  info.instance = jl_is_genericmemory_type(type) ? nullptr : handle(type->instance);
  info.is_bits = type->isbitstype;
  info.size = info.is_bits ? jl_unbox_int64(raw(item(description, 1))) : 0;
  info.is_tuple = jl_is_tuple_type(type) || jl_is_namedtuple_type(type);
  info.is_array = jl_is_array_type(type) != 0;
  info.is_abstract_array = is_subtype(concrete_type, handle(jl_abstractarray_type));
  info.is_kind = jl_is_kind(raw(concrete_type)) != 0;
  info.is_builtin = type->super == jl_builtin_type;
  if (raw(item(description, 0)) == jl_true || info.is_builtin) {
    info.category = Category::kOpaque;
  } else if (jl_is_genericmemory_type(type)) {
    info.category = Category::kMemory;
    info.eltype = handle(jl_tparam1(type));
    info.ref_type = item(description, 3);
    info.members = union_members(info.eltype);
    const auto is_plain = [&](Object member) { return is_concrete(member) && this->info(member).is_bits; };
    if (!std::ranges::all_of(info.members, is_plain)) info.members.clear();
  } else if (jl_is_genericmemoryref_type(type)) {
    info.category = Category::kMemoryRef;
  } else if (!jl_is_primitivetype(type)) {
    info.category = jl_is_mutable(type) ? Category::kMutable : Category::kStruct;
  } else if (const auto element = scalar_element(type)) {
    info.category = Category::kScalar;
    info.element = *element;
  } else if (jl_datatype_size(type) == 16) {
    info.category = Category::kWide;
    info.fields = {{nullptr, known_.int_type, 0}, {nullptr, known_.int_type, 8}};
  }
  // Plain data must be made of scalars that the IR has.
  info.is_bits &= info.category != Category::kOpaque;
  for (const eval::Field& field : info.fields) info.is_bits = info.is_bits && this->info(field.type).is_bits;
  return types_[concrete_type] = std::move(info);
}

Object Host::tuple_type(std::span<const Object> types) {
  auto** parameters = reinterpret_cast<jl_value_t**>(const_cast<Object*>(types.data()));
  return roots_.keep(jl_apply_tuple_type_v(parameters, types.size()));
}

int64_t Host::unbox(Object scalar) {
  const Object type = type_of(scalar);
  if (type == known_.int_type) return jl_unbox_int64(raw(scalar));
  int64_t bits = 0;
  std::memcpy(&bits, scalar, std::min<size_t>(jl_datatype_size(type), sizeof bits));
  return canonical_bits(info(type).element, bits);
}

eval::Storage Host::storage(Object array_or_memory) {
  const Elements elements = elements_of(array_or_memory);
  return {elements.data, elements.length};
}

std::string Host::show(Object value) {
  return text_of(jl_is_symbol(raw(value)) || jl_is_string(raw(value)) ? value : roots_.call(callbacks().show, {value}));
}

Object Host::unwrapped_type(Object input) { return roots_.call(callbacks().unwrapped_type, {type_of(input)}); }

void Host::assume(Object answer, Object function, std::span<const Object> arguments) {
  Objects entry = {answer, function};
  entry.insert(entry.end(), arguments.begin(), arguments.end());
  assumptions_.keep(roots_.list(entry));
}

Object Host::ask(Object function, std::initializer_list<Object> arguments) {
  const Object answer = roots_.call(function, arguments);
  assume(answer, function, arguments);
  return answer;
}

Object Host::call(Object function, std::span<const Object> arguments) {
  const bool is_generic = !info(type_of(function)).is_builtin;
  Key key;
  if (is_generic) {
    key.push_back({function, true});
    for (const Object argument : arguments) key.push_back({argument, true});
    if (const auto found = answers_.find(key); found != answers_.end()) return found->second;
  }
  try {
    const Object answer = roots_.call(function, arguments);
    if (is_generic) assume(answers_[key] = answer, function, arguments);
    return answer;
  } catch (const Thrown& thrown) {
    const Object type = type_of(thrown.exception);
    if (type == type_of(handle(jl_interrupt_exception)) || type == type_of(handle(jl_memory_exception))) throw;
    if (is_generic) assume(type, function, arguments);
    throw eval::HostException{thrown.exception};
  }
}

eval::Binding Host::binding(Object module, Object name) {
  const Object constant = ask(callbacks().binding, {module, name});
  const bool is_const = jl_svec_len(constant) > 0;
  const Object found = is_const ? constant : roots_.call(callbacks().global_value, {module, name});
  return {jl_svec_len(found) > 0 ? item(found, 0) : nullptr, is_const};
}

// See `lookup` in src/reflection.jl for the items of a match.
const eval::Target* Host::make_target(Object match) {
  if (!unless_nothing(match)) return nullptr;
  eval::Target target{item(match, 0), item(match, 1), {}, raw(item(match, 3)) == jl_true, {}, nullptr, item(match, 5)};
  for (size_t i = 0; i < jl_svec_len(item(match, 2)); ++i) {
    const Object parameter = item(item(match, 2), i);
    target.static_parameters.push_back(jl_is_typevar(raw(parameter)) ? nullptr : parameter);
  }
  if (const Object name = unless_nothing(item(match, 4))) target.primitive = text_of(name);
  target.rule = make_target(item(match, 6));
  target.is_narrow = raw(item(match, 7)) == jl_true;
  return &targets_.emplace_back(std::move(target));
}

// A type with a `where`, such as `Pairs{Symbol}`, is a new object each time it is made.
Object Host::intern(Object type) {
  Objects& alike = interned_[jl_object_id(raw(type))];
  const auto found = std::ranges::find_if(alike, [&](Object other) { return is_identical(type, other); });
  return found == alike.end() ? alike.emplace_back(type) : *found;
}

const eval::Target* Host::resolve(std::span<const eval::DispatchKey> call, Object declared) {
  Key key(call.begin(), call.end());
  for (auto& [object, is_value] : key) {
    if (is_value && !jl_is_datatype(raw(object))) object = intern(object);
  }
  if (declared) key.push_back({declared, false});
  if (const auto found = resolved_.find(key); found != resolved_.end()) return found->second;
  Objects types;
  for (const auto& [object, is_value] : std::span(key).first(call.size())) {
    const bool is_exact = is_value && !jl_has_free_typevars(raw(object));
    types.push_back(is_exact   ? roots_.keep(jl_apply_type1(raw(handle(jl_type_type)), raw(object)))
                    : is_value ? type_of(object)
                               : object);
  }
  const Object signature = tuple_type(types);
  const Object match = ask(callbacks().lookup, {signature, declared ? declared : known_.nothing});
  return resolved_[key] = make_target(match);
}

const eval::Code& Host::code(const eval::Target& target) {
  const bool is_generated = reinterpret_cast<jl_method_t*>(target.method)->generator != nullptr;
  const void* key = is_generated ? static_cast<const void*>(&target) : target.method;
  if (const auto found = codes_.find(key); found != codes_.end()) return found->second;
  Object source = nullptr;
  try {
    source = roots_.call(callbacks().lowered, {target.method, target.signature});
  } catch (const Thrown& thrown) {
    throw eval::HostException{thrown.exception};
  }
  if (is_generated) ask(callbacks().edge_methods, {source});
  return codes_[key] = decode(roots_, target.method, source);
}

}  // namespace offload::julia
