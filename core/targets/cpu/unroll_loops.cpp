#include "core/targets/cpu/unroll_loops.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "core/analysis/loop_analysis.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;

constexpr int kIterationsAtOnce = 4;

// Other loops would not repay the time that their copies take to compile.
constexpr int64_t kMinIterations = 256;
constexpr size_t kMaxOps = 64;

bool is_short_and_scalar(const Graph& graph, const Region& body) {
  return body.ops.size() <= kMaxOps && std::ranges::all_of(body.ops, [&](OpId id) {
           const Op& op = graph.op(id);
           if (op.as<Reshape>()) return true;
           const ValueId moved = op.as<DynamicUpdate>() ? op.operands[1] : op.result();
           return (op.is(Trait::kPointwise) || op.as<Bitcast>() || op.as<DynamicSlice>() || op.as<DynamicUpdate>()) &&
                  graph.type(moved).count() == 1;
         });
}

// Whether the flag of any later iteration follows from integer arithmetic on the state, so that it is cheap to ask
// early.
bool is_foreseeable(const Graph& graph, const Region& body) {
  std::unordered_set<ValueId> needed = {body.yields[0]};
  for (size_t before = 0; before != needed.size();) {
    before = needed.size();
    for (const OpId id : body.ops | std::views::reverse) {
      const Op& op = graph.op(id);
      if (!needed.contains(op.result())) continue;
      if (op.as<DynamicSlice>() || is_float(graph.type(op.result()).element)) return false;
      needed.insert(op.operands.begin(), op.operands.end());
    }
    for (size_t i = 0; i < body.parameters.size(); ++i) {
      if (needed.contains(body.parameters[i])) needed.insert(body.yields[i]);
    }
  }
  return true;
}

// Accesses to single elements that read none which an earlier one has read or written. LLVM cannot tell whether two
// positions are the same once XLA has clamped them. Every position must be inside its vector.
class KnownElements {
 public:
  explicit KnownElements(Builder& b) : b_(b) {}

  ValueId read(ValueId vector, ValueId position) {
    const auto [known, is_new] = known_[vector].try_emplace(position);
    known->second = is_new ? b_.add(DynamicSlice{{1}}, {vector, position}) : computed_once(known->second);
    return known->second;
  }

  ValueId write(ValueId vector, ValueId element, ValueId position) {
    Elements elements = {{position, element}};
    for (const auto& [other, value] : known_[vector]) {
      if (b_.facts().decide(Function::kEq, other, position) == false) elements.emplace(other, value);
    }
    const ValueId updated = b_.add(DynamicUpdate{}, {vector, element, position});
    known_[updated] = std::move(elements);
    return updated;
  }

 private:
  using Elements = std::map<ValueId, ValueId>;  // by position

  // XLA would otherwise fuse all the earlier iterations' arithmetic into each update.
  ValueId computed_once(ValueId value) {
    if (b_.graph().defined_by<DynamicSlice>(value) || b_.graph().defined_by<Call>(value)) return value;
    b_.open();
    const ValueId inside = b_.parameter(b_.type(value));
    return b_.close(Call{}, {value}, {inside}).front();
  }

  Builder& b_;
  std::map<ValueId, Elements> known_;  // by vector
};

class Unroller : public Rewriter {
 public:
  explicit Unroller(const LoopAnalysis& analysis) : Rewriter(analysis.graph()), facts_(analysis.facts()) {}

 private:
  void rewrite(const Op& op) override {
    if (elements_ && is_never_clamped(op)) {
      const Values in = lookup(op.operands);
      return bind(op.result(),
                  op.as<DynamicSlice>() ? elements_->read(in[0], in[1]) : elements_->write(in[0], in[1], in[2]));
    }
    const auto* kind = op.as<While>();
    if (!kind || kind->most_iterations < kMinIterations || !is_short_and_scalar(source(), op.body) ||
        !is_foreseeable(source(), op.body)) {
      return copy(op);
    }
    // The state of the first loop is that of the second, behind a flag of its own.
    const auto several = [&](const Values& flagged) {
      Values state(flagged.begin() + 1, flagged.end());
      elements_.emplace(b_);
      for (int i = 0; i < kIterationsAtOnce; ++i) state = apply(op.body, state);
      elements_.reset();
      return concat({do_several_remain(op, state)}, state);
    };
    const Values start = lookup(op.operands);
    Unpacker most(
        b_.loop(concat({do_several_remain(op, start)}, start), several, {kind->most_iterations / kIterationsAtOnce}));
    most.one();
    const auto one = [&](const Values& state) { return apply(op.body, state); };
    bind(op.results, b_.loop(most.rest(), one, {kIterationsAtOnce - 1}));
  }

  // All of these iterations but their flags is dead code.
  ValueId do_several_remain(const Op& loop, Values state) {
    ValueId remain = state[0];
    for (int i = 1; i < kIterationsAtOnce; ++i) {
      state = apply(loop.body, state);
      remain = b_.apply(Function::kAnd, {remain, state[0]});
    }
    return remain;
  }

  bool is_never_clamped(const Op& op) const {
    if (!op.as<DynamicSlice>() && !op.as<DynamicUpdate>()) return false;
    const Type& array = source().type(op.operands[0]);
    return array.rank() == 1 && facts_.range(op.operands.back()).within({0, array.count() - 1});
  }

  Builder& b_ = builder();
  const IntegerFacts& facts_;              // of the source
  std::optional<KnownElements> elements_;  // within several iterations
};

}  // namespace

Graph unroll_loops(const Graph& graph) {
  const LoopAnalysis analysis(graph);
  return Unroller(analysis).run();
}

}  // namespace offload::cpu
