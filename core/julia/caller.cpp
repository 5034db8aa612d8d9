#include "core/julia/caller.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/julia/exports.h"

namespace offload::julia {
namespace {

using signature::Input;
using Source = Input::Source;

// In the order of Mismatch::Kind.
constexpr std::array kKinds = {"arity", "defined", "type", "value", "size", "length", "alias", "overlap", "placement"};

// Whether `unwrapped_type` of the one is the other, found without making any type.
bool is_seen_as(Object type, Object expected) {
  if (type == expected) return true;
  if (!jl_is_datatype(raw(type)) || !jl_is_datatype(raw(expected))) return jl_egal(raw(type), raw(expected)) != 0;
  const size_t count = jl_nparams(type);
  if (is_wrapper_type(type)) return is_seen_as(handle(jl_tparam(type, count - 1)), expected);
  if (datatype(type)->name != datatype(expected)->name || jl_nparams(expected) != count) return false;
  for (size_t i = 0; i < count; ++i) {
    if (!is_seen_as(handle(jl_tparam(type, i)), handle(jl_tparam(expected, i)))) return false;
  }
  return true;
}

}  // namespace

std::vector<Bound> Caller::bind() {
  const auto expected = std::ranges::count(inputs_, Source::kArgument, &Input::source);
  if (expected != std::ssize(call_)) {
    throw Mismatch{Mismatch::Kind::kArity, std::nullopt,
                   fmt::format("takes {} arguments, not {}", expected - 2, call_.size() - 2)};
  }
  return signature::bind(inputs_, *this);
}

Bound Caller::fetch(size_t i, const Bound& parent) { return unwrapped(find(inputs_[i], parent.object), parent); }

Bound Caller::unwrapped(Object object, const Bound& parent) {
  return object && is_wrapper_type(type_of(object)) ? Bound{roots_.unwrap(object), true, true}
                                                    : Bound{object, parent.is_resident};
}

Object Caller::find(const Input& input, Object parent) {
  if (input.source == Source::kField) return roots_.field(parent, input.index);
  if (input.source == Source::kElement) return roots_.element(parent, input.index);
  if (input.source == Source::kArgument) return call_[input.index];
  if (input.source == Source::kConstant) return input.root;
  if (input.source == Source::kCall) return roots_.call(input.root, {});
  if (input.source == Source::kPacked) return roots_.call(input.root, {parent});
  const Object found = roots_.call(callbacks().global_value, {input.root, input.name});
  return jl_svec_len(found) > 0 ? handle(jl_svecref(found, 0)) : nullptr;
}

std::vector<Elements> Caller::packed_from(Object packed) {
  std::vector<Elements> all;
  for (const Object object : items(roots_.call(callbacks().packed_objects, {packed}))) {
    all.push_back({reinterpret_cast<char*>(object), 1, 1});
    if (jl_is_array(raw(object)) && elements_of(object).bytes > 0) all.push_back(elements_of(object));
  }
  return all;
}

// An Array's own type tells that of its storage.
Caller::Outcome Caller::compare_type(size_t i, Object object) {
  const Object expected = inputs_[i].expected;
  if (inputs_[i].source == Source::kStorage || is_seen_as(type_of(object), expected)) return std::nullopt;
  return {{"a " + show(roots_.call(callbacks().unwrapped_type, {type_of(object)})), "a " + show(expected)}};
}

Caller::Outcome Caller::compare_value(size_t i, Object object) {
  const Object expected = inputs_[i].expected;
  if (jl_egal(raw(object), raw(expected))) return std::nullopt;
  // One of another type may hold stand-ins, which must not be printed.
  const bool is_shown = type_of(object) == type_of(expected) || jl_isbits(raw(type_of(object)));
  return {{is_shown ? show(object) : "a " + show(type_of(object)), show(expected)}};
}

std::string Caller::show(Object value) { return text_of(roots_.call(callbacks().show, {value})); }

Object path_of(Roots& roots, const signature::Signature& signature, size_t input) {
  const Input& own = signature.inputs[input];
  const Input& root = signature.inputs[root_of(signature, input)];
  const bool is_positional = root.source == Source::kArgument && root.index >= 2;
  return roots.call(callbacks().input_path,
                    {is_positional ? roots.integer(static_cast<int64_t>(root.index) - 1) : nothing(),
                     roots.string(root.path), roots.string(own.path.substr(root.path.size())),
                     own.source == Source::kField && own.name ? own.name : nothing()});
}

Object exception_for(Roots& roots, const signature::Signature& signature, const Mismatch& mismatch) {
  return roots.call(callbacks().mismatch, {handle(jl_symbol(kKinds.at(static_cast<size_t>(mismatch.kind)))),
                                           mismatch.input ? path_of(roots, signature, *mismatch.input) : nothing(),
                                           roots.string(mismatch.complaint), roots.integer(std::ssize(mismatch.size))});
}

}  // namespace offload::julia
