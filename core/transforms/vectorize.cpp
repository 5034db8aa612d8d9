#include "core/transforms/vectorize.h"

#include <algorithm>
#include <unordered_map>

#include "core/ir/rewriter.h"
#include "core/ir/rules.h"
#include "core/ir/rules/batching.h"

namespace offload::transforms {
namespace {

using namespace ir;
using enum Function;

// The lanes of nested maps are listed innermost first, so a value always varies over a suffix of them.
class LaneAnalysis {
 public:
  LaneAnalysis(const Graph& graph, const std::function<bool(const Op&)>& keeps)
      : graph_(graph), keeps_(keeps), facts_(graph), ranks_(graph.value_count()) {
    visit(graph.main, 0);
  }

  // The length of that suffix.
  int64_t rank(ValueId value) const { return ranks_[index(value)]; }
  const IntegerFacts& facts() const { return facts_; }

  // For a map's parameter, its place among the lanes, counted from the end.
  std::optional<int64_t> lane(ValueId value) const {
    const auto found = lanes_.find(value);
    return found == lanes_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  void visit(const Region& region, int64_t lanes) {
    for (const OpId id : region.ops) {
      const Op& op = graph_.op(id);
      if (op.as<Map>() && lanes == 0 && keeps_(op)) {
        visit(op.body, lanes);
      } else if (op.as<Map>()) {
        visit_map(op, lanes);
      } else if (op.as<While>()) {
        visit_loop(op, lanes);
      } else if (op.as<CustomGradient>()) {
        visit_custom(op, lanes);
      } else {
        for (const ValueId operand : op.operands) raise(op.result(), rank(operand));
        facts_.learn(op);
      }
    }
  }

  void visit_map(const Op& op, int64_t outer) {
    const int64_t lanes = outer + std::ssize(op.body.parameters);
    for (int64_t place = lanes; const ValueId parameter : op.body.parameters) {
      raise(parameter, lanes);
      lanes_[parameter] = place--;
    }
    visit(op.body, lanes);
    for (const ValueId result : op.results) raise(result, outer);
  }

  void visit_loop(const Op& op, int64_t lanes) {
    const Values& state = op.body.parameters;
    for (size_t i = 0; i < state.size(); ++i) raise(state[i], rank(op.operands[i]));
    const int64_t enclosing = diverging_;
    for (bool changed = true; changed;) {
      diverging_ = std::max(enclosing, rank(state[0]));
      visit(op.body, lanes);
      changed = rank(state[0]) > 0 && raise(state[0], enclosing);
      for (size_t i = 0; i < state.size(); ++i) {
        changed |= raise(state[i], rank(op.body.yields[i]));
        // A state that all lanes agree on, such as a counter, is the same for those that are still going.
        if (rank(state[i]) > 0) changed |= raise(state[i], rank(state[0]));
      }
    }
    diverging_ = enclosing;
    for (size_t i = 0; i < state.size(); ++i) raise(op.results[i], std::max(rank(state[i]), rank(state[0])));
  }

  void visit_custom(const Op& op, int64_t lanes) {
    for (const ValueId parameter : op.body.parameters) raise(parameter, lanes);
    visit(op.body, lanes);
    for (const ValueId result : op.results) raise(result, lanes);
  }

  bool raise(ValueId value, int64_t at_least) {
    return std::exchange(ranks_[index(value)], std::max(rank(value), at_least)) < at_least;
  }

  const Graph& graph_;
  const std::function<bool(const Op&)>& keeps_;
  IntegerFacts facts_;
  std::vector<int64_t> ranks_;
  std::unordered_map<ValueId, int64_t> lanes_;
  int64_t diverging_ = 0;  // the rank of the flags of the loops around
};

class Vectorizer : public Rewriter {
 public:
  Vectorizer(const Graph& graph, const std::function<bool(const Op&)>& keeps)
      : Rewriter(graph), analysis_(graph, keeps) {}

 private:
  // An op that varies.
  class Site : public Batching {
   public:
    Site(Vectorizer& owner, const Op& op) : Batching(owner.b_, owner.lanes_of(op.result())), owner_(owner), op_(op) {}

    const Type& result_type() const override { return owner_.source().type(op_.result()); }
    const Type& operand_type(size_t i) const override { return owner_.source().type(op_.operands[i]); }
    size_t operand_count() const override { return op_.operands.size(); }
    ValueId operand(size_t i) const override { return owner_.lookup(op_.operands[i]); }

    std::optional<Strided> strided(size_t i) const override {
      const LaneAnalysis& analysis = owner_.analysis_;
      const Affine form = analysis.facts().affine(op_.operands[i]);
      Affine uniform{form.constant, {}};
      Dims strides(lanes.size());
      for (const auto& [value, coefficient] : form.terms) {
        if (const auto lane = analysis.lane(value)) {
          *(strides.end() - *lane) += coefficient;
        } else if (analysis.rank(value) == 0) {
          uniform = uniform.plus(b.facts().affine(owner_.lookup(value)), coefficient);
        } else {
          return std::nullopt;
        }
      }
      return Strided{b.sum(uniform), std::move(strides)};
    }

