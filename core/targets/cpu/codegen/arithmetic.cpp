#include "core/targets/cpu/codegen/arithmetic.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;
using enum Element;

bool is_narrow(Element element) { return element == kF16 || element == kBF16; }

Value like(const Value& x, int64_t bits) { return constant(x.element, canonical_bits(x.element, bits), x.lanes); }

// Logic on constants, so that the writer sees which loops and stores a shortcut leaves out.
std::optional<Value> decide(Function function, const std::vector<Value>& in) {
  for (size_t i = 0; i < (function == kSelect ? 1 : in.size()); ++i) {
    const std::optional<bool> flag = known_flag(in[i]);
    if (flag && function == kSelect) return in[*flag ? 1 : 2];
    if (flag && function == kNot) return constant(kI1, *flag ? 0 : 1);
    if (flag && (function == kAnd || function == kOr)) return in[*flag == (function == kOr) ? i : 1 - i];
  }
  if (function == kSelect && in[1].name == in[2].name && in[1].lanes == in[2].lanes) return in[1];
  return std::nullopt;
}

}  // namespace

Value Arithmetic::binary(std::string_view instruction, const Value& x, const Value& y) {
  return {out_.assign("{} {}, {}", instruction, x, y.name), x.element, x.lanes};
}

Value Arithmetic::compare(std::string_view instruction, const Value& x, const Value& y) {
  return {binary(instruction, x, y).name, kI1, x.lanes};
}

Value Arithmetic::cast(std::string_view instruction, const Value& x, Element to) {
  return {out_.assign("{} {} to {}", instruction, x, type_name(to, x.lanes)), to, x.lanes};
}

Value Arithmetic::call(std::string_view function, const std::vector<Value>& in) {
  return {out_.assign("call {} {}({})", in[0].type(), function, fmt::join(in, ", ")), in[0].element, in[0].lanes};
}

Value Arithmetic::apply(Function function, std::vector<Value> in) {
  const int lanes = std::ranges::max(in, {}, &Value::lanes).lanes;
  if (const std::optional<Value> known = decide(function, in))
    return known_flag(*known) ? *known : splat(*known, lanes);
  // LLVM takes one condition for all the lanes.
  for (Value& x : std::span(in).subspan(function == kSelect ? 1 : 0)) x = splat(x, lanes);
  const Element element = in.back().element;
  if (function == kSelect) return {out_.assign("select {}", fmt::join(in, ", ")), element, lanes};
  if (!is_float(element)) return on_integers(function, in);
  if (!is_narrow(element)) return on_floats(function, in);
  if (function == kMulAdd) return apply(kAdd, {apply(kMul, {in[0], in[1]}), in[2]});
  if (function == kNeg) return binary("xor", in[0], like(in[0], 0x8000));
  if (function == kAbs) return binary("and", in[0], like(in[0], 0x7fff));
  for (Value& x : in) x = widen(x);
  const Value result = on_floats(function, in);
  return result.element == kI1 ? result : narrow(result, element);
}

Value Arithmetic::on_floats(Function function, const std::vector<Value>& in) {
  const Value& x = in.front();
  const Value& y = in.back();
  // clang-format off
  switch (function) {
    case kAdd: case kFastAdd: return binary("fadd", x, y);
    case kSub: return binary("fsub", x, y);
    case kMul: return binary("fmul", x, y);
    case kDiv: return binary("fdiv", x, y);
    case kRem: return binary("frem", x, y);
    case kNeg: return {out_.assign("fneg {}", x), x.element, x.lanes};
    case kEq: return compare("fcmp oeq", x, y);
    case kLt: return compare("fcmp olt", x, y);
    case kLe: return compare("fcmp ole", x, y);
    case kMax: return call("@llvm.maximum", in);
    case kMin: return call("@llvm.minimum", in);
    case kAbs: return call("@llvm.fabs", in);
    case kFloor: return call("@llvm.floor", in);
    case kCeil: return call("@llvm.ceil", in);
    case kRound: return call("@llvm.roundeven", in);
    case kSqrt: return call("@llvm.sqrt", in);
    case kMulAdd: return call("@llvm.fmuladd", in);
    case kFma: return call("@llvm.fma", in);
    default: return library_(function, in);
  }
  // clang-format on
}

