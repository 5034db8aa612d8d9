#include "core/targets/gpu/codegen/elements.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace offload::gpu {
namespace {

using namespace ir;

template <class K>
concept Expandable = OneOf<K, Iota, Elementwise, Convert, Bitcast, Reshape, Broadcast, Transpose, Reverse, Slice,
                           Concatenate, DynamicSlice, DynamicUpdate, Gather>;

Coordinate scaled(const Coordinate& x, int64_t factor) {
  return {factor == 1 || x.base.empty() ? x.base : fmt::format("({} * {})", x.base, factor), x.offset * factor};
}

Coordinate sum(const Coordinate& a, const Coordinate& b) {
  const bool has_both = !a.base.empty() && !b.base.empty();
  return {has_both ? fmt::format("({} + {})", a.base, b.base) : a.base + b.base, a.offset + b.offset};
}

Coordinate linear(const Coordinates& place, const Dims& shape) {
  const Dims strides = dense_strides(shape);
  Coordinate total;
  for (size_t d = 0; d < shape.size(); ++d) total = sum(total, scaled(place[d], strides[d]));
  return total;
}

Coordinates pick(const Coordinates& place, const Dims& dims) {
  Coordinates picked;
  for (const int64_t d : dims) picked.push_back(place[static_cast<size_t>(d)]);
  return picked;
}

}  // namespace

std::string Coordinate::text() const {
  return base.empty() ? std::to_string(offset) : offset == 0 ? base : fmt::format("({} + {})", base, offset);
}

bool Elements::can_expand(const Op& op) {
  return std::visit([]<class K>(const K& /*kind*/) { return Expandable<K>; }, op.kind);
}

std::string Elements::at(ValueId value, const std::string& index) {
  const Type& type = graph_.type(value);
  if (const auto bits = graph_.splat(value)) return literal(type.element, *bits);
  if (!readers_.contains(value)) resolve_(value);
  if (const auto reader = readers_.find(value); reader != readers_.end()) return reader->second(index);

  const Op* op = graph_.definition(value);
  if (!op) throw Unsuitable{};
  const auto expression = [&]<class K>(const K& kind) -> std::string {
    if constexpr (Expandable<K>) return expand(kind, {*op, type, index});
    throw Unsuitable{};
  };
  return source_.remember(fmt::format("%{}[{}]", ir::index(value), index),
                          [&] { return source_.let(type_name(value), std::visit(expression, op->kind)); });
}

void Elements::bind_scalar(ValueId value, const std::string& name) {
  bind(value, [name](const std::string& /*index*/) { return name; });
}

void Elements::bind_memory(ValueId value, const std::string& pointer) {
  bind(value, [this, value, pointer](const std::string& index) { return load(value, pointer, index); });
}

std::string Elements::load(ValueId value, const std::string& pointer, const std::string& index) {
  const int64_t last = graph_.type(value).count() - 1;
  return source_.let(type_name(value), fmt::format("{}[op_umin<index>({}, {})]", pointer, index, last));
}

Coordinates Elements::coordinates(const std::string& index, const Dims& shape) {
  const auto [known, is_new] = places_.try_emplace({index, shape});
  if (is_new) {
    known->second = split(index, shape);
    indices_.try_emplace(linear(known->second, shape).text(), index);
  }
  return known->second;
}

Coordinates Elements::split(const std::string& index, const Dims& shape) {
  const auto joined = joined_.find(index);
  for (auto cut = shape.begin(); joined != joined_.end() && cut != shape.end(); ++cut) {
    const Dims inner(shape.begin(), cut + 1);
    if (product(inner) != joined->second.size) continue;
    Coordinates place = coordinates(joined->second.low, inner);
    for (Coordinate& outer : coordinates(joined->second.high, {cut + 1, shape.end()}))
      place.push_back(std::move(outer));
    return place;
  }
  Coordinates place;
  const int64_t count = product(shape);
  for (int64_t stride = 1; const int64_t size : shape) {
    std::string base = stride == 1 ? index : fmt::format("({} / {})", index, stride);
    stride *= size;
    if (stride < count) base = fmt::format("({} % {})", base, size);
    place.push_back({size == 1 || index == "0" ? "" : base});
  }
  return place;
}

