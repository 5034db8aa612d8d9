#include "core/targets/cpu/loops/fuse_columns.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "core/targets/cpu/loops/cycles.h"
#include "core/targets/cpu/loops/dependences.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;

// In elements. Shorter columns do better on lanes across them, and smaller matrices stay in the cache anyway.
constexpr int64_t kLeastHeight = 64;
constexpr int64_t kLeastMatrix = 1 << 16;

// If iteration i of a For touches only positions from `start + height * i` up to the next iteration's.
struct Columns {
  int64_t start;
  int64_t height;
  bool operator==(const Columns&) const = default;
};

using Footprints = std::map<ValueId, std::optional<Columns>>;  // by vector

void add(Footprints& all, ValueId vector, const std::optional<Columns>& columns) {
  const auto [known, is_new] = all.try_emplace(vector, columns);
  if (known->second != columns) known->second.reset();
}

// Fors to be joined, and the scalar ops between them that have to wait for their results.
class Group {
 public:
  explicit Group(const LoopAnalysis& analysis) : analysis_(analysis), graph_(analysis.graph()) {}

  // Takes as many of the ops as are worth it, from the first on. That is none, or at least two loops.
  std::span<const OpId> gather(std::span<const OpId> ops) {
    size_t taken = 0;
    for (size_t i = 0;
         i < ops.size() && (graph_.op(ops[i]).as<For>() ? join(graph_.op(ops[i])) : i > 0 && pass(graph_.op(ops[i])));
         ++i) {
      if (i > 0 && is_nest(graph_.op(ops[i]))) taken = i + 1;
    }
    return ops.first(taken);
  }

  bool waits(const Op& op) const { return waiting_.contains(op.result()); }

 private:
  bool is_nest(const Op& op) const {
    return op.as<For>() && std::ranges::any_of(op.body.ops, [&](OpId id) { return is_loop(graph_.op(id)); });
  }

  bool pass(const Op& op) {
    if (has_body(op.kind) || op.is(Trait::kForeign | Trait::kUpdatesPart)) return false;
    const auto is_late = [&](ValueId x) { return waiting_.contains(x) || results_.contains(x); };
    if (std::ranges::any_of(op.operands, is_late)) waiting_.insert(op.result());
    return true;
  }

  bool join(const Op& loop) {
    const bool is_alike = loops_.empty() ? is_nest(loop) && fixed_iterations(graph_, loop)
                                         : std::ranges::equal(std::span(loop.operands).first(2),
                                                              std::span((*loops_.begin())->operands).first(2));
    if (!is_alike || std::ranges::count(loop.as<For>()->folds, For::kCursor) > 0) return false;
    loops_.insert(&loop);
    Footprints own;
    Footprints made;
    std::set<ValueId> replaced;
    bool is_ready = true;
    graph_.for_each_use(loop, [&](ValueId used) {
      const bool is_total = results_.contains(used) && graph_.type(used).rank() == 0;
      is_ready &= !waiting_.contains(used) && !replaced_.contains(used) && !is_total;
    });
    add_loads(loop, loop.body, own);
    for (const State& state : states_of(loop)) {
      if (graph_.type(state.result).rank() == 0) continue;
      const std::optional<std::vector<Access>> accesses = find_nested_accesses(analysis_, state);
      if (!accesses || accesses->empty() || own.contains(state.first)) return false;
      for (const Access& access : *accesses) add(made, state.result, columns_of(loop, *access.op));
      if (graph_.defined_by<Undefined>(state.first)) continue;
      is_ready &= !results_.contains(state.first) || is_used_only_here(state.first);
      own[state.first] = made.at(state.result);
      replaced.insert(state.first);
    }
    bool gains = loops_.size() == 1;
    for (const auto& [vector, columns] : own) {
      if (!touched_.contains(vector)) continue;
      const bool is_same = columns && columns == touched_.at(vector);
      is_ready &= is_same || (!results_.contains(vector) && !replaced.contains(vector));
      gains |= is_same && (is_nest(loop) ? is_large(vector, *columns) : columns->height == 1);
    }
    for (const Footprints& some : {own, made}) {
      for (const auto& [vector, columns] : some) add(touched_, vector, columns);
    }
    results_.insert(loop.results.begin(), loop.results.end());
    replaced_.merge(replaced);
    return is_ready && gains;
  }

  // Of the vectors from outside the loop. One that is used in any other way has no columns.
  void add_loads(const Op& loop, const Region& region, Footprints& found) const {
    for (const OpId id : region.ops) {
      const Op& op = graph_.op(id);
      for (const ValueId x : op.operands) {
        if (graph_.type(x).rank() > 0 && !analysis_.is_within(x, loop) && !graph_.defined_by<Undefined>(x))
          add(found, x, op.as<Load>() ? columns_of(loop, op) : std::nullopt);
      }
      add_loads(loop, op.body, found);
    }
  }

