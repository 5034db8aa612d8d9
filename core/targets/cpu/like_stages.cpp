#include "core/targets/cpu/like_stages.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/ir/rewriter.h"
#include "core/targets/cpu/arrays/views.h"

namespace offload::cpu {
namespace {

using namespace ir;

// Code is better if it knows its numbers, so fewer stages than this share a function only if they are equal.
constexpr size_t kLeastSharers = 4;

uint64_t mix(uint64_t hash, uint64_t part) { return (std::rotl(hash, 23) ^ part) * 0x9e3779b97f4a7c15; }

// The numbers of an op that could be given at run time: a scalar's bits, or where a slice starts.
std::span<const int64_t> numbers_of(const Op& op) {
  if (const auto* constant = op.as<Constant>(); constant && constant->type.rank() == 0) return constant->bits;
  return op.as<Slice>() ? op.as<Slice>()->start : std::span<const int64_t>();
}

// Those of the graph's own ops that have such numbers. An If takes nothing but constants from outside.
std::set<OpId> find_literals(const Graph& graph) {
  std::set<OpId> literals;
  for (const OpId id : graph.main.ops) {
    if (!numbers_of(graph.op(id)).empty()) literals.insert(id);
  }
  for (const Op& branch : find_ops<If>(graph, graph.main)) {
    graph.for_each_use({If{}, {}, {}, branch.body}, [&](ValueId used) {
      if (const auto id = graph.defining_op(repeated_scalar(graph, used).value_or(used))) literals.erase(*id);
    });
  }
  return literals;
}

bool are_alike(const Region& a, const Region& b) {
  return a.parameters == b.parameters && a.ops == b.ops && a.yields == b.yields;
}

// Stages are built alike too, so their ops and values have the same ids.
bool are_alike(const StageGraph& first, const std::set<OpId>& literals, const StageGraph& second) {
  const Graph& a = first.graph;
  const Graph& b = second.graph;
  if (first.is_expendable != second.is_expendable || a.op_count() != b.op_count() || !are_alike(a.main, b.main) ||
      a.types(a.main.parameters) != b.types(b.main.parameters)) {
    return false;
  }
  for (size_t i = 0; i < a.op_count(); ++i) {
    const auto id = static_cast<OpId>(i);
    const Op& x = a.op(id);
    const Op& y = b.op(id);
    const bool is_literal = literals.contains(id) && x.kind.index() == y.kind.index() &&
                            (!x.as<Slice>() || x.as<Slice>()->step == y.as<Slice>()->step);
    if (!(is_literal || (x.kind == y.kind && x.place == y.place)) || x.operands != y.operands ||
        x.results != y.results || a.types(x.results) != b.types(y.results) || !are_alike(x.body, y.body)) {
      return false;
    }
  }
  return true;
}

struct Family {
  std::set<OpId> literals;
  std::vector<size_t> members;
};

std::vector<Family> find_families(const std::vector<StageGraph>& stages) {
  std::vector<Family> families;
  std::unordered_map<uint64_t, std::vector<size_t>> by_hash;
  for (size_t i = 0; i < stages.size(); ++i) {
    const Graph& graph = stages[i].graph;
    uint64_t hash = 0;
    for (const OpId id : graph.main.ops) {
      hash = mix(hash, sketch(graph, graph.op(id)));
      for (const ValueId operand : graph.op(id).operands) hash = mix(hash, index(operand));
    }
    std::vector<size_t>& candidates = by_hash[hash];
    const auto found = std::ranges::find_if(candidates, [&](size_t family) {
      return are_alike(stages[families[family].members[0]], families[family].literals, stages[i]);
    });
    if (found != candidates.end()) {
      families[*found].members.push_back(i);
    } else {
      candidates.push_back(families.size());
      families.push_back({find_literals(graph), {i}});
    }
  }
  return families;
}

// One of the numbers of a literal, which the members of a family do not agree on.
struct Difference {
  Range range;
  int64_t position = 0;  // in the table for its element type
};
using Differences = std::map<std::pair<OpId, size_t>, Difference>;
using Tables = std::map<Element, std::vector<int64_t>>;

Element element_of(const Op& literal) {
  return literal.as<Slice>() ? Element::kI64 : literal.as<Constant>()->type.element;
}

// Fills in each member's tables.
Differences find_differences(const std::vector<StageGraph>& stages, const Family& family, std::vector<Tables>& tables) {
  Differences differences;
  for (const OpId id : family.literals) {
    const Op& first = stages[family.members[0]].graph.op(id);
    for (size_t k = 0; k < numbers_of(first).size(); ++k) {
      std::vector<int64_t> numbers;
      numbers.reserve(family.members.size());
      for (const size_t member : family.members) numbers.push_back(numbers_of(stages[member].graph.op(id))[k]);
      const auto [low, high] = std::ranges::minmax(numbers);
      if (low == high) continue;
      differences[{id, k}] = {{low, high}, std::ssize(tables[0][element_of(first)])};
      for (size_t i = 0; i < numbers.size(); ++i) tables[i][element_of(first)].push_back(numbers[i]);
    }
  }
  return differences;
}

// Copies a stage, and loads the numbers that differ from tables.
class Generalizer : public Copier {
 public:
  Generalizer(const Graph& graph, Builder& b, const Differences& differences)
      : Copier(graph, b), b_(b), differences_(differences) {}