std::string Elements::join(const std::string& low, int64_t size, const std::string& high) {
  std::string index = source_.let("index", fmt::format("{} + {} * {}", low, size, high));
  joined_[index] = {low, size, high};
  return index;
}

std::string Elements::index_of(const Coordinates& place, const Dims& shape) {
  const Coordinate total = linear(place, shape);
  if (total.base.empty() && total.offset == 0) return "0";
  if (const auto known = indices_.find(total.text()); known != indices_.end()) return known->second;
  // Two places can have one sum if either is outside the shape, so the name stands for the place.
  std::string key = fmt::format("{}", fmt::join(shape, " "));
  for (const Coordinate& coordinate : place) key += "," + coordinate.text();
  std::string index = source_.remember(key, [&] { return source_.variable("const index", total.text()); });
  places_.try_emplace({index, shape}, place);
  return index;
}

Coordinates Elements::corner(const Op& op, const Dims& box) {
  Coordinates place;
  for (size_t d = 0; d < box.size(); ++d) {
    const ValueId start = op.operands[op.operands.size() - box.size() + d];
    const int64_t most = shape(op.operands[0])[d] - box[d];
    const std::optional<int64_t> known = most == 0 ? 0 : graph_.splat(start);
    place.push_back(known ? Coordinate{"", std::clamp<int64_t>(*known, 0, most)}
                          : Coordinate{source_.let("index", fmt::format("clamp<i64>({}, {})", scalar(start), most))});
  }
  return place;
}

Coordinates Elements::moved(Coordinates place, const Coordinates& by, int sign) {
  for (size_t d = 0; d < place.size(); ++d) place[d] = sum(place[d], scaled(by[d], sign));
  return place;
}

std::string_view Elements::type_name(ValueId value) const { return name(graph_.type(value).element); }

std::string Elements::literal(Element element, int64_t bits) {
  const std::string word =
      fmt::format("{}({:#x}ull)", name(integer_of_width(width(element))), zero_extend(element, bits));
  return is_float(element) ? fmt::format("bit_cast<{}>({})", name(element), word) : word;
}

std::string Elements::expand(const Iota& kind, const Site& site) {
  return place_of(site)[static_cast<size_t>(kind.dim)].text();
}

std::string Elements::expand(const Elementwise& kind, const Site& site) {
  std::vector<std::string> operands;
  operands.reserve(site.op.operands.size());
  for (const ValueId operand : site.op.operands) operands.push_back(at(operand, site.index));
  return fmt::format("op_{}({})", name(kind.function), fmt::join(operands, ", "));
}

// C++ leaves a float that is out of an integer's range undefined, and CUDA's functions do not.
std::string Elements::expand(const Convert& kind, const Site& site) {
  std::string x = at(site.op.operands[0], site.index);
  if (!is_float(graph_.type(site.op.operands[0]).element)) {
    if (kind.is_unsigned) x = fmt::format("zero_extend({})", x);
  } else if (!is_float(kind.element)) {
    x = fmt::format("__double2{}ll_rz({})", kind.is_unsigned ? "u" : "", x);
  }
  return fmt::format("{}({})", name(kind.element), x);
}

