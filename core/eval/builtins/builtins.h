// Julia's builtin functions and intrinsics: all that its compiler, too, has to be told about.
#pragma once

#include <span>
#include <string_view>

#include "core/eval/heap/construction.h"

namespace offload::eval {

struct BuiltinCall {
  Object function = nullptr;
  std::string_view name;
  Arguments arguments;
  CallStyle style;

  const Value& operator[](size_t i) const { return arguments[i]; }
  size_t size() const { return arguments.size(); }
};

struct Builtin {
  static constexpr size_t kAll = SIZE_MAX;

  std::string_view name;
  size_t least = 0;  // arguments
  Value (*run)(Context&, const BuiltinCall&) = nullptr;
  size_t inspected = kAll;  // only this many leading arguments have their Choices split
  bool folds = false;       // with static arguments, Julia itself gives the answer
};

// Each file of builtins has a table.
std::span<const Builtin> core_builtins();
std::span<const Builtin> field_builtins();
std::span<const Builtin> memory_builtins();
std::span<const Builtin> intrinsics();

Value call_builtin(Context& cx, Object function, Values arguments, CallStyle style);

// Where `a === b`. Neither is a Choice.
Condition when_egal(Context& cx, const Value& a, const Value& b);

}  // namespace offload::eval