  std::optional<Columns> columns_of(const Op& loop, const Op& access) const {
    Affine rest = analysis_.facts().affine(access.operands[1]);
    const auto term = rest.terms.extract(loop.body.parameters[0]);
    const std::optional<Range> within = analysis_.facts().bound(rest);
    if (!term || term.mapped() <= 0 || !within) return std::nullopt;
    // Columns start at a multiple of their height.
    const int64_t height = term.mapped();
    const int64_t start = within->low - (within->low % height + height) % height;
    return within->high - start < height ? std::optional(Columns{start, height}) : std::nullopt;
  }

  bool is_large(ValueId vector, const Columns& columns) const {
    return is_eager() || (columns.height >= kLeastHeight && graph_.type(vector).count() >= kLeastMatrix);
  }

  bool is_used_only_here(ValueId vector) const {
    return std::ranges::all_of(analysis_.uses().of(vector), [&](const Op* user) {
      while (user && !loops_.contains(user)) user = analysis_.owner(user->result());
      return user != nullptr;
    });
  }

  const LoopAnalysis& analysis_;
  const Graph& graph_;
  std::set<const Op*> loops_;
  std::set<ValueId> results_;
  std::set<ValueId> replaced_;  // the vectors that the loops start from
  std::set<ValueId> waiting_;
  Footprints touched_;
};

class ColumnFuser : public LoopRewriter {
 public:
  explicit ColumnFuser(const LoopAnalysis& analysis) : LoopRewriter(analysis) { plan(source().main); }

 private:
  struct Fusion {
    std::vector<const Op*> loops;
    std::vector<const Op*> after;
  };

  void plan(const Region& region) {
    for (std::span<const OpId> ops = region.ops; !ops.empty();) {
      Group group(analysis());
      const std::span<const OpId> taken = group.gather(ops);
      if (taken.empty()) plan(source().op(ops[0]).body);
      for (const OpId id : taken) {
        const Op& op = source().op(id);
        Fusion& fusion = fusions_[&source().op(taken.back())];
        if (op.as<For>() || group.waits(op))
          (op.as<For>() ? fusion.loops : fusion.after).push_back(&op), moved_.insert(&op);
      }
      ops = ops.subspan(std::max<size_t>(taken.size(), 1));
    }
  }

  void rewrite(const Op& op) override {
    if (const auto found = fusions_.find(&op); found != fusions_.end()) {
      fuse(found->second.loops);
      for (const Op* waiting : found->second.after) copy(*waiting);
    } else if (!moved_.contains(&op)) {
      op.as<While>() ? copy_loop(op, lookup(op.operands)) : copy(op);
    }
  }

  // A vector that one loop takes over from another is one state.
  void fuse(const std::vector<const Op*>& loops) {
    std::map<ValueId, size_t> numbers;  // by result
    Values first;
    For kind;
    for (const Op* loop : loops) {
      for (size_t i = 0; const State& state : states_of(*loop)) {
        const auto earlier = numbers.find(state.first);
        numbers[state.result] = earlier == numbers.end() ? first.size() : earlier->second;
        if (earlier == numbers.end()) first.push_back(state.first), kind.folds.push_back(loop->as<For>()->folds[i]);
        ++i;
      }
    }
    const Values start = lookup(first);
    const auto iteration = [&](ValueId index, Values state) {
      // The loops before the one that replaces a vector read it from the state, or it would have to be copied.
      for (size_t k = 0; k < first.size(); ++k) {
        if (source().type(first[k]).rank() > 0 && !source().defined_by<Undefined>(first[k])) bind(first[k], state[k]);
      }
      for (const Op* loop : loops) {
        bind(loop->body.parameters[0], index);
        for (const State& own : states_of(*loop)) bind(own.parameter, state[numbers.at(own.result)]);
        rewrite_ops(loop->body);
        for (const State& own : states_of(*loop)) bind(own.result, state[numbers.at(own.result)] = lookup(own.next));
      }
      return state;
    };
    const Builder::From from(builder(), loops.back()->place);
    const Values last =
        builder().for_each(lookup(loops[0]->operands[0]), lookup(loops[0]->operands[1]), start, kind, iteration);
    bind(first, start);
    for (const auto& [result, number] : numbers) bind(result, last[number]);
  }

  std::map<const Op*, Fusion> fusions_;  // by their last loops
  std::set<const Op*> moved_;
};

}  // namespace

Graph fuse_columns(const Graph& graph) {
  const LoopAnalysis analysis(graph);
  return ColumnFuser(analysis).run();
}

}  // namespace offload::cpu