std::string Elements::expand(const Bitcast& kind, const Site& site) {
  const ValueId x = site.op.operands[0];
  const int from = width(graph_.type(x).element);
  const int to = width(kind.element);
  const auto bits_at = [&](const std::string& index) {
    return fmt::format("zero_extend(bit_cast<i{}>({}))", from, at(x, index));
  };
  std::string bits;
  if (from == to) {
    bits = bits_at(site.index);
  } else if (from > to) {
    const std::string whole = source_.let("index", fmt::format("{} / {}", site.index, from / to));
    bits = fmt::format("{} >> ({} & {}) * {}", bits_at(whole), site.index, from / to - 1, to);
  }
  for (int piece = 0; from < to && piece < to / from; ++piece) {
    const std::string part = source_.let("index", fmt::format("{} * {} + {}", site.index, to / from, piece));
    bits += fmt::format("{}{} << {}", piece == 0 ? "" : " | ", bits_at(part), piece * from);
  }
  return fmt::format("bit_cast<{}>(i{}({}))", name(kind.element), to, bits);
}

std::string Elements::expand(const Reshape& /*kind*/, const Site& site) { return at(site.op.operands[0], site.index); }

std::string Elements::expand(const Broadcast& kind, const Site& site) {
  return at(site.op.operands[0], pick(place_of(site), kind.dims));
}

std::string Elements::expand(const Transpose& kind, const Site& site) {
  const Coordinates place = place_of(site);
  Coordinates before(place.size());
  for (size_t d = 0; d < place.size(); ++d) before[static_cast<size_t>(kind.order[d])] = place[d];
  return at(site.op.operands[0], before);
}

std::string Elements::expand(const Reverse& kind, const Site& site) {
  Coordinates place = place_of(site);
  for (const int64_t d : kind.dims) {
    Coordinate& along = place[static_cast<size_t>(d)];
    along = scaled(along, -1).plus(site.type.size(d) - 1);
  }
  return at(site.op.operands[0], place);
}

std::string Elements::expand(const Slice& kind, const Site& site) {
  Coordinates place = place_of(site);
  for (size_t d = 0; d < place.size(); ++d) place[d] = scaled(place[d], kind.step[d]).plus(kind.start[d]);
  return at(site.op.operands[0], place);
}

std::string Elements::expand(const Concatenate& kind, const Site& site) {
  Coordinates place = place_of(site);
  Coordinate& along = place[static_cast<size_t>(kind.dim)];
  std::string chosen;
  for (const ValueId part : site.op.operands) {
    const int64_t size = graph_.type(part).size(kind.dim);
    if (size == 0) continue;
    const std::string own = at(part, place);
    chosen =
        chosen.empty() ? own : source_.let(type_name(part), fmt::format("{} < 0 ? {} : {}", along.text(), chosen, own));
    along = along.plus(-size);
  }
  return chosen;
}

std::string Elements::expand(const DynamicSlice& kind, const Site& site) {
  return at(site.op.operands[0], moved(place_of(site), corner(site.op, kind.shape)));
}

// Most elements of a stencil are in the box, so the old one is read only if it is needed.
std::string Elements::expand(const DynamicUpdate& /*kind*/, const Site& site) {
  const Dims& box = shape(site.op.operands[1]);
  const Coordinates within = moved(place_of(site), corner(site.op, box), -1);
  std::vector<std::string> tests;
  for (size_t d = 0; d < box.size(); ++d) {
    const auto& [base, offset] = within[d];
    if (ranges_.contains(base) && ranges_.at(base).within({-offset, box[d] - 1 - offset})) continue;
    tests.push_back(fmt::format("op_ult<index>({}, {})", within[d].text(), box[d]));
  }
  if (tests.empty()) return at(site.op.operands[1], within);
  std::string result = source_.variable(name(site.type.element), at(site.op.operands[1], within));
  source_.block(fmt::format("if (!({}))", fmt::join(tests, " & ")),
                [&] { source_.line(fmt::format("{} = {};", result, at(site.op.operands[0], site.index))); });
  return result;
}

std::string Elements::expand(const Gather& /*kind*/, const Site& site) {
  const ValueId vector = site.op.operands[0];
  const std::string position = at(site.op.operands[1], site.index);
  return at(vector, source_.let("index", fmt::format("clamp<i64>({}, {})", position, graph_.type(vector).count() - 1)));
}

}  // namespace offload::gpu
