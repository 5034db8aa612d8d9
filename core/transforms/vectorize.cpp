#include "core/transforms/vectorize.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "core/ir/rewriter.h"

namespace offload::transforms {
namespace {

using namespace ir;
using enum Function;

// The lanes of nested maps are listed innermost first, so a value always varies over a suffix of them.
class LaneAnalysis {
 public:
  explicit LaneAnalysis(const Graph& graph) : graph_(graph), facts_(graph), ranks_(graph.value_count()) {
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
      if (op.as<Map>()) {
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
  IntegerFacts facts_;
  std::vector<int64_t> ranks_;
  std::unordered_map<ValueId, int64_t> lanes_;
  int64_t diverging_ = 0;  // the rank of the flags of the loops around
};

class Vectorizer : public Rewriter {
 public:
  explicit Vectorizer(const Graph& graph) : Rewriter(graph), analysis_(graph) {}

 private:
  // An op that varies, and the lanes that it varies over.
  struct Site {
    const Op& op;
    Dims lanes;
  };

  void rewrite(const Op& op) override {
    if (op.as<Map>()) return inline_map(op);
    if (op.as<While>()) return rewrite_loop(op);
    if (op.as<CustomGradient>()) return rewrite_custom(op);
    if (analysis_.rank(op.result()) == 0) return copy(op);
    const Site site{op, lanes_of(op.result())};
    bind(op.result(), std::visit([&](const auto& kind) { return batch(kind, site); }, op.kind));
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
    if (going_) first[0] = b_.apply(kAnd, {first[0], trail(*going_, b_.type(first[0]).shape)});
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
      return pack(next,
                  [&](size_t i, ValueId x) { return b_.select(trail(results[0], b_.type(x).shape), x, results[i]); });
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

  template <OneOf<Elementwise, Convert, Bitcast, Reverse, Concatenate, Reduce, ReduceWindow, WindowSelect,
                  WindowScatter, RandomDraw, RandomSkip, Barrier, Variable, StopGradient>
                K>
  ValueId batch(const K& kind, const Site& site) {
    return add(kind, site);  // these treat trailing dimensions as a batch already
  }

  template <OneOf<Constant, Iota, DynamicSlice, DynamicUpdate, ConvolutionFilter, While, If, Map, CustomGradient, Call,
                  CustomCall, Kernel>
                K>
  ValueId batch(const K& /*kind*/, const Site& /*site*/) {
    throw Error(fmt::format("{} cannot vary with a lane", K::kName));
  }

  // If the lanes share the left matrix, their columns go side by side in one product.
  ValueId batch(const Dot& kind, const Site& site) {
    const Values& in = site.op.operands;
    const Type& right = source().type(in[1]);
    if (analysis_.rank(in[0]) > 0 || right.rank() > 2) return add(kind, site);
    const ValueId columns = b_.reshape(lookup(in[1]), {right.size(0), right.size(1) * product(site.lanes)});
    return b_.reshape(b_.add(kind, {lookup(in[0]), columns}), join(source().type(site.op.result()).shape, site.lanes));
  }

  // The lanes join the images' batch.
  template <OneOf<Convolution, ConvolutionInput> K>
  ValueId batch(K kind, const Site& site) {
    if (analysis_.rank(site.op.operands[1]) > 0) throw Error("filters cannot vary with a lane");
    const auto merged = [&](Dims shape) { return shape.back() *= product(site.lanes), shape; };
    if constexpr (std::is_same_v<K, ConvolutionInput>) kind.shape = merged(kind.shape);
    const ValueId images = b_.reshape(lookup(site.op.operands[0]), merged(source().type(site.op.operands[0]).shape));
    return b_.reshape(b_.add(kind, {images, lookup(site.op.operands[1])}),
                      join(source().type(site.op.result()).shape, site.lanes));
  }

  ValueId batch(const Reshape& kind, const Site& site) { return add(Reshape{join(kind.shape, site.lanes)}, site); }

  ValueId batch(const Broadcast& kind, const Site& site) {
    const Dims added = sequence(std::ssize(kind.shape), std::ssize(site.lanes));
    return add(Broadcast{join(kind.shape, site.lanes), join(kind.dims, added)}, site);
  }

  ValueId batch(const Transpose& kind, const Site& site) {
    return add(Transpose{join(kind.order, sequence(std::ssize(kind.order), std::ssize(site.lanes)))}, site);
  }

  ValueId batch(const Slice& kind, const Site& site) {
    const size_t rank = site.lanes.size();
    return add(Slice{join(kind.start, Dims(rank, 0)), join(kind.step, Dims(rank, 1)), join(kind.shape, site.lanes)},
               site);
  }

  ValueId batch(const Load& kind, const Site& site) {
    const ValueId vector = site.op.operands[0];
    Dims strides = join(kind.strides, lane_strides(vector, site.lanes));
    const Dims shape = join(kind.shape, site.lanes);
    Affine offset = analysis_.facts().affine(site.op.operands[1]);
    Affine uniform{offset.constant, {}};
    for (const auto& [value, coefficient] : offset.terms) {
      if (const auto lane = analysis_.lane(value)) {
        *(strides.end() - *lane) += coefficient;
      } else if (analysis_.rank(value) == 0) {
        uniform = uniform.plus(b_.facts().affine(lookup(value)), coefficient);
      } else {
        return gather(vector, positions(site.op.operands[1], kind.shape, kind.strides, site.lanes), site.lanes);
      }
    }
    return b_.add(Load{shape, strides, kind.partial}, {b_.flatten(lookup(vector)), b_.sum(uniform)});
  }

  ValueId batch(const Gather& /*kind*/, const Site& site) {
    return gather(site.op.operands[0], spread(site.op.operands[1], site.lanes), site.lanes);
  }

  ValueId batch(const Store& kind, const Site& site) {
    const Values& in = site.op.operands;
    const ValueId vector = spread(in[0], site.lanes);
    const ValueId values = spread(in[2], site.lanes);
    const ValueId mask = spread(in[3], site.lanes);
    const Dims& shape = source().type(in[2]).shape;
    const Dims strides = join(kind.strides, lane_strides(b_.type(vector), site.lanes));
    if (analysis_.rank(in[1]) > 0 || !are_distinct(b_.type(values).shape, strides)) {
      const ValueId at = b_.select(mask, positions(in[1], shape, kind.strides, site.lanes), b_.integer(-1));
      return scatter(Scatter{true}, vector, at, values, site.lanes);
    }
    // An offset that is out of range spoils all the lanes, but then it is out of range in each of them.
    const ValueId stored = b_.add(Store{strides}, {b_.flatten(vector), lookup(in[1]), values, mask});
    return b_.reshape(stored, b_.type(vector).shape);
  }

  template <OneOf<Scatter, ScatterReduce> K>
  ValueId batch(const K& kind, const Site& site) {
    const Values& in = site.op.operands;
    return scatter(kind, spread(in[0], site.lanes), spread(in[1], site.lanes), spread(in[2], site.lanes), site.lanes);
  }

  ValueId add(Kind kind, const Site& site) { return b_.add(std::move(kind), spread(site.op.operands, site.lanes)); }

  ValueId positions(ValueId old_offset, const Dims& shape, const Dims& strides, const Dims& lanes) {
    return b_.apply(kAdd, {trail(lookup(old_offset), join(shape, lanes)), b_.positions(shape, strides)});
  }

  ValueId gather(ValueId old_vector, ValueId at, const Dims& lanes) {
    const ValueId starts = trail(b_.positions(lanes, lane_strides(old_vector, lanes)), b_.type(at).shape);
    return b_.add(Gather{}, {b_.flatten(lookup(old_vector)), b_.apply(kAdd, {at, starts})});
  }

  // A position outside one lane's vector must not land in another's.
  ValueId scatter(const Kind& kind, ValueId vectors, ValueId at, ValueId values, const Dims& lanes) {
    const Type& type = b_.type(vectors);
    const ValueId starts = trail(b_.positions(lanes, lane_strides(type, lanes)), b_.type(at).shape);
    const ValueId inside = b_.apply(kUlt, {at, b_.integer(type.size(0))});
    const ValueId flat = b_.select(inside, b_.apply(kAdd, {at, starts}), b_.integer(-1));
    return b_.reshape(b_.add(kind, {b_.flatten(vectors), flat, values}), type.shape);
  }

  // How far apart the lanes' vectors lie, once flattened into one.
  static Dims lane_strides(const Type& vectors, const Dims& lanes) {
    const Dims dense = dense_strides(vectors.shape);
    return join(Dims(lanes.size() + 1 - dense.size(), 0), std::span(dense).subspan(1));
  }
  Dims lane_strides(ValueId old_vector, const Dims& lanes) const {
    return lane_strides(b_.type(lookup(old_vector)), lanes);
  }

  Dims lanes_of(ValueId old) const { return {lanes_.end() - analysis_.rank(old), lanes_.end()}; }

  Dims shape_of(ValueId old) const { return join(source().type(old).shape, lanes_of(old)); }

  // A value of the source, given all of `lanes`.
  ValueId spread(ValueId old, const Dims& lanes) {
    const Type& own = source().type(old);
    const int64_t has = analysis_.rank(old);
    const Dims dims = join(sequence(0, own.rank()), sequence(own.rank() + std::ssize(lanes) - has, has));
    return b_.add(Broadcast{join(own.shape, lanes), dims}, {lookup(old)});
  }

  Values spread(Values values, const Dims& lanes) {
    for (ValueId& value : values) value = spread(value, lanes);
    return values;
  }

  // Makes the dimensions of x the trailing ones of `shape`.
  ValueId trail(ValueId x, const Dims& shape) {
    const int64_t rank = b_.type(x).rank();
    return b_.add(Broadcast{shape, sequence(std::ssize(shape) - rank, rank)}, {x});
  }

  Builder& b_ = builder();
  LaneAnalysis analysis_;
  Dims lanes_;
  std::optional<ValueId> going_;  // the lanes that are still in the innermost loop that diverges
};

}  // namespace

Graph vectorize(const Graph& graph) { return Vectorizer(graph).run(); }

}  // namespace offload::transforms
