#include "core/ir/integer_facts.h"

#include <algorithm>
#include <array>
#include <bit>

namespace offload::ir {
namespace {

using enum Function;

// A long sum is data, not an index; keeping its form would take quadratic time.
constexpr size_t kMaxTerms = 12;

int64_t wrapping_multiply_add(int64_t a, int64_t b, int64_t c) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b) + static_cast<uint64_t>(c));
}

// The hull of an operation over the corners of two ranges. `overflows(x, y, &result)` is like GCC's builtins.
std::optional<Range> corners(Range a, Range b, const auto& overflows) {
  std::array<int64_t, 4> at{};
  if (overflows(a.low, b.low, at.data()) || overflows(a.low, b.high, &at[1]) || overflows(a.high, b.low, &at[2]) ||
      overflows(a.high, b.high, &at[3])) {
    return std::nullopt;
  }
  return Range{std::ranges::min(at), std::ranges::max(at)};
}

std::optional<Range> add(Range a, Range b) {
  return corners(a, b, [](int64_t x, int64_t y, int64_t* z) { return __builtin_add_overflow(x, y, z); });
}
std::optional<Range> subtract(Range a, Range b) {
  return corners(a, b, [](int64_t x, int64_t y, int64_t* z) { return __builtin_sub_overflow(x, y, z); });
}
std::optional<Range> multiply(Range a, Range b) {
  return corners(a, b, [](int64_t x, int64_t y, int64_t* z) { return __builtin_mul_overflow(x, y, z); });
}

std::optional<bool> decide_less(Range a, Range b, bool or_equal) {
  if (or_equal ? a.high <= b.low : a.high < b.low) return true;
  if (or_equal ? a.low > b.high : a.low >= b.high) return false;
  return std::nullopt;
}

}  // namespace

Range Range::of(Element element) {
  if (element == Element::kI1) return {0, 1};
  const int64_t lowest = int64_t{-1} << (width(element) - 1);
  return {lowest, ~lowest};
}

Affine Affine::plus(const Affine& other, int64_t factor) const {
  Affine sum = *this;
  sum.constant = wrapping_multiply_add(other.constant, factor, constant);
  for (const auto& [value, coefficient] : other.terms) {
    int64_t& total = sum.terms[value];
    total = wrapping_multiply_add(coefficient, factor, total);
    if (total == 0) sum.terms.erase(value);
  }
  return sum;
}

Range IntegerFacts::range(ValueId value) const {
  if (const auto bits = graph_.splat(value)) return {*bits, *bits};
  const auto found = ranges_.find(value);
  return found == ranges_.end() ? Range::of(graph_.type(value).element) : found->second;
}

Affine IntegerFacts::affine(ValueId value) const {
  if (const auto bits = graph_.splat(value)) return {*bits, {}};
  const auto found = forms_.find(value);
  return found == forms_.end() ? Affine{0, {{value, 1}}} : found->second;
}

std::optional<Affine> IntegerFacts::combine(Function function, const Values& operands) const {
  if (graph_.type(operands.front()) != Type{Element::kI64, {}}) return std::nullopt;
  const ValueId a = operands.front();
  const ValueId b = operands.back();
  const std::optional<int64_t> constant = graph_.splat(b);
  if (function == kAdd || function == kSub) return affine(a).plus(affine(b), function == kAdd ? 1 : -1);
  if (function == kNeg) return Affine{}.plus(affine(a), -1);
  if (function == kMul && constant) return Affine{}.plus(affine(a), *constant);
  if (function == kShl && constant && *constant >= 0 && *constant < 63) {
    return Affine{}.plus(affine(a), int64_t{1} << *constant);
  }
  return std::nullopt;
}

Range IntegerFacts::range_between(ValueId begin, ValueId end) const {
  const int64_t low = range(begin).low;
  return {low, range(end).high > low ? range(end).high - 1 : low};
}

std::optional<Range> IntegerFacts::bound(const Affine& form) const {
  std::optional<Range> total = Range{form.constant, form.constant};
  for (const auto& [value, coefficient] : form.terms) {
    const std::optional<Range> term = multiply(range(value), {coefficient, coefficient});
    total = term && total ? add(*total, *term) : std::nullopt;
  }
  return total;
}

