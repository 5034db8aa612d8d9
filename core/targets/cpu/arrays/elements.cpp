#include "core/targets/cpu/arrays/elements.h"

#include "core/targets/cpu/arrays/views.h"

namespace offload::cpu {

using namespace ir;
using enum Function;

bool has_elements(const Op& op) {
  return std::visit(
      []<class K>(const K& /*kind*/) {
        return OneOf<K, Elementwise, Convert, Bitcast, Gather, Reshape, Barrier, Iota, Broadcast, Transpose, Reverse,
                     Slice, DynamicSlice, Load>;
      },
      op.kind);
}

ValueId Elements::of(ValueId old, ValueId at) {
  old = underlying(source_, old);
  if (source_.type(old).rank() == 0) return bindings_.scalar(old);
  if (const auto bits = source_.splat(old)) return b_.constant(source_.type(old).element, *bits);
  if (const auto found = known_.find({old, at}); found != known_.end()) return found->second;
  if (const std::optional<ValueId> vector = bindings_.vector(old)) return b_.load(*vector, at);
  return compute(*source_.definition(old), at);
}

ValueId Elements::compute(const Op& op, ValueId at) {
  const Builder::From from(b_, op.place);
  const ValueId element = derive(op, at);
  return known_[{op.result(), at}] = element;
}

ValueId Elements::derive(const Op& op, ValueId at) {
  const Values& in = op.operands;
  if (op.as<Reshape>() || op.as<Barrier>()) return of(in[0], at);
  if (op.as<Gather>()) return of(in[0], of(in[1], at));
  if (op.as<Bitcast>()) return reinterpret(op, at);
  if (const std::optional<Walk> walk = walk_of(source_, op)) {
    if (op.as<Iota>()) return walk->position(b_, at);
    if (source_.type(in[0]).rank() == 0) return bindings_.scalar(in[0]);
    Values starts;
    for (size_t i = 1; i < in.size(); ++i) starts.push_back(bindings_.scalar(in[i]));
    const ValueId start = op.as<DynamicSlice>() ? corner(b_, source_.type(in[0]).shape, walk->shape, starts)
                          : op.as<Load>()       ? starts[0]
                                                : b_.integer(0);
    return of(in[0], b_.apply(kAdd, {walk->position(b_, at), start}));
  }
  Values elements;
  for (const ValueId operand : in) elements.push_back(of(operand, at));
  return b_.add(op.kind, std::move(elements));
}

ValueId Elements::reinterpret(const Op& bitcast, ValueId at) {
  const ValueId x = bitcast.operands[0];
  const Element to = bitcast.as<Bitcast>()->element;
  const int64_t from_width = width(source_.type(x).element);
  const auto as_integer = [](int64_t bits) { return integer_of_width(static_cast<int>(bits)); };
  const auto bits_at = [&](ValueId position) { return b_.add(Bitcast{as_integer(from_width)}, {of(x, position)}); };
  const auto resized = [&](ValueId bits, int64_t size) {
    return b_.add(Convert{as_integer(size), /*is_unsigned=*/true}, {bits});
  };
  if (from_width == width(to)) return b_.add(bitcast.kind, {of(x, at)});
  if (from_width > width(to)) {
    const Dims shape = {from_width / width(to), source_.type(x).count()};
    const ValueId shift = resized(Walk{shape, {width(to), 0}}.position(b_, at), from_width);
    const ValueId piece = b_.apply(kLshr, {bits_at(Walk{shape, {0, 1}}.position(b_, at)), shift});
    if (to != Element::kI1) return b_.add(bitcast.kind, {resized(piece, width(to))});
    const ValueId one = b_.constant(as_integer(from_width), 1);
    return b_.apply(kEq, {b_.apply(kAnd, {piece, one}), one});
  }
  const int64_t pieces = width(to) / from_width;
  const Element word = as_integer(width(to));
  const auto piece = [&](ValueId k) {
    const ValueId bits = bits_at(b_.apply(kAdd, {b_.apply(kMul, {at, b_.integer(pieces)}), k}));
    const ValueId shift = resized(b_.apply(kMul, {k, b_.integer(from_width)}), width(to));
    return b_.apply(kShl, {resized(bits, width(to)), shift});
  };
  const auto add_piece = [&](ValueId k, const Values& whole) { return Values{b_.apply(kOr, {whole[0], piece(k)})}; };
  const For folding{{static_cast<int64_t>(kOr)}};
  return b_.add(bitcast.kind,
                b_.for_each(b_.integer(0), b_.integer(pieces), {b_.constant(word, 0)}, folding, add_piece));
}

}  // namespace offload::cpu
