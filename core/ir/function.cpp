#include "core/ir/function.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace offload::ir {
namespace {

using enum Function;
using enum Domain;

constexpr auto kTable = std::to_array<FunctionInfo>({
    {kAdd, "add", 2, kNumber, "add"},
    {kSub, "sub", 2, kNumber, "subtract"},
    {kMul, "mul", 2, kNumber, "multiply"},
    {kDiv, "div", 2, kNumber, "divide"},
    {kRem, "rem", 2, kNumber, "remainder"},
    {kMax, "max", 2, kNumber, "maximum"},
    {kMin, "min", 2, kNumber, "minimum"},
    {kNeg, "neg", 1, kNumber, "negate"},
    {kAbs, "abs", 1, kFloat, "abs"},
    {kUdiv, "udiv", 2, kUnsigned, "divide"},
    {kUrem, "urem", 2, kUnsigned, "remainder"},
    {kUmax, "umax", 2, kUnsigned, "maximum"},
    {kUmin, "umin", 2, kUnsigned, "minimum"},
    {kShl, "shl", 2, kInteger, "shift_left"},
    {kAshr, "ashr", 2, kInteger, "shift_right_arithmetic"},
    {kLshr, "lshr", 2, kInteger, "shift_right_logical"},
    {kPopcount, "popcount", 1, kInteger, "popcnt"},
    {kClz, "clz", 1, kInteger, "count_leading_zeros"},
    {kAnd, "and", 2, kBits, "and"},
    {kOr, "or", 2, kBits, "or"},
    {kXor, "xor", 2, kBits, "xor"},
    {kNot, "not", 1, kBits, "not"},
    {kEq, "eq", 2, kAny, "compare", "EQ"},
    {kLt, "lt", 2, kNumber, "compare", "LT"},
    {kLe, "le", 2, kNumber, "compare", "LE"},
    {kUlt, "ult", 2, kUnsigned, "compare", "LT"},
    {kUle, "ule", 2, kUnsigned, "compare", "LE"},
    {kFloor, "floor", 1, kFloat, "floor"},
    {kCeil, "ceil", 1, kFloat, "ceil"},
    {kRound, "round", 1, kFloat, "round_nearest_even"},
    {kSqrt, "sqrt", 1, kFloat, "sqrt"},
    {kExp, "exp", 1, kFloat, "exponential"},
    {kExpm1, "expm1", 1, kFloat, "exponential_minus_one"},
    {kLog, "log", 1, kFloat, "log"},
    {kLog1p, "log1p", 1, kFloat, "log_plus_one"},
    {kSin, "sin", 1, kFloat, "sine"},
    {kCos, "cos", 1, kFloat, "cosine"},
    {kTan, "tan", 1, kFloat, "tan"},
    {kTanh, "tanh", 1, kFloat, "tanh"},
    {kAtan, "atan", 1, kFloat, ""},
    {kAtan2, "atan2", 2, kFloat, "atan2"},
    {kPow, "pow", 2, kFloat, "power"},
    {kMulAdd, "muladd", 3, kFloat, ""},
    {kFma, "fma", 3, kFloat, ""},
    {kScale, "scale", 2, kFloat, ""},
    {kFastAdd, "fast_add", 2, kFloat, ""},
    {kSelect, "select", 3, kAny, "select"},
});

static_assert(std::ranges::all_of(kTable, [](const FunctionInfo& row) {
  return &row == &kTable.at(static_cast<size_t>(row.function));
}));

std::optional<int64_t> float_identity(Function function, Element element) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (function == kAdd) return float_bits(element, -0.0);
  if (function == kMul) return float_bits(element, 1.0);
  if (function == kMax) return float_bits(element, -kInfinity);
  if (function == kMin) return float_bits(element, kInfinity);
  return std::nullopt;
}

}  // namespace

const FunctionInfo& info(Function function) { return kTable.at(static_cast<size_t>(function)); }

std::string_view name(Function function) { return info(function).name; }

std::optional<Function> function_named(std::string_view name) {
  const auto* found = std::ranges::find(kTable, name, &FunctionInfo::name);
  if (found == kTable.end()) return std::nullopt;
  return found->function;
}

bool accepts(Domain domain, Element element) {
  switch (domain) {
    case kAny:
      return true;
    case kNumber:
      return element != Element::kI1;
    case kFloat:
      return is_float(element);
    case kInteger:
    case kUnsigned:
      return !is_float(element) && element != Element::kI1;
    case kBits:
      return !is_float(element);
  }
  return false;
}

bool is_commutative(Function function) { return function == kEq || identity(function, Element::kI64).has_value(); }

std::optional<int64_t> identity(Function function, Element element) {
  if (is_float(element)) return float_identity(function, element);
  const int64_t lowest = canonical_bits(element, int64_t{1} << (width(element) - 1));
  if (function == kAdd || function == kOr || function == kXor || function == kUmax) return 0;
  if (function == kAnd || function == kUmin) return canonical_bits(element, -1);
  if (function == kMul) return 1;
  if (function == kMax) return lowest;
  if (function == kMin) return ~lowest;
  return std::nullopt;
}

std::optional<int64_t> apply_to_integers(Function function, Element element, std::span<const int64_t> operands) {
  const int64_t a = operands.front();
  const int64_t b = operands.back();
  const uint64_t u = zero_extend(element, a);
  const uint64_t v = zero_extend(element, b);
  const auto bits = static_cast<uint64_t>(width(element));
  const auto wrap = [&](auto result) { return std::optional(canonical_bits(element, static_cast<int64_t>(result))); };
  // clang-format off
  switch (function) {
    case kAdd: return wrap(u + v);
    case kSub: return wrap(u - v);
    case kMul: return wrap(u * v);
    case kDiv: return b == 0 ? std::nullopt : b == -1 ? wrap(0 - u) : wrap(a / b);
    case kRem: return b == 0 ? std::nullopt : b == -1 ? wrap(0) : wrap(a % b);
    case kMax: return std::max(a, b);
    case kMin: return std::min(a, b);
    case kNeg: return wrap(0 - u);
    case kUdiv: return v == 0 ? std::nullopt : wrap(u / v);
    case kUrem: return v == 0 ? std::nullopt : wrap(u % v);
    case kUmax: return wrap(std::max(u, v));
    case kUmin: return wrap(std::min(u, v));
    case kShl: return wrap(v < bits ? u << v : 0);
    case kAshr: return a >> std::min(v, bits - 1);
    case kLshr: return wrap(v < bits ? u >> v : 0);
    case kPopcount: return std::popcount(u);
    case kClz: return std::countl_zero(u) - (64 - width(element));
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    case kNot: return wrap(~u);
    case kEq: return a == b;
    case kLt: return a < b;
    case kLe: return a <= b;
    case kUlt: return u < v;
    case kUle: return u <= v;
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace offload::ir