std::optional<bool> IntegerFacts::decide(Function comparison, ValueId a, ValueId b) const {
  Range x = range(a);
  Range y = range(b);
  const bool or_equal = comparison == kLe || comparison == kUle;
  if (a == b) return or_equal || comparison == kEq;
  if (comparison == kUlt || comparison == kUle) {
    if ((or_equal ? x : y).within({0, 0})) return or_equal;
    if (x.low >= 0 && y.high < 0) return true;
    if (x.high < 0 && y.low >= 0) return false;
    if (x.low < 0 || y.low < 0) return std::nullopt;
  }
  std::optional<Range> difference;
  if (const auto form = combine(kSub, {a, b})) {
    if (comparison == kEq && form->terms.empty()) return form->constant == 0;
    // Subtracting cancels shared terms, but says nothing of order if either side wraps.
    if (bound(affine(a)) && bound(affine(b)) && subtract(x, y)) difference = bound(*form);
  }
  if (comparison == kEq) return x.high < y.low || y.high < x.low ? std::optional(false) : std::nullopt;
  if (const auto known = decide_less(x, y, or_equal)) return known;
  return difference ? decide_less(*difference, {0, 0}, or_equal) : std::nullopt;
}

std::optional<Range> IntegerFacts::derive(Function function, const Values& operands) const {
  const Range a = range(operands[function == kSelect ? 1 : 0]);
  const Range b = range(operands.back());
  const bool natural = a.low >= 0 && b.low >= 0;
  const bool shift_known = b.low == b.high && b.low >= 0 && b.low < width(graph_.type(operands[0]).element);
  if (function == kAdd) return add(a, b);
  if (function == kSub) return subtract(a, b);
  if (function == kMul) return multiply(a, b);
  if (function == kNeg) return subtract({0, 0}, a);
  if (function == kMax) return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
  if (function == kMin) return Range{std::min(a.low, b.low), std::min(a.high, b.high)};
  if (function == kSelect) return Range{std::min(a.low, b.low), std::max(a.high, b.high)};
  if (function == kPopcount || function == kClz) return Range{0, 64};
  if (function == kAnd && (a.low >= 0 || b.low >= 0)) {
    return Range{0, natural ? std::min(a.high, b.high) : a.low >= 0 ? a.high : b.high};
  }
  if ((function == kOr || function == kXor) && natural) {
    return Range{0, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(a.high | b.high) + 1) - 1)};
  }
  if ((function == kAshr || (function == kLshr && natural)) && shift_known)
    return Range{a.low >> b.low, a.high >> b.low};
  if (b.low <= 0) return std::nullopt;
  if (function == kDiv || (function == kUdiv && natural)) {
    return corners(a, b, [](int64_t x, int64_t y, int64_t* z) { return *z = x / y, false; });
  }
  if (function == kRem || function == kUrem) return Range{natural || function == kUrem ? 0 : 1 - b.high, b.high - 1};
  return std::nullopt;
}

void IntegerFacts::learn(const Op& op) {
  if (op.results.size() != 1 || op.operands.empty()) return;
  const Type& type = graph_.type(op.result());
  if (type.rank() > 0 || !accepts(Domain::kInteger, type.element)) return;
  std::optional<Range> known;
  if (const auto* elementwise = op.as<Elementwise>()) {
    known = derive(elementwise->function, op.operands);
    if (auto form = combine(elementwise->function, op.operands); form && form->terms.size() <= kMaxTerms) {
      if (const auto tighter = bound(*form)) known = tighter;
      forms_.emplace(op.result(), *std::move(form));
    }
  } else if (const auto* convert = op.as<Convert>()) {
    const Element from = graph_.type(op.operands[0]).element;
    if (is_float(from)) return;
    known = range(op.operands[0]);
    if (convert->is_unsigned && known->low < 0 && width(from) < width(type.element)) {
      known = Range{0, static_cast<int64_t>(zero_extend(from, -1))};
    }
  }
  if (known && known->within(Range::of(type.element))) assume(op.result(), *known);
}

}  // namespace offload::ir
