// The scalar functions that an Elementwise op can apply. Each is one row of the table in function.cpp.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/ir/type.h"

namespace offload::ir {

// Every function is total. Integer division by zero gives an unspecified value, and a shift by the width or more
// shifts everything out. kMax and kMin propagate NaN and put -0.0 below 0.0. kFma rounds once, and kMulAdd once or
// twice. kScale is a product that is zero if either factor is, even when the other is infinite or NaN. kFastAdd is a
// sum whose terms a loop may add in any order; transforms::raise_loops makes a kAdd of it.
// clang-format off
enum class Function : uint8_t {
  kAdd, kSub, kMul, kDiv, kRem, kMax, kMin, kNeg, kAbs,
  kUdiv, kUrem, kUmax, kUmin, kShl, kAshr, kLshr, kPopcount, kClz,
  kAnd, kOr, kXor, kNot,
  kEq, kLt, kLe, kUlt, kUle,
  kFloor, kCeil, kRound, kSqrt, kExp, kExpm1, kLog, kLog1p, kSin, kCos, kTan, kTanh, kAtan, kAtan2, kPow,
  kMulAdd, kFma, kScale, kFastAdd, kSelect,
};
// clang-format on

enum class Domain : uint8_t { kAny, kNumber, kFloat, kInteger, kUnsigned, kBits };

struct FunctionInfo {
  Function function;
  std::string_view name;
  int arity;
  Domain domain;
  std::string_view stablehlo;        // empty where it takes more than one op
  std::string_view comparison = {};  // StableHLO's direction, for a function that gives an i1
};

const FunctionInfo& info(Function function);
std::string_view name(Function function);
std::optional<Function> function_named(std::string_view name);
bool accepts(Domain domain, Element element);
bool is_commutative(Function function);
// Whether it is one of those that libraries compute, each to its own last digit.
inline bool is_elementary(Function function) { return function >= Function::kExp && function <= Function::kPow; }

// The bits of e such that function(e, x) is x for every x, if there is one.
std::optional<int64_t> identity(Function function, Element element);

// The function's value on integer constants, if it is specified.
std::optional<int64_t> apply_to_integers(Function function, Element element, std::span<const int64_t> operands);

}  // namespace offload::ir
