#include "core/targets/cpu/arrays/space.h"

#include <algorithm>

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

ValueId advanced(Builder& b, ValueId base, ValueId steps, int64_t stride) {
  return b.apply(kAdd, {base, b.apply(kMul, {steps, b.integer(stride)})});
}

}  // namespace

bool Space::cut(int64_t stride) {
  const auto above = cuts_.lower_bound(stride);
  if (*above == stride) return true;
  if (*above % stride != 0 || stride % *std::prev(above) != 0) return false;
  cuts_.insert(stride);
  return true;
}

bool Space::cut(const Dims& shape) {
  bool has_all = true;
  for (const int64_t stride : dense_strides(shape)) has_all &= cut(stride);
  return has_all;
}

bool Space::cut(const Space& other) {
  bool has_all = true;
  for (const int64_t stride : other.cuts_) has_all &= cut(stride);
  return has_all;
}

Space::Levels Space::levels() const {
  Levels all;
  for (auto cut = cuts_.rbegin(); std::next(cut) != cuts_.rend(); ++cut) {
    all.push_back({*cut / *std::next(cut), *std::next(cut)});
  }
  return all;
}

Values emit_nest(Builder& b, std::span<const Space::Level> levels, ValueId base, const Values& state, const For& kind,
                 const Space::Body& body) {
  if (levels.empty()) return body(base, state);
  const ValueId begin = b.integer(0);
  return b.for_each(begin, levels[0].end ? *levels[0].end : b.integer(levels[0].size), state, kind,
                    [&](ValueId i, const Values& inner) {
                      return emit_nest(b, levels.subspan(1), advanced(b, base, i, levels[0].stride), inner, kind, body);
                    });
}

Values emit_ordered_nest(Builder& b, std::span<const Space::Level> levels, ValueId base, const Values& state,
                         const Space::Body& body) {
  if (levels.empty()) return body(base, state);
  const int64_t size = levels[0].size;
  const auto own = [](const Values& all) { return Values(all.begin() + 2, all.end()); };
  const auto iteration = [&](const Values& in) {
    b.assume(in[1], {0, size - 1});
    const Values next =
        emit_ordered_nest(b, levels.subspan(1), advanced(b, base, in[1], levels[0].stride), own(in), body);
    const ValueId is_last = levels[0].end ? b.apply(kLe, {*levels[0].end, b.apply(kAdd, {in[1], b.integer(1)})})
                                          : b.apply(kEq, {in[1], b.integer(size - 1)});
    return concat({b.apply(kNot, {is_last}), b.apply(kAdd, {in[1], b.integer(1)})}, next);
  };
  return own(b.loop(concat({b.boolean(true), b.integer(0)}, state), iteration, {size, /*is_counted=*/true}));
}

}  // namespace offload::cpu
