// The evaluator's view of the Julia that this library is loaded into.
#pragma once

#include <deque>
#include <unordered_map>

#include "core/eval/values/host.h"
#include "core/julia/api.h"

namespace offload::julia {

class Host final : public eval::Host {
 public:
  // Each question whose answer may differ in a later world is added to the Vector{Any} `assumptions`, as a
  // SimpleVector of the answer, the function and its arguments.
  Host(Roots& roots, Object assumptions);

  const eval::Known& known() const override { return known_; }
  uint64_t world() const override { return world_; }
  void poll() override { roots_.call(callbacks().poll, {}); }

  Object type_of(Object value) override { return julia::type_of(value); }
  const eval::TypeInfo& info(Object concrete_type) override;
  bool is_concrete(Object type) override { return jl_is_concrete_type(raw(type)) != 0; }
  Object tuple_type(std::span<const Object> types) override;
  bool is_subtype(Object type, Object of) override { return type == of || jl_subtype(raw(type), raw(of)) != 0; }
  bool is_instance(Object value, Object of) override { return jl_isa(raw(value), raw(of)) != 0; }
  bool is_identical(Object a, Object b) override { return jl_egal(raw(a), raw(b)) != 0; }

  Object box(Object scalar_type, int64_t bits) override { return roots_.from_bytes(scalar_type, &bits); }
  int64_t unbox(Object scalar) override;
  Object construct(Object immutable_type, std::span<const Object> fields) override {
    return roots_.construct(immutable_type, fields);
  }
  Object field(Object value, size_t index) override { return roots_.field(value, index); }
  eval::Storage storage(Object array_or_memory) override;
  Object element(Object array_or_memory, int64_t index) override {
    return roots_.element(array_or_memory, static_cast<size_t>(index));
  }
  Object symbol(std::string_view name) override { return handle(jl_symbol_n(name.data(), name.size())); }
  Object string(std::string_view text) override { return roots_.string(text); }
  std::string builtin_name(Object builtin) override {
    return text_of(roots_.call(callbacks().builtin_name, {builtin}));
  }
  std::string show(Object value) override;

  Object unwrap(Object input) override { return roots_.unwrap(input); }
  Object unwrapped_type(Object input) override;

  Object call(Object function, std::span<const Object> arguments) override;
  Object call_once(Object function, Object argument) override { return roots_.call(function, {argument}); }
  eval::Binding binding(Object module, Object name) override;
  const eval::Target* resolve(std::span<const eval::DispatchKey> call, Object declared) override;
  const eval::Code& code(const eval::Target& target) override;

 private:
  using Key = std::vector<eval::DispatchKey>;
  struct KeyHash {
    size_t operator()(const Key& key) const;
  };

  void assume(Object answer, Object function, std::span<const Object> arguments);
  Object ask(Object function, std::initializer_list<Object> arguments);
  const eval::Target* make_target(Object match);
  Object intern(Object type);

  Roots& roots_;
  Roots assumptions_;
  uint64_t world_ = jl_get_world_counter();
  const eval::Known& known_;
  std::unordered_map<Object, eval::TypeInfo> types_;
  std::unordered_map<Key, const eval::Target*, KeyHash> resolved_;
  std::unordered_map<uintptr_t, Objects> interned_;  // by `objectid`
  std::deque<eval::Target> targets_;
  std::unordered_map<const void*, eval::Code> codes_;  // by method, or by target if it is generated
  std::unordered_map<Key, Object, KeyHash> answers_;
};

}  // namespace offload::julia
