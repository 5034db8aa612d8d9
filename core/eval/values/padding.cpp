#include "core/eval/values/padding.h"

#include <algorithm>
#include <utility>

#include "core/eval/values/limits.h"

namespace offload::eval {
namespace {

using ir::Function;
using ir::ValueId;

// The bounds of a reshaped array may be looser than those that its Memory was made for.
constexpr int64_t kMostPaddedPerElement = 4;
// Of the branches that are looked through for a padded form.
constexpr int kMostPaddedChoices = 4;

// Nothing if the dense strides are static, or the size has no bound or changes within a loop.
std::optional<Padding> padding_for(ir::Builder& b, const ir::Values& size) {
  Padding padding;
  const auto add = [&](ValueId count) {
    padding.counts.push_back(count);
    padding.bounds.push_back(b.facts().range(count).high);
  };
  int64_t total = 1;
  int64_t merged = 1;
  for (const ValueId extent : size) {
    const int64_t bound = b.facts().range(extent).high;
    if (b.depth(extent) > 0 || bound <= 0 || bound > limits::kElements / total) return std::nullopt;
    total *= bound;
    if (b.graph().splat(extent)) {
      merged *= bound;
    } else {
      add(b.apply(Function::kMul, {extent, b.integer(std::exchange(merged, 1))}));
    }
  }
  if (merged > 1) add(b.integer(merged));
  // An extent with no lower bound may wrap when it is multiplied.
  const auto is_tight = [&](int64_t bound) { return bound <= total; };
  const bool is_needed = padding.counts.size() > 1 && std::ranges::all_of(padding.bounds, is_tight);
  return is_needed && ir::product(padding.bounds) == total ? std::optional(padding) : std::nullopt;
}

// For each element of a padded form.
struct DensePlaces {
  ValueId is_inside;
  ValueId position;

  DensePlaces(ir::Builder& b, const Padding& padding) : is_inside(b.boolean(true)), position(b.integer(0)) {
    for (size_t d = padding.counts.size(); d-- > 0;) {
      const ValueId along = b.add(ir::Iota{padding.bounds, static_cast<int64_t>(d)});
      is_inside = b.apply(Function::kAnd, {is_inside, b.apply(Function::kLt, {along, padding.counts[d]})});
      position = b.apply(Function::kAdd, {along, b.apply(Function::kMul, {position, padding.counts[d]})});
    }
  }

  ValueId for_scatter(ir::Builder& b) const { return b.select(is_inside, position, b.integer(-1)); }
};

// The op that made a dense vector from a padded form, if one did. The builder shares equal positions.
const ir::Op* scatter_of_padded(ir::Builder& b, ValueId dense, const Padding& padding) {
  const ValueId positions = DensePlaces(b, padding).for_scatter(b);
  const ir::Op* scatter = b.graph().defined_by<ir::Scatter>(dense);
  return scatter && scatter->operands[1] == positions ? scatter : nullptr;
}

std::optional<ValueId> recall_padded(ir::Builder& b, ValueId dense, const Padding& padding, int choices) {
  if (const auto each = repeated_scalar(b.graph(), dense)) return b.broadcast(*each, {ir::product(padding.bounds)});
  if (const ir::Op* scatter = scatter_of_padded(b, dense, padding)) return b.flatten(scatter->operands[2]);
  if (const ir::Op* stop = b.graph().defined_by<ir::StopGradient>(dense)) {
    const std::optional<ValueId> inner = recall_padded(b, stop->operands[0], padding, choices);
    return inner ? std::optional(b.add(ir::StopGradient{}, {*inner})) : std::nullopt;
  }
  const ir::Op* select = b.graph().defined_by(Function::kSelect, dense);
  if (!select || choices == 0) return std::nullopt;
  const ir::Values in = select->operands;
  const std::optional<ValueId> condition = repeated_scalar(b.graph(), in[0]);
  const std::optional<ValueId> yes = condition ? recall_padded(b, in[1], padding, choices - 1) : std::nullopt;
  const std::optional<ValueId> no = yes ? recall_padded(b, in[2], padding, choices - 1) : std::nullopt;
  return no ? std::optional(b.select(*condition, *yes, *no)) : std::nullopt;
}

ValueId offset_within(ir::Builder& b, const ir::Values& size, const ir::Values& offsets) {
  ValueId total = b.integer(0);
  for (size_t d = size.size(); d-- > 0;)
    total = b.apply(Function::kAdd, {offsets[d], b.apply(Function::kMul, {size[d], total})});
  return total;
}

}  // namespace

ValueId padded_form(ir::Builder& b, ValueId dense, const Padding& padding) {
  if (const std::optional<ValueId> known = recall_padded(b, dense, padding, kMostPaddedChoices)) return *known;
  const DensePlaces places(b, padding);
  const ValueId gathered = b.add(ir::Gather{}, {dense, places.position});
  return b.flatten(b.select(places.is_inside, gathered, b.zeros(b.type(gathered))));
}

bool has_padded_form(ir::Builder& b, ValueId dense, const Padding& padding) {
  return recall_padded(b, dense, padding, kMostPaddedChoices).has_value();
}

ValueId dense_form(ir::Builder& b, ValueId dense, const Padding& padding, ValueId padded) {
  if (const ir::Op* replaced = scatter_of_padded(b, dense, padding)) dense = replaced->operands[0];
  return b.add(ir::Scatter{/*distinct=*/true},
               {dense, DensePlaces(b, padding).for_scatter(b), b.reshape(padded, padding.bounds)});
}

ValueId PaddedPlaces::locate(const ir::Values& size, const ir::Values& offsets) {
  const ValueId dense = offset_within(b_, size, offsets);
  const std::optional<Padding> padding = padding_for(b_, size);
  if (!padding) return dense;
  const auto number = std::ranges::find(paddings_, *padding) - paddings_.begin();
  if (number == std::ssize(paddings_)) paddings_.push_back(*padding);
  ir::Values bounds;
  for (const ValueId extent : size) bounds.push_back(b_.integer(b_.facts().range(extent).high));
  // Other arithmetic may come to the same sum with no promise about its terms, so this is a value of its own.
  const ValueId marked = b_.add(ir::Variable{-1 - number}, {dense});
  places_.insert_or_assign(marked, Place{*padding, offset_within(b_, bounds, offsets)});
  return marked;
}

const PaddedPlaces::Place* PaddedPlaces::find(ValueId position, int64_t length) const {
  const auto found = places_.find(position);
  if (found == places_.end()) return nullptr;
  return ir::product(found->second.padding.bounds) / kMostPaddedPerElement <= length ? &found->second : nullptr;
}

}  // namespace offload::eval
