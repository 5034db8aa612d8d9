// Julia's intrinsics on run-time scalars. On static ones, Julia itself computes them.
#include <algorithm>
#include <array>

#include "core/eval/builtins/builtins.h"
#include "core/eval/control/call.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/prefix.h"

namespace offload::eval {
namespace {

using ir::Element;
using ir::ValueId;
using enum ir::Function;

// An intrinsic's operands as IR values, with shorthands for building on them.
class Operands {
 public:
  Operands(Context& cx, const BuiltinCall& call) : cx_(cx), b_(cx.builder), call_(call) {}

  ValueId operator[](size_t i) const { return lift(cx_, call_[i]); }
  // To Julia's intrinsics a Bool is 8 bits wide.
  ValueId number(size_t i) const {
    const ValueId id = (*this)[i];
    return element(id) == Element::kI1 ? convert(id, Element::kI8) : id;
  }

  Element element(ValueId id) const { return b_.type(id).element; }
  int bits(ValueId id) const { return width(element(id)); }
  ValueId operator()(ir::Function function, std::same_as<ValueId> auto... in) const {
    if constexpr (sizeof...(in) == 2) {
      if (cx_.prefix && !info(function).comparison.empty()) return compare_integers(cx_, function, in...);
    }
    return b_.apply(function, {in...});
  }
  bool is_in_loop() const { return b_.depth() > 0; }
  bool is_in_simd_loop() const { return cx_.is_simd; }
  ValueId like(ValueId id, int64_t value) const { return b_.constant(element(id), value); }
  ValueId lowest(ValueId id) const { return like(id, int64_t{1} << (bits(id) - 1)); }
  ValueId is_negative(ValueId id) const { return (*this)(kLt, id, like(id, 0)); }
  ValueId no() const { return b_.boolean(false); }
  // Whether two integers are evidently not negative, and have a product that does not wrap.
  bool multiply_safely(ValueId a, ValueId b) const {
    const ir::Range x = b_.facts().range(a);
    const ir::Range y = b_.facts().range(b);
    return x.low >= 0 && y.low >= 0 && (y.high == 0 || x.high <= ir::Range::of(element(a)).high / y.high);
  }
  bool is_from(ir::Function function, ValueId id) const { return b_.graph().defined_by(function, id) != nullptr; }
  // Whether a float is 0.0 or -0.0 whatever the data.
  bool is_zero(ValueId id) const {
    const ir::Graph& graph = b_.graph();
    if (const ir::Op* choice = graph.defined_by(kSelect, id))
      return is_zero(choice->operands[1]) && is_zero(choice->operands[2]);
    const ir::Op* negation = graph.defined_by(kNeg, id);
    return graph.splat(negation ? negation->operands[0] : id) == 0;
  }
  ValueId convert(ValueId id, Element to, bool is_unsigned = false) const {
    return b_.add(ir::Convert{to, is_unsigned}, {id});
  }
  ValueId cast(ValueId id, Element to) const { return b_.add(ir::Bitcast{to}, {id}); }
  ValueId as_integer(ValueId id) const { return cast(id, ir::integer_of_width(bits(id))); }

  Value result(Object type, ValueId id) const {
    const bool narrows = type == cx_.known.bool_type && element(id) != Element::kI1;
    if (narrows) id = (*this)(kEq, (*this)(kAnd, id, like(id, 1)), like(id, 1));
    return scalar(cx_, type, id);
  }
  Value same(ValueId id) const { return result(type_of(cx_, call_[0]), id); }
  Value flag(ValueId id) const { return scalar(cx_, cx_.known.bool_type, id); }
  Value flag(bool truth) const { return boolean(cx_, truth); }
  Value checked(ValueId id, ValueId overflow) const { return tuple_of(cx_, Values{same(id), flag(overflow)}); }

  // For conversions, whose first operand is the type to convert to.
  Element target() const { return element(lift(cx_, zero_of(cx_, call_[0].object()))); }
  Value converted(ValueId id) const { return result(call_[0].object(), note_site(cx_, id)); }

  Value fail(std::string_view message) const {
    return raise_new(cx_, cx_.known.error_exception, {Static{cx_.host.string(message)}});
  }