Value Arithmetic::on_integers(Function function, const std::vector<Value>& in) {
  const Value& x = in.front();
  const Value& y = in.back();
  const auto shift = [&](std::string_view instruction) {
    return apply(kSelect, {compare("icmp ult", y, like(y, width(y.element))), binary(instruction, x, y), like(x, 0)});
  };
  // clang-format off
  switch (function) {
    case kAdd: return binary("add", x, y);
    case kSub: return binary("sub", x, y);
    case kMul: return binary("mul", x, y);
    case kDiv: case kRem: case kUdiv: case kUrem: return divide(function, x, y);
    case kNeg: return binary("sub", like(x, 0), x);
    case kMax: return call("@llvm.smax", in);
    case kMin: return call("@llvm.smin", in);
    case kUmax: return call("@llvm.umax", in);
    case kUmin: return call("@llvm.umin", in);
    case kShl: return shift("shl");
    case kLshr: return shift("lshr");
    case kAshr: return binary("ashr", x, apply(kUmin, {y, like(y, width(y.element) - 1)}));
    case kPopcount: return call("@llvm.ctpop", in);
    case kClz: return call("@llvm.ctlz", {x, constant(kI1, 0)});
    case kAnd: return binary("and", x, y);
    case kOr: return binary("or", x, y);
    case kXor: return binary("xor", x, y);
    case kNot: return binary("xor", x, like(x, -1));
    case kEq: return compare("icmp eq", x, y);
    case kLt: return compare("icmp slt", x, y);
    case kLe: return compare("icmp sle", x, y);
    case kUlt: return compare("icmp ult", x, y);
    case kUle: return compare("icmp ule", x, y);
    default: throw Error(fmt::format("{} does not take integers", name(function)));
  }
  // clang-format on
}

// Only floats have a vector instruction for it. Below 2^52, no quotient is near enough an integer to round to it.
Value Arithmetic::divide(Function function, const Value& x, const Value& y) {
  // LLVM has shifts and multiplications for these.
  const std::optional<int64_t> divisor = known_integer(y);
  const bool is_easy = divisor && (x.element != kI64 || std::has_single_bit(static_cast<uint64_t>(*divisor)));
  if (x.lanes == 1 || is_easy) return divide_each(function, x, y);
  const bool is_unsigned = function == kUdiv || function == kUrem;
  const auto as_floats = [&] {
    const Value ratio = apply(kDiv, {convert(x, kF64, is_unsigned), convert(y, kF64, is_unsigned)});
    const Value quotient = convert(convert(ratio, kI64, false), x.element, false);
    return function == kDiv || function == kUdiv ? quotient : apply(kSub, {x, apply(kMul, {quotient, y})});
  };
  if (x.element != kI64) return as_floats();
  const Value shift = like(x, is_unsigned ? 0 : int64_t{1} << 51);
  const Value bits = apply(kOr, {apply(kAdd, {x, shift}), apply(kAdd, {y, shift})});
  const Routine::Variable result = out_.variable(x);
  out_.branch(
      any(apply(kUle, {like(x, int64_t{1} << 52), bits})), [&] { out_.set(result, divide_each(function, x, y)); },
      [&] { out_.set(result, as_floats()); }, Routine::Odds::kUnlikely);
  return out_.get(result);
}

// The processor traps on a divisor of zero, and on the least integer over -1.
Value Arithmetic::divide_each(Function function, const Value& x, const Value& y) {
  if (function == kUdiv || function == kUrem) return binary(name(function), x, apply(kUmax, {y, like(y, 1)}));
  const Value is_risky = apply(kUle, {apply(kAdd, {y, like(y, 1)}), like(y, 1)});
  const Value divisor = apply(kSelect, {is_risky, like(y, 1), y});
  if (function == kRem) return binary("srem", x, divisor);
  return binary("sdiv", apply(kSelect, {is_risky, apply(kNeg, {x}), x}), divisor);
}

Value Arithmetic::widen(const Value& x) {
  if (x.element == kBF16) return bitcast(apply(kShl, {cast("zext", x, kI32), constant(kI32, 16)}), kF32);
  const std::string half = x.lanes == 1 ? "half" : fmt::format("<{} x half>", x.lanes);
  const std::string bits = out_.assign("bitcast {} to {}", x, half);
  return {out_.assign("fpext {} {} to {}", half, bits, type_name(kF32, x.lanes)), kF32, x.lanes};
}

