#include "core/eval/values/layout.h"

#include <algorithm>

namespace offload::eval {
namespace {

using ir::Element;
using ir::ValueId;

int64_t bytes(Element element) { return std::max(width(element) / 8, 1); }

// What an element is cut into: its scalars if they are all of one type, and otherwise bytes.
Element unit_of(const std::vector<Leaf>& leaves) {
  const auto differ = [](const Leaf& a, const Leaf& b) { return a.element != b.element; };
  return leaves.empty() || std::ranges::adjacent_find(leaves, differ) != leaves.end() ? Element::kI8
                                                                                      : leaves[0].element;
}

}  // namespace

std::vector<Leaf> leaves_of(Host& host, Object bits_type) {
  const TypeInfo& info = host.info(bits_type);
  if (info.category == Category::kScalar) return {{info.element, 0}};
  std::vector<Leaf> leaves;
  for (const Field& field : info.fields) {
    for (const Leaf& leaf : leaves_of(host, field.type)) leaves.push_back({leaf.element, field.offset + leaf.offset});
  }
  return leaves;
}

ir::Type transfer_type(Host& host, Object eltype, int64_t length) {
  const Element unit = unit_of(leaves_of(host, eltype));
  return {unit, {length * (host.info(eltype).size / bytes(unit))}};
}

ir::Values to_columns(Context& cx, Object eltype, ValueId transferred) {
  ir::Builder& b = cx.builder;
  const Element unit = b.type(transferred).element;
  const int64_t stride = cx.host.info(eltype).size / bytes(unit);
  ir::Values columns;
  for (const Leaf& leaf : leaves_of(cx.host, eltype)) {
    const ir::Load units{{bytes(leaf.element) / bytes(unit), b.type(transferred).count() / stride}, {1, stride}};
    const ValueId part = b.add(units, {transferred, b.integer(leaf.offset / bytes(unit))});
    const bool is_flag = leaf.element == Element::kI1 && unit != Element::kI1;
    columns.push_back(b.flatten(is_flag ? b.apply(ir::Function::kEq, {part, b.constant(unit, 1)})
                                        : b.add(ir::Bitcast{leaf.element}, {part})));
  }
  return columns;
}

ValueId from_columns(Context& cx, Object eltype, std::span<const ValueId> columns, int64_t length) {
  ir::Builder& b = cx.builder;
  const std::vector<Leaf> leaves = leaves_of(cx.host, eltype);
  const Element unit = unit_of(leaves);
  ir::Values rows;
  int64_t filled = 0;
  const auto pad_to = [&](int64_t offset) {
    if (offset > filled) rows.push_back(b.zeros({unit, {(offset - filled) / bytes(unit), length}}));
  };
  for (size_t c = 0; c < leaves.size(); ++c) {
    const auto [element, offset] = leaves[c];
    pad_to(offset);
    const ir::Kind cut = element == Element::kI1 && unit != element ? ir::Kind(ir::Convert{unit}) : ir::Bitcast{unit};
    rows.push_back(b.reshape(b.add(cut, {columns[c]}), {bytes(element) / bytes(unit), length}));
    filled = offset + bytes(element);
  }
  pad_to(cx.host.info(eltype).size);
  return rows.empty() ? b.zeros({unit, {0}}) : b.flatten(b.add(ir::Concatenate{0}, std::move(rows)));
}

}  // namespace offload::eval