  bool divides(ValueId fails) const {
    return check(cx_, cx_.conditions.negate(cx_.conditions.of(fails)),
                 [&] { return raise_new(cx_, cx_.known.divide_error, {}); });
  }

 private:
  Context& cx_;
  ir::Builder& b_;
  const BuiltinCall& call_;
};

template <ir::Function F>
Value unary(const Operands& x) {
  return x.same(x(F, F == kNot ? x[0] : x.number(0)));
}

template <ir::Function F>
Value binary(const Operands& x) {
  const bool takes_bools = accepts(info(F).domain, Element::kI1);
  const ValueId id = takes_bools ? x(F, x[0], x[1]) : x(F, x.number(0), x.number(1));
  return info(F).comparison.empty() ? x.same(id) : x.flag(id);
}

// `@fastmath` and `@simd` let a loop add up floats in any order.
template <ir::Function F>
Value fast_sum(const Operands& x) {
  return x.is_in_loop() ? x.same(x(kFastAdd, x[0], F == kSub ? x(kNeg, x[1]) : x[1])) : binary<F>(x);
}

template <ir::Function F>
Value float_sum(const Operands& x) {
  return x.is_in_simd_loop() ? fast_sum<F>(x) : binary<F>(x);
}

// A float times `false` is a zero with that float's sign, and compares as any zero does.
template <ir::Function F>
Value compare_floats(const Operands& x) {
  if (x.is_zero(x[0]) && x.is_zero(x[1])) return x.flag(F != kLt);
  return binary<F>(x);
}

Value not_equal(const Operands& x) { return x.flag(x(kNot, x(kEq, x[0], x[1]))); }

// The count can have any width, and must not wrap on the way to the operand's.
template <ir::Function F>
Value shift(const Operands& x) {
  const ValueId value = x.number(0);
  ValueId count = x.number(1);
  if (x.bits(count) > x.bits(value)) count = x(kUmin, count, x.like(count, x.bits(value)));
  return x.same(x(F, value, x.convert(count, x.element(value), true)));
}

template <ir::Function F>
Value checked_division(const Operands& x) {
  const ValueId a = x.number(0);
  const ValueId b = x.number(1);
  ValueId fails = x(kEq, b, x.like(b, 0));
  if (F == kDiv) fails = x(kOr, fails, x(kAnd, x(kEq, a, x.lowest(a)), x(kEq, b, x.like(b, -1))));
  return x.divides(fails) ? x.same(x(F, a, b)) : Value();
}

Value checked_signed_add(const Operands& x) {
  const ValueId sum = x(kAdd, x[0], x[1]);
  return x.checked(sum, x(kXor, x(kLt, sum, x[0]), x.is_negative(x[1])));
}

Value checked_signed_subtract(const Operands& x) {
  const ValueId difference = x(kSub, x[0], x[1]);
  return x.checked(difference, x(kXor, x(kLt, x[0], difference), x.is_negative(x[1])));
}

Value checked_unsigned_add(const Operands& x) {
  const ValueId sum = x(kAdd, x[0], x[1]);
  return x.checked(sum, x(kUlt, sum, x[0]));
}

Value checked_unsigned_subtract(const Operands& x) { return x.checked(x(kSub, x[0], x[1]), x(kUlt, x[0], x[1])); }

template <ir::Function Divide>
Value checked_multiply(const Operands& x) {
  const ValueId product = x(kMul, x[0], x[1]);
  if (x.multiply_safely(x[0], x[1])) return x.checked(product, x.no());
  const ValueId is_zero = x(kEq, x[1], x.like(x[1], 0));
  ValueId overflow = x(kNot, x(kOr, is_zero, x(kEq, x(Divide, product, x[1]), x[0])));
  if (Divide == kDiv) overflow = x(kSelect, x(kEq, x[1], x.like(x[1], -1)), x(kEq, x[0], x.lowest(x[0])), overflow);
  return x.checked(product, overflow);
}

Value flip_sign(const Operands& x) { return x.same(x(kSelect, x.is_negative(x[1]), x(kNeg, x[0]), x[0])); }

Value trailing_zeros(const Operands& x) {
  const ValueId value = x.number(0);
  return x.same(x(kPopcount, x(kAnd, x(kNot, value), x(kSub, value, x.like(value, 1)))));
}

Value swap_bytes(const Operands& x) {
  const ValueId value = x.as_integer(x[0]);
  ValueId swapped = x.like(value, 0);
  for (int at = 0; at < x.bits(value); at += 8) {
    const ValueId byte = x(kAnd, x(kLshr, value, x.like(value, at)), x.like(value, 0xff));
    swapped = x(kOr, swapped, x(kShl, byte, x.like(value, x.bits(value) - 8 - at)));
  }
  return x.same(x.cast(swapped, x.element(x[0])));
}

ValueId copy_sign(const Operands& x, ValueId magnitude, ValueId sign) {
  const ValueId positive = x.is_zero(magnitude) ? x.like(magnitude, 0) : x(kAbs, magnitude);
  return x(kSelect, x.is_negative(x.as_integer(sign)), x(kNeg, positive), positive);
}

// `floor(Int, x)` truncates what is whole already, to check that it is.
Value truncate_float(const Operands& x) {
  const bool is_whole = x.is_from(kFloor, x[0]) || x.is_from(kCeil, x[0]) || x.is_from(kRound, x[0]);
  return x.same(is_whole ? x[0] : copy_sign(x, x(kFloor, x(kAbs, x[0])), x[0]));
}

Value float_is_equal(const Operands& x) {
  const ValueId both_nan = x(kNot, x(kOr, x(kEq, x[0], x[0]), x(kEq, x[1], x[1])));
  return x.flag(x(kOr, both_nan, x(kEq, x.as_integer(x[0]), x.as_integer(x[1]))));
}

template <bool IsUnsigned>
Value convert(const Operands& x) {
  const Element to = x.target() == Element::kI1 ? Element::kI8 : x.target();
  return x.converted(x.convert(x[1], to, IsUnsigned));
}

Value bitcast(const Operands& x) {
  if (std::max(width(x.target()), 8) != x.bits(x.number(1))) {
    return x.fail("bitcast: argument size does not match size of target type");
  }
  return x.converted(x.target() == Element::kI1 ? x[1] : x.cast(x.number(1), x.target()));
}

// Whether an operand, or the type to convert to, has 128 bits.
bool is_wide(Context& cx, const Value& operand) {
  const bool is_type = info_of(cx, operand).is_kind && cx.host.is_concrete(operand.object());
  return (is_type ? cx.host.info(operand.object()) : info_of(cx, operand)).category == Category::kWide;
}

template <Value (*Lower)(const Operands&)>
Value run(Context& cx, const BuiltinCall& intrinsic) {
  if (std::ranges::none_of(intrinsic.arguments, [&](const Value& operand) { return is_wide(cx, operand); })) {
    return Lower(Operands(cx, intrinsic));
  }
  return call(
      cx, {Static{cx.known.wide_intrinsic}, Static{cx.host.symbol(intrinsic.name)}, tuple_of(cx, intrinsic.arguments)});
}

template <Value (*Lower)(const Operands&)>
constexpr Builtin row(std::string_view name, size_t arity) {
  return {name, arity, run<Lower>, Builtin::kAll, true};
}

template <ir::Function kFunction>
Value multiply_add(const Operands& x) {
  return x.same(x(kFunction, x[0], x[1], x[2]));
}

// Some of Base's digits depend on this, so the answer is the one that Julia's compiler gives on this processor.
Value has_fma(Context& cx, const BuiltinCall& call) {
  const Static* type = call.arguments[0].as<Static>();
  return boolean(cx, type && cx.host.info(type->object).size >= 4 && __builtin_cpu_supports("fma"));
}

Value copy_sign_float(const Operands& x) { return x.same(copy_sign(x, x[0], x[1])); }

constexpr auto kIntrinsics = std::to_array<Builtin>({
    row<binary<kAdd>>("add_int", 2),
    row<binary<kSub>>("sub_int", 2),
    row<binary<kMul>>("mul_int", 2),
    row<unary<kNeg>>("neg_int", 1),
    row<binary<kDiv>>("sdiv_int", 2),
    row<binary<kUdiv>>("udiv_int", 2),
    row<binary<kRem>>("srem_int", 2),
    row<binary<kUrem>>("urem_int", 2),
    row<checked_division<kDiv>>("checked_sdiv_int", 2),
    row<checked_division<kUdiv>>("checked_udiv_int", 2),
    row<checked_division<kRem>>("checked_srem_int", 2),
    row<checked_division<kUrem>>("checked_urem_int", 2),
    row<checked_signed_add>("checked_sadd_int", 2),
    row<checked_signed_subtract>("checked_ssub_int", 2),
    row<checked_multiply<kDiv>>("checked_smul_int", 2),
    row<checked_unsigned_add>("checked_uadd_int", 2),
    row<checked_unsigned_subtract>("checked_usub_int", 2),
    row<checked_multiply<kUdiv>>("checked_umul_int", 2),
    row<flip_sign>("flipsign_int", 2),

    row<binary<kEq>>("eq_int", 2),
    row<not_equal>("ne_int", 2),
    row<binary<kLt>>("slt_int", 2),
    row<binary<kLe>>("sle_int", 2),
    row<binary<kUlt>>("ult_int", 2),
    row<binary<kUle>>("ule_int", 2),

    row<binary<kAnd>>("and_int", 2),
    row<binary<kOr>>("or_int", 2),
    row<binary<kXor>>("xor_int", 2),
    row<unary<kNot>>("not_int", 1),
    row<shift<kShl>>("shl_int", 2),
    row<shift<kAshr>>("ashr_int", 2),
    row<shift<kLshr>>("lshr_int", 2),
    row<unary<kPopcount>>("ctpop_int", 1),
    row<unary<kClz>>("ctlz_int", 1),
    row<trailing_zeros>("cttz_int", 1),
    row<swap_bytes>("bswap_int", 1),

    row<float_sum<kAdd>>("add_float", 2),
    row<float_sum<kSub>>("sub_float", 2),
    row<binary<kMul>>("mul_float", 2),
    row<binary<kDiv>>("div_float", 2),
    row<binary<kMax>>("max_float", 2),
    row<binary<kMin>>("min_float", 2),
    row<unary<kNeg>>("neg_float", 1),
    row<unary<kAbs>>("abs_float", 1),
    row<unary<kSqrt>>("sqrt_llvm", 1),
    row<unary<kFloor>>("floor_llvm", 1),
    row<unary<kCeil>>("ceil_llvm", 1),
    row<unary<kRound>>("rint_llvm", 1),
    row<truncate_float>("trunc_llvm", 1),
    row<multiply_add<kMulAdd>>("muladd_float", 3),
    row<multiply_add<kFma>>("fma_float", 3),
    row<copy_sign_float>("copysign_float", 2),
    row<compare_floats<kEq>>("eq_float", 2),
    row<not_equal>("ne_float", 2),
    row<compare_floats<kLt>>("lt_float", 2),
    row<compare_floats<kLe>>("le_float", 2),
    row<float_is_equal>("fpiseq", 2),

    // @fastmath permits other results, and asks for none.
    row<fast_sum<kAdd>>("add_float_fast", 2),
    row<fast_sum<kSub>>("sub_float_fast", 2),
    row<binary<kMul>>("mul_float_fast", 2),
    row<binary<kDiv>>("div_float_fast", 2),
    row<binary<kMax>>("max_float_fast", 2),
    row<binary<kMin>>("min_float_fast", 2),
    row<unary<kNeg>>("neg_float_fast", 1),
    row<unary<kSqrt>>("sqrt_llvm_fast", 1),
    row<binary<kEq>>("eq_float_fast", 2),
    row<not_equal>("ne_float_fast", 2),
    row<binary<kLt>>("lt_float_fast", 2),
    row<binary<kLe>>("le_float_fast", 2),

    row<bitcast>("bitcast", 2),
    row<convert<false>>("trunc_int", 2),
    row<convert<false>>("sext_int", 2),
    row<convert<true>>("zext_int", 2),
    row<convert<false>>("sitofp", 2),
    row<convert<true>>("uitofp", 2),
    row<convert<false>>("fptosi", 2),
    row<convert<true>>("fptoui", 2),
    row<convert<false>>("fpext", 2),
    row<convert<false>>("fptrunc", 2),

    {"have_fma", 1, has_fma},
});

}  // namespace

std::span<const Builtin> intrinsics() { return kIntrinsics; }

}  // namespace offload::eval