Value Arithmetic::narrow(Value x, Element to) {
  if (x.element == kF64) {
    // By way of the f32 beside it whose last bit is odd, which makes two roundings as good as one.
    const Value nearest = cast("fptrunc", x, kF32);
    const Value wide = apply(kAbs, {cast("fpext", nearest, kF64)});
    const Value magnitude = apply(kAbs, {x});
    const Value truncated = apply(kSub, {bitcast(nearest, kI32), cast("zext", apply(kLt, {magnitude, wide}), kI32)});
    x = bitcast(apply(kOr, {truncated, cast("zext", compare("fcmp one", magnitude, wide), kI32)}), kF32);
  }
  if (to == kF16) {
    const std::string half = x.lanes == 1 ? "half" : fmt::format("<{} x half>", x.lanes);
    const std::string rounded = out_.assign("fptrunc {} to {}", x, half);
    return {out_.assign("bitcast {} {} to {}", half, rounded, type_name(to, x.lanes)), to, x.lanes};
  }
  const Value bits = bitcast(x, kI32);
  const Value odd = apply(kAnd, {apply(kLshr, {bits, like(bits, 16)}), like(bits, 1)});
  const Value nearest = apply(kAdd, {bits, apply(kAdd, {odd, like(bits, 0x7fff)})});
  const Value kept = apply(kSelect, {apply(kEq, {x, x}), nearest, apply(kOr, {bits, like(bits, 0x400000)})});
  return cast("trunc", apply(kLshr, {kept, like(bits, 16)}), to);
}

Value Arithmetic::convert(const Value& x, Element to, bool is_unsigned) {
  if (x.element == to) return x;
  if (is_narrow(x.element)) return convert(widen(x), to, is_unsigned);
  if (is_narrow(to)) return narrow(is_float(x.element) ? x : convert(x, kF64, is_unsigned), to);
  const bool is_natural = is_unsigned || x.element == kI1;
  const bool grows = width(to) > width(x.element);
  if (!is_float(x.element)) {
    if (is_float(to)) return cast(is_natural ? "uitofp" : "sitofp", x, to);
    return cast(!grows ? "trunc" : is_natural ? "zext" : "sext", x, to);
  }
  if (is_float(to)) return cast(grows ? "fpext" : "fptrunc", x, to);
  return {out_.assign("freeze {}", cast(is_unsigned || to == kI1 ? "fptoui" : "fptosi", x, to)), to, x.lanes};
}

Value Arithmetic::bitcast(const Value& x, Element to) { return cast("bitcast", x, to); }

Value Arithmetic::splat(const Value& x, int lanes) {
  if (x.lanes == lanes) return x;
  if (!x.name.starts_with('%')) return {fmt::format("splat ({})", x), x.element, lanes};
  const std::string type = type_name(x.element, lanes);
  const std::string first = out_.assign("insertelement {} poison, {}, i64 0", type, x);
  return {out_.assign("shufflevector {0} {1}, {0} poison, <{2} x i32> zeroinitializer", type, first, lanes), x.element,
          lanes};
}

Value Arithmetic::steps(Element element, int64_t stride, int lanes) {
  std::vector<Value> each;
  for (uint64_t i = 0; std::cmp_less(i, lanes); ++i) {
    each.push_back(constant(element, static_cast<int64_t>(i * static_cast<uint64_t>(stride))));
  }
  return {fmt::format("<{}>", fmt::join(each, ", ")), element, lanes};
}

Value Arithmetic::lane(const Value& x, const Value& number) {
  return x.lanes == 1 ? x : Value{out_.assign("extractelement {}, {}", x, number), x.element};
}

Value Arithmetic::shuffle(const Value& x, std::span<const int> from) {
  if (from.size() == 1) return lane(x, integer(from[0]));
  std::vector<Value> each;
  for (const int source : from) each.push_back(constant(kI32, source < 0 ? x.lanes : source));
  return {out_.assign("shufflevector {}, {} zeroinitializer, <{} x i32> <{}>", x, x.type(), from.size(),
                      fmt::join(each, ", ")),
          x.element, static_cast<int>(from.size())};
}

Value Arithmetic::fold(Function function, Value x) {
  std::vector<int> numbers(static_cast<size_t>(x.lanes));
  std::iota(numbers.begin(), numbers.end(), 0);
  for (size_t half = numbers.size() / 2; half > 0; half /= 2) {
    x = apply(function,
              {shuffle(x, std::span(numbers).first(half)), shuffle(x, std::span(numbers).subspan(half, half))});
  }
  return x;
}

Value Arithmetic::count(const Value& flags) {
  const std::string bits = out_.assign("bitcast {} to i{}", flags, flags.lanes);
  const std::string ones = out_.assign("call i{0} @llvm.ctpop(i{0} {1})", flags.lanes, bits);
  return {flags.lanes == width(kI64) ? ones : out_.assign("zext i{} {} to i64", flags.lanes, ones)};
}

Value Arithmetic::any(const Value& flags) {
  return flags.lanes == 1 ? flags : Value{out_.assign("call i1 @llvm.vector.reduce.or({})", flags), kI1};
}

}  // namespace offload::cpu
