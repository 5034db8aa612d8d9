#include "core/driver/simplify_footprints.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/driver/in_place.h"
#include "core/ir/rewriter.h"

namespace offload::driver {
namespace {

using ir::ValueId;
using signature::Mutable, signature::Signature;
using enum ir::Function;
using FootprintKind = signature::Footprint::Kind;

// Each list of positions is a result, so the scatters before these many are left to the device.
constexpr size_t kMostLists = 8;

// Whether so many elements of an array are better copied one by one.
bool is_short(int64_t count, int64_t length) { return count <= length / 8; }

size_t position_among(const ir::Values& values, ValueId value) {
  return static_cast<size_t>(std::ranges::find(values, value) - values.begin());
}

// Marks that every iteration sets, as the steps of a stencil do, say only whether the loop was entered.
class MarkHoister : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const ir::Op& op) override {
    copy(op);
    for (size_t i = 1; op.as<ir::While>() && i < op.results.size(); ++i) {
      const ir::Type& type = source().type(op.results[i]);
      if (type.element != ir::Element::kI1 || type.rank() == 0 || source().splat(op.body.yields[i]) != 1) continue;
      const ValueId is_entered = builder().broadcast_leading(lookup(op.operands[0]), type.shape);
      bind(op.results[i], builder().apply(kOr, {is_entered, lookup(op.operands[i])}));
    }
  }
};

class Simplifier {
 public:
  explicit Simplifier(const ir::Graph& graph)
      : results_(ir::inline_graph(b_, graph, b_.inputs(graph.types(graph.main.parameters)))) {}

  ir::Graph finish() && { return std::move(b_).finish(std::move(results_)); }

  void simplify(Mutable& array, bool is_resident, bool may_patch, bool is_stored_in_place) {
    signature::Footprint& footprint = array.footprint;
    ValueId marks = results_[footprint.results.at(0)];
    footprint.results.clear();
    const std::vector<List> lists = take_lists(marks);
    const std::optional<ValueId> count = leading(marks);
    const int64_t known = count ? graph_.splat(*count).value_or(-1) : -1;
    if (known == array.length) {
      footprint.kind = FootprintKind::kAll;
    } else if (is_resident || (!count && is_carried(marks)) ||
               (is_stored_in_place && (known != 0 || find_patches(array, lists).empty()))) {
      footprint.kind = FootprintKind::kChangedScalars;
    } else {
      for (const List& list : std::views::reverse(lists)) footprint.results.push_back(result(list.positions));
      if (known != 0) footprint.results.push_back(result(count.value_or(marks)));
      if (known != 0 || !may_patch) return;
      for (const ValueId patch : find_patches(array, lists)) footprint.patches.push_back(result(patch));
    }
  }

 private:
  // The positions that one update of the marks sets.
  struct List {
    const ir::Op* update = nullptr;
    ValueId positions{};
  };

  // Takes the last updates off `marks`, the latest first, where a list says the same more cheaply.
  std::vector<List> take_lists(ValueId& marks) {
    std::vector<List> lists;
    const auto is_list = [&](const ir::Op& update) {
      const bool is_short_store =
          update.as<ir::Store>() && is_short(b_.type(update.operands[2]).count(), b_.type(marks).count());
      return (update.as<ir::Scatter>() || is_short_store) && graph_.splat(update.operands[2]) == 1;
    };
    const ir::Op* op = graph_.definition(marks);
    for (; op && is_list(*op) && lists.size() < kMostLists; op = graph_.definition(marks)) {
      lists.push_back({op, b_.flatten(op->as<ir::Store>() ? positions_stored(*op) : op->operands[1])});
      marks = op->operands[0];
    }
    op = graph_.defined_by<ir::DynamicUpdate>(ir::unshaped(graph_, marks));
    if (op && graph_.splat(op->operands[0]) == 0 &&
        is_short(b_.type(op->operands[1]).count(), b_.type(marks).count())) {
      lists.push_back({op, positions_in_box(*op)});
      marks = b_.flatten(op->operands[0]);
    }
    return lists;
  }

  ValueId positions_stored(const ir::Op& store) {
    const ValueId steps = b_.positions(b_.type(store.operands[2]).shape, store.as<ir::Store>()->strides);
    return b_.select(store.operands[3], b_.apply(kAdd, {steps, store.operands[1]}), b_.integer(-1));
  }

  ValueId positions_in_box(const ir::Op& update) {
    const ir::Dims strides = ir::dense_strides(b_.type(update.operands[0]).shape);
    ValueId positions = b_.positions(b_.type(update.operands[1]).shape, strides);
    for (size_t d = 0; d < strides.size(); ++d) {
      positions = b_.apply(kAdd, {positions, b_.apply(kMul, {update.operands[2 + d], b_.integer(strides[d])})});
    }
    return b_.flatten(b_.select(update.operands[1], positions, b_.integer(-1)));
  }

