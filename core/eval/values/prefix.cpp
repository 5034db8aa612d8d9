#include "core/eval/values/prefix.h"

#include <algorithm>

namespace offload::eval {
namespace {

using enum ir::Function;
__extension__ using Wide = __int128;

// A number in iteration k, over the true integers: offset + slope * k.
struct Line {
  Wide offset = 0;
  Wide slope = 0;

  // The first iteration in which it has crossed from below `level` or to below it.
  int64_t crossing(Wide level) const {
    const Wide above = offset - level;
    if (above < 0 ? slope <= 0 : slope >= 0) return Prefix::kEndless;
    const Wide last_before = (above < 0 ? -above - 1 : -above) / slope;
    return static_cast<int64_t>(std::min<Wide>(last_before + 1, Prefix::kEndless));
  }
};

std::optional<Line> line_of(ir::Affine form, ir::ValueId iteration) {
  const auto term = form.terms.extract(iteration);
  return form.terms.empty() ? std::optional(Line{form.constant, term ? term.mapped() : 0}) : std::nullopt;
}

// For how many iterations a comparison surely gives its first answer.
int64_t count_alike(ir::Function comparison, const Line& a, const Line& b) {
  const Line difference{a.offset - b.offset, a.slope - b.slope};
  int64_t count = Prefix::kEndless;
  if (comparison != kLe && comparison != kUle) count = difference.crossing(0);
  if (comparison != kLt && comparison != kUlt) count = std::min(count, difference.crossing(1));
  const Wide lowest = INT64_MIN;
  for (const Line& side : {a, b}) {
    count = std::min({count, side.crossing(lowest), side.crossing(-lowest)});
    if (comparison == kUlt || comparison == kUle) count = std::min(count, side.crossing(0));
  }
  return count;
}

}  // namespace

ir::ValueId compare_integers(Context& cx, ir::Function comparison, ir::ValueId a, ir::ValueId b) {
  ir::Builder& builder = cx.builder;
  for (Prefix* prefix = cx.prefix; prefix && builder.type(a).element == ir::Element::kI64; prefix = prefix->outer) {
    const std::optional<Line> x = line_of(builder.facts().affine(a), prefix->iteration);
    const std::optional<Line> y = line_of(builder.facts().affine(b), prefix->iteration);
    const int64_t count = x && y ? count_alike(comparison, *x, *y) : 0;
    if (count < Prefix::kShortest) continue;
    prefix->length = std::min(prefix->length, count);
    if (count < Prefix::kEndless) prefix->horizon = std::max(prefix->horizon, count);
    a = builder.integer(static_cast<int64_t>(x->offset));
    b = builder.integer(static_cast<int64_t>(y->offset));
    break;
  }
  return builder.apply(comparison, {a, b});
}

}  // namespace offload::eval