   private:
    Vectorizer& owner_;
    const Op& op_;
  };

  void rewrite(const Op& op) override {
    if (op.as<Map>())
      return op.body.parameters.empty() || analysis_.lane(op.body.parameters[0]) ? inline_map(op) : copy(op);
    if (op.as<While>()) return rewrite_loop(op);
    if (op.as<CustomGradient>()) return rewrite_custom(op);
    if (analysis_.rank(op.result()) == 0) return copy(op);
    bind(op.result(), batch(op.kind, Site(*this, op)));
  }

  void inline_map(const Op& op) {
    const Dims outer = std::exchange(lanes_, join(op.as<Map>()->shape, lanes_));
    for (int64_t d = 0; const ValueId parameter : op.body.parameters) bind(parameter, b_.add(Iota{lanes_, d++}));
    rewrite_ops(op.body);
    for (size_t i = 0; i < op.results.size(); ++i) bind(op.results[i], spread(op.body.yields[i], lanes_));
    lanes_ = outer;
  }

  void rewrite_loop(const Op& op) {
    const Values& state = op.body.parameters;
    Values operands;
    for (size_t i = 0; i < state.size(); ++i) operands.push_back(spread(op.operands[i], lanes_of(state[i])));
    if (analysis_.rank(state[0]) > 0) return rewrite_diverging_loop(op, operands);
    bind(op.results, b_.loop(operands, [&](const Values& in) { return take_iteration(op, in); }, *op.as<While>()));
  }

  Values take_iteration(const Op& loop, const Values& state) {
    bind(loop.body.parameters, state);
    rewrite_ops(loop.body);
    Values next;
    for (size_t i = 0; i < state.size(); ++i)
      next.push_back(spread(loop.body.yields[i], lanes_of(loop.body.parameters[i])));
    return next;
  }

  // The new state is: whether any lane is going, the results so far, and the states that all lanes share.
  void rewrite_diverging_loop(const Op& op, Values first) {
    // A lane that has left the loop around this one has a state that Julia never reaches, from which this may not end.
    if (going_) first[0] = b_.apply(kAnd, {first[0], b_.broadcast_leading(*going_, b_.type(first[0]).shape)});
    const auto is_shared = [&](size_t i) { return analysis_.rank(op.body.parameters[i]) == 0; };
    const auto pack = [&](const Values& state, const auto& result) {
      Values packed;
      for (size_t i = 0; i < state.size(); ++i) {
        packed.push_back(result(i, is_shared(i) ? b_.broadcast(state[i], shape_of(op.results[i])) : state[i]));
      }
      for (size_t i = 0; i < state.size(); ++i) {
        if (is_shared(i)) packed.push_back(state[i]);
      }
      return concat({b_.add(Reduce{kOr, sequence(0, b_.type(packed[0]).rank())}, {packed[0]})}, packed);
    };
    const auto iteration = [&](const Values& packed) {
      Unpacker in(Values(packed.begin() + 1, packed.end()));
      const Values results = in.some(first.size());
      Values state = results;
      for (size_t i = 0; i < state.size(); ++i) state[i] = is_shared(i) ? in.one() : state[i];
      const std::optional<ValueId> enclosing = std::exchange(going_, results[0]);
      const Values next = take_iteration(op, state);
      going_ = enclosing;
      return pack(next, [&](size_t i, ValueId x) {
        return b_.select(b_.broadcast_leading(results[0], b_.type(x).shape), x, results[i]);
      });
    };
    const Values packed = b_.loop(pack(first, [](size_t /*i*/, ValueId x) { return x; }), iteration, *op.as<While>());
    bind(op.results, Values(packed.begin() + 1, packed.end()));
  }

  void rewrite_custom(const Op& op) {
    const Values operands = spread(op.operands, lanes_);
    b_.open();
    for (size_t i = 0; const ValueId old : op.body.parameters) bind(old, b_.parameter(b_.type(operands[i++])));
    rewrite_ops(op.body);
    bind(op.results, b_.close(op.kind, operands, spread(op.body.yields, lanes_)));
  }

  Dims lanes_of(ValueId old) const { return {lanes_.end() - analysis_.rank(old), lanes_.end()}; }

  Dims shape_of(ValueId old) const { return join(source().type(old).shape, lanes_of(old)); }

  // A value of the source, given all of `lanes`.
  ValueId spread(ValueId old, const Dims& lanes) {
    return b_.broadcast_between(lookup(old), source().type(old).rank(), lanes);
  }

  Values spread(Values values, const Dims& lanes) {
    for (ValueId& value : values) value = spread(value, lanes);
    return values;
  }

  Builder& b_ = builder();
  LaneAnalysis analysis_;
  Dims lanes_;
  std::optional<ValueId> going_;  // the lanes that are still in the innermost loop that diverges
};

}  // namespace

Graph vectorize_except(const Graph& graph, const std::function<bool(const Op&)>& keeps) {
  return Vectorizer(graph, keeps).run();
}

Graph vectorize(const Graph& graph) {
  return vectorize_except(graph, [](const Op& /*map*/) { return false; });
}

}  // namespace offload::transforms