  // What the array's own updates store, the earliest first, or nothing unless they are at the same places as its
  // marks'.
  ir::Values find_patches(const Mutable& array, const std::vector<List>& lists) {
    ir::Values patches;
    int64_t count = 0;
    for (ValueId vector = results_[array.data[0].result]; const List& list : lists) {
      const ir::Op* own = graph_.definition(ir::unshaped(graph_, vector));
      if (!own || own->kind != list.update->kind) return {};
      const size_t stored = own->as<ir::DynamicUpdate>() ? 1 : 2;
      for (size_t i = 0; i < own->operands.size(); ++i) {
        const ValueId x = own->operands[i];
        const ValueId y = list.update->operands.at(i);
        if (i == 0 || i == stored ? b_.type(x).shape != b_.type(y).shape : x != y) return {};
      }
      patches.insert(patches.begin(), b_.flatten(own->operands[stored]));
      count += b_.type(patches[0]).count();
      vector = own->operands[0];
    }
    return is_short(count, array.length) ? patches : ir::Values();
  }

  // How many flags are true, if those are evidently the first ones.
  std::optional<ValueId> leading(ValueId flags) {
    if (const auto found = counts_.find(flags); found != counts_.end()) return found->second;
    const std::optional<ValueId> count = count_leading(ir::unshaped(graph_, flags));
    return counts_[flags] = count;
  }

  std::optional<ValueId> count_leading(ValueId flags) {
    const ValueId all = b_.integer(b_.type(flags).count());
    if (const auto flag = repeated_scalar(graph_, flags)) return b_.select(*flag, all, b_.integer(0));
    const ir::Op* op = graph_.defined_by<ir::Elementwise>(flags);
    if (!op) return std::nullopt;
    const ir::Function function = op->as<ir::Elementwise>()->function;
    if (function == kAnd || function == kOr) {
      const std::optional<ValueId> x = leading(op->operands[0]);
      const std::optional<ValueId> y = x ? leading(op->operands[1]) : std::nullopt;
      return y ? std::optional(b_.apply(function == kAnd ? kMin : kMax, {*x, *y})) : std::nullopt;
    }
    const ir::Dims& shape = b_.type(flags).shape;
    const auto limit = function == kLt || function == kLe ? repeated_scalar(graph_, op->operands[1]) : std::nullopt;
    if (!limit || op->operands[0] != b_.positions(shape, ir::dense_strides(shape))) return std::nullopt;
    return b_.apply(kAdd, {b_.apply(kMin, {*limit, all}), b_.integer(function == kLe ? 1 : 0)});
  }

  // Whether a sequential loop computes the flags. A further store in each iteration costs more than a comparison.
  bool is_carried(ValueId flags) const {
    std::unordered_set<ValueId> seen;
    for (ir::Values pending = {flags}; !pending.empty();) {
      const ValueId value = pending.back();
      pending.pop_back();
      const ir::Op* op = graph_.definition(value);
      const ir::Type& type = graph_.type(value);
      if (!op || type.element != ir::Element::kI1 || type.rank() == 0 || !seen.insert(value).second) continue;
      if (const auto* loop = op->as<ir::While>()) {
        if (loop->most_iterations != 1) return true;
        const size_t state = position_among(op->results, value);
        pending.insert(pending.end(), {op->operands[state], op->body.yields[state]});
      } else {
        pending.insert(pending.end(), op->operands.begin(), op->operands.end());
      }
    }
    return false;
  }

  // Arrays that are written under one condition share a result.
  size_t result(ValueId value) {
    const auto [found, is_new] = added_.try_emplace(value, results_.size());
    if (is_new) results_.push_back(value);
    return found->second;
  }

  ir::Builder b_;
  const ir::Graph& graph_ = b_.graph();
  ir::Values results_;
  std::unordered_map<ValueId, size_t> added_;
  std::unordered_map<ValueId, std::optional<ValueId>> counts_;
};

}  // namespace

void simplify_footprints(ir::Graph& graph, Signature& signature, const std::vector<bool>& is_resident, bool may_patch,
                         bool may_lend) {
  const auto has_marks = [&](const Mutable& object) {
    const std::vector<size_t>& lists = object.footprint.results;
    return lists.size() == 1 && graph.type(graph.main.yields[lists[0]]).element == ir::Element::kI1;
  };
  if (std::ranges::none_of(signature.mutables, has_marks)) return;
  Simplifier simplifier(MarkHoister(graph).run());
  for (Mutable& object : signature.mutables) {
    if (!has_marks(object)) continue;
    simplifier.simplify(object, is_resident[*object.input], may_patch,
                        may_lend && is_only_stored_to(graph, signature, object));
  }
  graph = std::move(simplifier).finish();
}

ir::Graph without_patched_arrays(const ir::Graph& graph, const Signature& signature) {
  const auto is_patched = [](const Mutable& object) { return !object.footprint.patches.empty(); };
  if (std::ranges::none_of(signature.mutables, is_patched)) return graph;
  ir::Builder b;
  ir::Values results = ir::inline_graph(b, graph, b.inputs(graph.types(graph.main.parameters)));
  for (const Mutable& object : signature.mutables) {
    if (is_patched(object)) results[object.data[0].result] = b.zeros({ir::Element::kI8, {0}});
  }
  return std::move(b).finish(std::move(results));
}

}  // namespace offload::driver
