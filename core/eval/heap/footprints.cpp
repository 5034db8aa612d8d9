#include "core/eval/heap/footprints.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/eval/heap/memory.h"
#include "core/eval/values/layout.h"
#include "core/ir/rewriter.h"

namespace offload::eval {
namespace {

using ir::ValueId;
using enum ir::Function;
using Kind = ir::Footprint::Kind;

// Up to this size, comparing an array with a copy is quicker than fetching another result.
constexpr int64_t kMostComparedBytes = 4096;
// Each list of positions is a result, so the scatters before these many are left to the device.
constexpr size_t kMostLists = 8;

// Whether so many elements of an array are better copied one by one.
bool is_short(int64_t count, int64_t length) { return count <= length / 8; }

// The scalar that every element is, if that is evident.
std::optional<ValueId> uniform(const ir::Graph& graph, ValueId tensor) {
  const ir::Op* op = graph.defined_by<ir::Broadcast>(tensor);
  return op && graph.type(op->operands[0]).rank() == 0 ? std::optional(op->operands[0]) : std::nullopt;
}

bool is_all_marked(Context& cx, const Columns& marks) {
  const std::optional<ValueId> flag =
      marks.vectors.empty() ? std::nullopt : uniform(cx.builder.graph(), marks.vectors[0]);
  return flag && cx.conditions.without(cx.guard, cx.conditions.of(*flag)) == Condition::kNever;
}

std::vector<bool> padding_of(Host& host, Object eltype) {
  std::vector<bool> is_padding(static_cast<size_t>(host.info(eltype).size), true);
  for (const auto& [element, offset] : leaves_of(host, eltype)) {
    std::fill_n(is_padding.begin() + offset, std::max(width(element) / 8, 1), false);
  }
  return std::ranges::count(is_padding, true) > 0 ? is_padding : std::vector<bool>();
}

size_t position_among(const ir::Values& values, ValueId value) {
  return static_cast<size_t>(std::ranges::find(values, value) - values.begin());
}

class Simplifier {
 public:
  explicit Simplifier(const ir::Graph& graph)
      : results_(ir::inline_graph(b_, graph, b_.inputs(graph.types(graph.main.parameters)))) {}

  ir::Graph finish() && { return std::move(b_).finish(std::move(results_)); }

  void simplify(Mutable& array, bool is_resident, bool may_patch) {
    ir::Footprint& footprint = array.footprint;
    ValueId marks = results_[footprint.results.at(0)];
    footprint.results.clear();
    const std::vector<List> lists = take_lists(marks);
    const std::optional<ValueId> count = leading(marks);
    const int64_t known = count ? graph_.splat(*count).value_or(-1) : -1;
    if (known == array.length) {
      footprint.kind = Kind::kAll;
    } else if (is_resident || (!count && is_carried(marks))) {
      footprint.kind = Kind::kChangedScalars;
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
    const ir::Op* op = graph_.defined_by<ir::Scatter>(marks);
    for (; op && graph_.splat(op->operands[2]) == 1 && lists.size() < kMostLists;
         op = graph_.defined_by<ir::Scatter>(marks)) {
      lists.push_back({op, b_.flatten(op->operands[1])});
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
      const size_t stored = own->as<ir::Scatter>() ? 2 : 1;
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
    if (const auto flag = uniform(graph_, flags)) return b_.select(*flag, all, b_.integer(0));
    if (const ir::Op* loop = graph_.defined_by<ir::While>(flags)) {
      const size_t state = position_among(loop->results, flags);
      const auto before = graph_.splat(loop->body.yields[state]) == 1 ? leading(loop->operands[state]) : std::nullopt;
      return before ? std::optional(b_.select(loop->operands[0], all, *before)) : std::nullopt;
    }
    const ir::Op* op = graph_.defined_by<ir::Elementwise>(flags);
    if (!op) return std::nullopt;
    const ir::Function function = op->as<ir::Elementwise>()->function;
    if (function == kAnd || function == kOr) {
      const std::optional<ValueId> x = leading(op->operands[0]);
      const std::optional<ValueId> y = x ? leading(op->operands[1]) : std::nullopt;
      return y ? std::optional(b_.apply(function == kAnd ? kMin : kMax, {*x, *y})) : std::nullopt;
    }
    const ir::Dims& shape = b_.type(flags).shape;
    const auto limit = function == kLt || function == kLe ? uniform(graph_, op->operands[1]) : std::nullopt;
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

std::optional<CellId> marks_for_store(Context& cx, CellId memory) {
  const Cell& cell = cx.heap[memory];
  if (!cell.input || is_marks(cx, memory)) return std::nullopt;
  if (cx.is_rewriting) cx.table.rewritten.insert(*cell.input);
  if (cx.is_rewriting || cell.length * cx.host.info(cell.columns->members[0]).size <= kMostComparedBytes) {
    return std::nullopt;
  }
  const auto [found, is_new] = cx.table.marks.try_emplace(*cell.input);
  if (is_new) {
    // As a part of the input, the marks are older than every loop and attempt.
    Cell marks;
    marks.type = cell.type;
    marks.length = cell.length;
    marks.input = cell.input;
    marks.columns = Columns{{cx.known.bool_type}, {}, {}, {}};
    found->second = cx.heap.add(std::move(marks));
  }
  return is_all_marked(cx, *cx.heap[found->second].columns) ? std::nullopt : std::optional(found->second);
}

bool is_marks(const Context& cx, CellId id) {
  const auto found = cx.heap[id].input ? cx.table.marks.find(*cx.heap[id].input) : cx.table.marks.end();
  return found != cx.table.marks.end() && found->second == id;
}

ir::Footprint footprint_of(Context& cx, CellId memory, ir::Values& results) {
  const Cell& cell = cx.heap[memory];
  ir::Footprint footprint{.is_padding = padding_of(cx.host, cell.columns->members[0])};
  if (cx.table.rewritten.contains(*cell.input)) {
    footprint.kind = Kind::kChangedBytes;
  } else if (const auto marks = cx.table.marks.find(*cell.input); marks != cx.table.marks.end()) {
    footprint.kind = Kind::kListed;
    footprint.results = {results.size()};
    results.push_back(flush(cx, cx.heap.refine(marks->second))[0]);
  }
  return footprint;
}

void simplify_footprints(ir::Graph& graph, Interface& interface, const std::vector<bool>& is_resident, bool may_patch) {
  const auto has_marks = [](const Mutable& object) { return object.footprint.kind == Kind::kListed; };
  if (std::ranges::none_of(interface.mutables, has_marks)) return;
  Simplifier simplifier(graph);
  for (Mutable& object : interface.mutables) {
    if (has_marks(object)) simplifier.simplify(object, is_resident[*object.input], may_patch);
  }
  graph = std::move(simplifier).finish();
}

ir::Graph without_patched_arrays(const ir::Graph& graph, const Interface& interface) {
  ir::Builder b;
  ir::Values results = ir::inline_graph(b, graph, b.inputs(graph.types(graph.main.parameters)));
  for (const Mutable& object : interface.mutables) {
    if (!object.footprint.patches.empty()) results[object.data[0].result] = b.zeros({ir::Element::kI8, {0}});
  }
  return std::move(b).finish(std::move(results));
}

}  // namespace offload::eval