  Values run(const Tables& tables) {
    const Values arguments = b_.inputs(source().types(source().main.parameters));
    for (const auto& [element, numbers] : tables) tables_[element] = b_.input({element, {std::ssize(numbers)}});
    return apply(source().main, arguments);
  }

 private:
  void rewrite(const Op& op) override {
    const OpId id = *source().defining_op(op.result());
    const auto first = differences_.lower_bound({id, 0});
    if (first == differences_.end() || first->first.first != id) return copy(op);
    Values numbers;
    for (size_t k = 0; const int64_t bits : numbers_of(op)) {
      const auto found = differences_.find({id, k++});
      numbers.push_back(found == differences_.end() ? b_.integer(bits) : load(element_of(op), found->second));
    }
    bind(op.result(), op.as<Slice>() ? slice_from(op, numbers) : numbers[0]);
  }

  ValueId slice_from(const Op& slice, const Values& start) {
    const ValueId whole = lookup(slice.operands[0]);
    Affine offset;
    for (size_t d = 0; const int64_t stride : dense_strides(b_.type(whole).shape))
      offset = offset.plus(b_.facts().affine(start[d++]), stride);
    const Walk walk = *walk_of(source(), slice);
    return b_.add(Load{walk.shape, walk.strides}, {b_.flatten(whole), b_.sum(offset)});
  }

  // The clamp changes nothing, but tells later passes which positions are in range.
  ValueId load(Element element, const Difference& difference) {
    const ValueId number = b_.load(tables_.at(element), b_.integer(difference.position));
    if (element != Element::kI64) return number;
    const ValueId at_least = b_.apply(Function::kMax, {number, b_.integer(difference.range.low)});
    return b_.apply(Function::kMin, {at_least, b_.integer(difference.range.high)});
  }

  Builder& b_;
  const Differences& differences_;
  std::map<Element, ValueId> tables_;
};

StageGraph generalize(StageGraph stage, const Differences& differences, const Tables& tables) {
  if (differences.empty()) return stage;
  Builder b;
  Values results = Generalizer(stage.graph, b, differences).run(tables);
  stage.is_expendable.resize(stage.is_expendable.size() + tables.size());
  return {std::move(b).finish(std::move(results)), std::move(stage.is_expendable)};
}

}  // namespace

uint64_t sketch(const Graph& graph, const Op& op) {
  uint64_t hash = mix(op.kind.index(), op.operands.size());
  if (const auto* elementwise = op.as<Elementwise>()) hash = mix(hash, static_cast<uint64_t>(elementwise->function));
  for (const int64_t size : graph.type(op.result()).shape) hash = mix(hash, static_cast<uint64_t>(size));
  return hash;
}

SharedStages share_like_stages(std::vector<StageGraph> stages) {
  SharedStages shared{{}, std::vector<SharedStages::Use>(stages.size())};
  for (const Family& family : find_families(stages)) {
    std::vector<Tables> tables(family.members.size());
    const Differences differences = find_differences(stages, family, tables);
    const bool is_shared = differences.empty() || family.members.size() >= kLeastSharers;
    if (is_shared) shared.functions.push_back(generalize(std::move(stages[family.members[0]]), differences, tables[0]));
    for (size_t i = 0; const size_t member : family.members) {
      if (!is_shared) shared.functions.push_back(std::move(stages[member]));
      SharedStages::Use& use = shared.uses[member] = {shared.functions.size() - 1, {}};
      if (!is_shared) continue;
      for (auto& [element, numbers] : tables[i++])
        use.tables.push_back({{element, {std::ssize(numbers)}}, std::move(numbers)});
    }
  }
  return shared;
}

}  // namespace offload::cpu
