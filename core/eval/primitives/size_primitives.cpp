// The primitives for sizes that are known only at run time.
#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "core/eval/primitives/primitives.h"
#include "core/eval/values/limits.h"

namespace offload::eval {
namespace {

ir::Values lift_fields(Context& cx, const Value& tuple) {
  ir::Values scalars;
  for (const Value& field : fields_of(cx, tuple)) scalars.push_back(lift(cx, field));
  return scalars;
}

Value is_invariant(Context& cx, Arguments in) {
  const auto is_outermost = [&](ir::ValueId extent) { return cx.builder.depth(extent) == 0; };
  return boolean(cx, std::ranges::all_of(lift_fields(cx, in[0]), is_outermost));
}

Value offset_in_lane(Context& cx, Arguments in) {
  if (cx.lanes.empty()) return Static{cx.known.nothing};
  ir::Values offsets = lift_fields(cx, in[1]);
  for (ir::ValueId& index : offsets) index = cx.builder.apply(ir::Function::kSub, {index, cx.builder.integer(1)});
  return scalar(cx, cx.known.int_type, cx.padded_places.locate(lift_fields(cx, in[0]), offsets));
}

// An integer as a constant times some sums, each of which has no constant factor.
struct Factors {
  int64_t constant = 1;
  std::multiset<ir::Affine> sums;

  Factors(const ir::Builder& b, ir::ValueId value) { multiply(b, value); }

  // Only a product whose range is known is taken apart, since no other is sure not to wrap.
  void multiply(const ir::Builder& b, ir::ValueId value) {
    ir::Affine sum = b.facts().affine(value);
    int64_t common = sum.constant;
    for (const auto& [term, coefficient] : sum.terms) common = std::gcd(common, coefficient);
    constant *= common;
    if (sum.terms.empty()) return;
    sum.constant /= common;
    for (auto& [term, coefficient] : sum.terms) coefficient /= common;
    const ir::ValueId first = sum.terms.begin()->first;
    const ir::Op* product = b.graph().defined_by(ir::Function::kMul, first);
    if (product && sum == ir::Affine{0, {{first, 1}}} && is_size(b, first)) {
      for (const ir::ValueId factor : product->operands) multiply(b, factor);
    } else {
      sums.insert(std::move(sum));
    }
  }

  static bool is_size(const ir::Builder& b, ir::ValueId value) {
    return b.facts().range(value).within({0, limits::kElements});
  }
};

Value exact_quotient(Context& cx, Arguments in) {
  ir::Builder& b = cx.builder;
  const Static unknown{cx.known.nothing};
  if (!Factors::is_size(b, lift(cx, in[0])) || !Factors::is_size(b, lift(cx, in[1]))) return unknown;
  Factors rest(b, lift(cx, in[0]));
  const Factors divisor(b, lift(cx, in[1]));
  if (divisor.constant == 0 || rest.constant % divisor.constant != 0) return unknown;
  for (const ir::Affine& sum : divisor.sums) {
    if (!rest.sums.extract(sum)) return unknown;
  }
  ir::ValueId quotient = b.integer(1);
  for (const ir::Affine& sum : rest.sums) quotient = b.apply(ir::Function::kMul, {quotient, b.sum(sum)});
  quotient = b.apply(ir::Function::kMul, {quotient, b.integer(rest.constant / divisor.constant)});
  return scalar(cx, cx.known.int_type, quotient);
}

constexpr auto kSizePrimitives = std::to_array<Primitive>({
    {"has_varying_inputs", [](Context& cx, Arguments /*in*/) { return boolean(cx, !cx.decisions.varying.empty()); }},
    {"is_invariant", is_invariant},
    {"offset_in_lane", offset_in_lane},
    {"exact_quotient", exact_quotient},
});

}  // namespace

std::span<const Primitive> size_primitives() { return kSizePrimitives; }

}  // namespace offload::eval
