#include "core/targets/cpu/arrays/lower_arrays.h"

#include <algorithm>
#include <list>
#include <set>
#include <unordered_set>
#include <utility>

#include "core/ir/rewriter.h"
#include "core/targets/cpu/arrays/elements.h"
#include "core/targets/cpu/arrays/fusion.h"
#include "core/targets/cpu/arrays/padding_analysis.h"
#include "core/targets/cpu/arrays/products.h"
#include "core/targets/cpu/arrays/scans.h"
#include "core/targets/cpu/arrays/views.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

For without_folds(size_t states) { return {Dims(states, For::kNoFold)}; }

Type flat(const Type& type) { return type.rank() == 0 ? type : Type{type.element, {type.count()}}; }

// Binds each tensor that is stored to a vector. A fusion stays open for later ops to join, until something needs it.
class ArrayLowering : public Copier, private Elements::Bindings {
 public:
  ArrayLowering(const Graph& graph, Builder& b)
      : Copier(graph, b), b_(b), inlining_(graph), padding_(graph), readers_(graph.value_count()) {
    count_readers(graph.main);
  }

  Values run(const std::vector<bool>& is_expendable) {
    const Region& main = source().main;
    Values arguments = b_.inputs(source().types(main.parameters));
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (b_.type(arguments[i]).rank() > 0) arguments[i] = b_.flatten(arguments[i]);
      if (is_expendable[i]) own_.insert(main.parameters[i]);
    }
    bind(main.parameters, arguments);
    rewrite_ops(main);
    close_all();
    return shaped(main.yields);
  }

 private:
  bool has_loops(const Op& op) const {
    return underlying(source(), op.result()) == op.result() && !inlining_.is_inlined(op.result());
  }

  void count_readers(const Region& region) {
    for (const OpId id : region.ops) {
      const Op& op = source().op(id);
      count_readers(op.body);
      if (!has_loops(op)) continue;
      for (const auto& [value, is_alike] : find_reads(source(), inlining_, op).values)
        readers_[index(value)].insert(&op);
    }
    for (const ValueId yield : region.yields) readers_[index(underlying(source(), yield))].insert(nullptr);
  }

  ValueId scalar(ValueId old) override { return lookup(old); }

  std::optional<ValueId> vector(ValueId old) override {
    if (inlining_.is_inlined(old) || inlining_.is_pattern(old)) return std::nullopt;
    return lookup(old);
  }

  Elements elements() { return {source(), b_, *this}; }

  // A scalar, or the vector of a tensor. A pattern that has none gets one just for this.
  ValueId stored(ValueId old) {
    old = underlying(source(), old);
    if (!inlining_.is_inlined(old)) return lookup(old);
    const Type& type = source().type(old);
    const ValueId empty = b_.add(Undefined{flat(type)});
    return place(old, empty, b_.integer(0), {type.shape, dense_strides(type.shape)});
  }

  Values stored(Values values) {
    for (ValueId& value : values) value = stored(value);
    return values;
  }

  Values shaped(Values values) {
    for (ValueId& value : values) value = b_.reshape(stored(value), source().type(value).shape);
    return values;
  }

  void rewrite(const Op& op) override {
    if (!has_loops(op)) return;
    const Type& type = source().type(op.result());
    if (op.as<Constant>() || op.as<Undefined>()) return lower_source(op);
    if (!has_body(op.kind) && !op.is(Trait::kForeign) && type.count() == 0) {
      return bind(op.result(), b_.add(Undefined{flat(type)}));
    }
    if (op.as<Reduce>() || (has_elements(op) && type.rank() > 0)) return fuse(Fusion::of(source(), inlining_, op));
    const Reads reads = find_reads(source(), inlining_, op);
    if (has_elements(op)) {
      close_if([&](const Fusion& open) { return is_read(open, reads); });
      bind(op.result(), elements().compute(op, b_.integer(0)));
    } else {
      close_all();
      lower_whole(op, reads);
      own_.insert(op.results.begin(), op.results.end());
    }
    for (const auto& [value, is_alike] : reads.values) readers_[index(value)].erase(&op);
  }

  void lower_source(const Op& op) {
    const Type type = flat(source().type(op.result()));
    const auto* constant = op.as<Constant>();
    bind(op.result(), constant ? b_.add(Constant{type, constant->bits}) : b_.add(Undefined{type}));
  }

  void lower_whole(const Op& op, const Reads& reads) {
    if (op.as<Map>()) return lower_map(op);
    if (has_body(op.kind)) return lower_control(op);
    if (op.as<CustomCall>()) {
      Values results = b_.add_all(op.kind, shaped(op.operands));
      for (ValueId& result : results) result = b_.reshape(result, flat(b_.type(result)).shape);
      return bind(op.results, results);
    }
    Elements of = elements();
    bind(op.result(), op.as<Dot>()             ? emit_product(source(), op, at_hand(padding_.traversed(op)), b_, of)
                      : op.as<CumulativeSum>() ? emit_scan(source(), op, b_, of)
                      : op.as<Concatenate>()   ? concatenate(op)
                                               : update(op, reads.space));
  }

  // Stopping short of the padding.

  // Those whose counts have been computed by now, with the new values of those.
  Limits at_hand(const Limits& limits) const {
    Limits found;
    for (const auto& [stride, period, count] : limits) {
      if (is_bound(count)) found.insert({stride, period, lookup(count)});
    }
    return found;
  }

  Space::Levels levels_within(Space& space, const Limits& limits) {
    const Limits usable = at_hand(limits);
    for (const Limit& limit : usable) {
      if (space.count() % limit.period == 0) space.cut(limit.period);
    }
    Space::Levels levels = space.levels();
    for (Space::Level& level : levels) {
      if (const auto limit = limit_at(usable, level.stride * level.size))
        level.end = steps_within(b_, *limit, level.stride);
    }
    return levels;
  }

  // Fusions.

  static bool is_read(const Fusion& fusion, const Reads& reads) {
    return std::ranges::any_of(fusion.ops, [&](const Op* op) { return reads.values.contains(op->result()); });
  }

  bool shares_a_vector(const Fusion& fusion, const Reads& reads) const {
    return std::ranges::any_of(reads.values, [&](const auto& read) {
      return read.second && fusion.reads.values.contains(read.first) && fusion.reads.values.at(read.first);
    });
  }

  // The open fusions do not depend on each other, so any of them can go in front of a new one.
  void fuse(Fusion fusion) {
    const Reads own = fusion.reads;
    for (auto open = open_.begin(); open != open_.end();) {
      const bool is_needed = is_read(*open, own);
      if ((is_needed || shares_a_vector(*open, own)) && open->absorb(source(), fusion)) {
        fusion = std::move(*open);
      } else if (is_needed) {
        emit(*open);
      } else {
        ++open;
        continue;
      }
      open = open_.erase(open);
    }
    open_.push_back(std::move(fusion));
    if (open_.size() > kMostOpen) emit(open_.front()), open_.pop_front();
  }

  void close_if(const std::function<bool(const Fusion&)>& is_needed) {
    open_.remove_if([&](const Fusion& fusion) { return is_needed(fusion) && (emit(fusion), true); });
  }

  void close_all() {
    close_if([](const Fusion& /*fusion*/) { return true; });
  }

  // One of the results of a fusion.
  struct Output {
    const Op* op = nullptr;
    std::optional<ValueId> replaced = {};  // the operand whose memory it takes over
    std::optional<Function> fold = {};
    bool is_total = false;  // of all positions, so that it is a scalar until the end
  };

  std::vector<Output> find_outputs(const Fusion& fusion) {
    std::set<ValueId> spare;
    for (const auto& [value, is_alike] : fusion.reads.values) {
      for (const Op* op : fusion.ops) readers_[index(value)].erase(op);
      if (is_alike && readers_[index(value)].empty() && own_.contains(value)) spare.insert(value);
    }
    std::vector<Output> outputs;
    for (const Op* op : fusion.ops) {
      const Type& type = source().type(op->result());
      if (const auto* reduce = op->as<Reduce>()) {
        outputs.push_back({op, {}, reduce->function, type.count() == 1});
      } else if (!readers_[index(op->result())].empty() || inlining_.is_wanted_in_memory(op->result())) {
        auto found = std::ranges::find(spare, type.element, [&](ValueId x) { return source().type(x).element; });
        outputs.push_back({op, found == spare.end() ? std::nullopt : std::optional(spare.extract(found).value())});
      }
    }
    return outputs;
  }

  ValueId neutral(const Output& output) {
    const Element element = source().type(output.op->result()).element;
    return b_.constant(element, *identity(*output.fold, element));
  }

  // The loops over what the reductions keep go around those over what they fold away.
  void emit(Fusion fusion) {
    const Builder::From from(b_, fusion.ops.back()->place);
    const std::vector<Output> outputs = find_outputs(fusion);
    Space::Levels kept;
    Space::Levels folded;
    Limits limits = outputs.empty() ? Limits{} : padding_.traversed(*outputs[0].op);
    for (const Output& output : outputs) limits = common_limits(limits, padding_.traversed(*output.op));
    for (const Space::Level& level : levels_within(fusion.reads.space, limits))
      (fusion.folds(level) ? folded : kept).push_back(level);
    Values first;
    For outer;
    For inner;
    for (const Output& output : outputs) {
      const Type type = flat(source().type(output.op->result()));
      first.push_back(output.is_total   ? neutral(output)
                      : output.replaced ? lookup(*output.replaced)
                                        : b_.add(Undefined{type}));
      inner.folds.push_back(output.fold ? static_cast<int64_t>(*output.fold) : For::kNoFold);
      outer.folds.push_back(output.is_total ? inner.folds.back() : For::kNoFold);
    }
    const Values last = emit_nest(b_, kept, b_.integer(0), first, outer, [&](ValueId base, const Values& state) {
      const auto is_partial = [&](size_t i) { return outputs[i].fold && !outputs[i].is_total; };
      Values next = state;
      for (size_t i = 0; i < next.size(); ++i) next[i] = is_partial(i) ? neutral(outputs[i]) : state[i];
      next = emit_nest(b_, folded, base, next, inner,
                       [&](ValueId at, const Values& in) { return step(fusion, outputs, at, in); });
      for (size_t i = 0; i < next.size(); ++i) {
        if (is_partial(i)) next[i] = b_.store(state[i], position_among(fusion, base), next[i], b_.boolean(true));
      }
      return next;
    });
    for (size_t i = 0; i < outputs.size(); ++i) {
      const ValueId result = outputs[i].op->result();
      const bool is_boxed = outputs[i].is_total && source().type(result).rank() > 0;
      bind(result,
           is_boxed ? b_.store(b_.add(Undefined{flat(source().type(result))}), b_.integer(0), last[i], b_.boolean(true))
                    : last[i]);
      own_.insert(result);
    }
  }

  // Where a position is among those that the reductions keep.
  ValueId position_among(const Fusion& fusion, ValueId at) {
    Walk walk;
    int64_t stride = 1;
    const Space::Levels levels = fusion.reads.space.levels();
    for (auto level = levels.rbegin(); level != levels.rend(); ++level) {
      walk.shape.push_back(level->size);
      walk.strides.push_back(fusion.folds(*level) ? 0 : std::exchange(stride, stride * level->size));
    }
    return walk.position(b_, at);
  }

  Values step(const Fusion& fusion, const std::vector<Output>& outputs, ValueId at, Values state) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].replaced) bind(*outputs[i].replaced, state[i]);
    }
    Elements of = elements();
    std::map<const Op*, ValueId> values;
    for (const Op* op : fusion.ops) values[op] = op->as<Reduce>() ? of.of(op->operands[0], at) : of.compute(*op, at);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const ValueId value = values.at(outputs[i].op);
      state[i] = outputs[i].fold ? b_.apply(*outputs[i].fold, {state[i], value})
                                 : b_.store(state[i], at, value, b_.boolean(true));
    }
    return state;
  }

  // The ops that have loops to themselves.

  // Stores a value's elements along a walk through a vector.
  ValueId place(ValueId old, ValueId vector, ValueId offset, const Walk& walk) {
    if (source().type(old).count() == 0) return vector;
    Space space(source().type(old).count());
    space.cut(walk.coalesced().shape);
    if (inlining_.is_inlined(underlying(source(), old))) {
      space.cut(find_reads(source(), inlining_, *source().definition(underlying(source(), old))).space);
    }
    return emit_nest(b_, space.levels(), b_.integer(0), {vector}, without_folds(1), [&](ValueId at, const Values& in) {
      const ValueId position = b_.apply(kAdd, {offset, walk.position(b_, at)});
      return Values{b_.store(in[0], position, elements().of(old, at), b_.boolean(true))};
    })[0];
  }

  ValueId concatenate(const Op& op) {
    const Type& type = source().type(op.result());
    const Dims strides = dense_strides(type.shape);
    const int64_t dim = op.as<Concatenate>()->dim;
    ValueId vector = b_.add(Undefined{flat(type)});
    int64_t offset = 0;
    for (const ValueId part : op.operands) {
      vector = place(part, vector, b_.integer(offset), {source().type(part).shape, strides});
      offset += source().type(part).size(dim) * strides[static_cast<size_t>(dim)];
    }
    return vector;
  }

  struct Target {
    ValueId position;
    ValueId mask;
  };

  // A position that is chosen to be outside the vector is a mask, and the other one may then have a stride.
  Target scattered_to(ValueId position, int64_t length) {
    const Op* choice = b_.graph().defined_by(kSelect, position);
    if (!choice || b_.graph().splat(choice->operands[2]) != -1) {
      return {position, b_.apply(kUlt, {position, b_.integer(length)})};
    }
    const Target chosen = scattered_to(choice->operands[1], length);
    return {chosen.position, b_.apply(kAnd, {choice->operands[0], chosen.mask})};
  }

  ValueId update(const Op& op, Space space) {
    const Values& in = op.operands;
    const Dims& whole = source().type(in[0]).shape;
    const ValueId vector = stored(in[0]);
    if (op.as<DynamicUpdate>()) {
      const Dims& box = source().type(in[1]).shape;
      if (whole.empty()) return lookup(in[1]);
      return place(in[1], vector, corner(b_, whole, box, lookup({in.begin() + 2, in.end()})),
                   {box, dense_strides(whole)});
    }
    const Type& values = source().type(in[2]);
    if (values.count() == 0) return vector;
    const auto* store = op.as<Store>();
    const Walk walk{values.shape, store ? store->strides : Dims{}};
    if (store) space.cut(walk.coalesced().shape);
    const ValueId target = underlying(source(), in[0]);
    // The only loads from the target that are inlined are of the same elements. They read the loop's own state.
    const auto is_target = [&](ValueId operand) { return underlying(source(), operand) == target; };
    const bool is_bound = !inlining_.is_inlined(target) && std::ranges::count_if(in, is_target) == 1;
    const Space::Body body = [&](ValueId at, const Values& state) {
      if (is_bound) bind(target, state[0]);
      Elements of = elements();
      const auto [position, mask] =
          store ? Target{b_.apply(kAdd, {lookup(in[1]), walk.position(b_, at)}), of.of(in[3], at)}
                : scattered_to(of.of(in[1], at), whole[0]);
      ValueId value = of.of(in[2], at);
      if (const auto* folding = op.as<ScatterReduce>())
        value = b_.apply(folding->function, {b_.load(state[0], position), value});
      if (is_bound) bind(target, vector);
      return Values{b_.store(state[0], position, value, mask)};
    };
    const bool is_distinct = store || (op.as<Scatter>() && op.as<Scatter>()->distinct);
    const Space::Levels levels = levels_within(space, padding_.traversed(op));
    return (is_distinct ? emit_nest(b_, levels, b_.integer(0), {vector}, without_folds(1), body)
                        : emit_ordered_nest(b_, levels, b_.integer(0), {vector}, body))[0];
  }

  // Bodies.

  // Lowers the ops, of which only their own values and `owned` may be replaced.
  void lower_body(const Region& body, const Values& owned) {
    auto outer = std::exchange(own_, {owned.begin(), owned.end()});
    rewrite_ops(body);
    close_all();
    own_ = std::move(outer);
  }

  void lower_control(const Op& op) {
    const Values operands = stored(op.operands);
    b_.open();
    for (const ValueId old : op.body.parameters) bind(old, b_.parameter(flat(source().type(old))));
    lower_body(op.body, op.as<While>() ? op.body.parameters : Values{});
    bind(op.results, b_.close(op.kind, operands, stored(op.body.yields)));
  }

  void lower_map(const Op& map) {
    const Dims& shape = map.as<Map>()->shape;
    Values first;
    for (const ValueId result : map.results) first.push_back(b_.add(Undefined{flat(source().type(result))}));
    if (product(shape) == 0) return bind(map.results, first);
    Space space(product(shape));
    space.cut(shape);
    const auto lane = [&](ValueId at, Values state) {
      for (size_t d = 0; d < shape.size(); ++d) {
        Walk along{shape, Dims(shape.size())};
        along.strides[d] = 1;
        bind(map.body.parameters[d], along.position(b_, at));
      }
      lower_body(map.body, {});
      for (size_t i = 0; i < state.size(); ++i) {
        const Type& type = source().type(map.body.yields[i]);
        const ValueId offset = b_.apply(kMul, {at, b_.integer(type.count())});
        state[i] = place(map.body.yields[i], state[i], offset, {type.shape, dense_strides(type.shape)});
      }
      return state;
    };
    bind(map.results, emit_nest(b_, space.levels(), b_.integer(0), first, without_folds(first.size()), lane));
  }

  static constexpr size_t kMostOpen = 16;

  Builder& b_;
  const Inlining inlining_;
  const PaddingAnalysis padding_;
  std::vector<std::set<const Op*>> readers_;  // by value: the ops that have yet to read it. A yield is null
  std::unordered_set<ValueId> own_;           // the vectors whose memory this region may use again
  std::list<Fusion> open_;
};

}  // namespace

bool can_lower(const Graph& graph, const Op& op) {
  if (op.as<While>() || op.as<If>() || op.as<Map>()) {
    return std::ranges::all_of(op.body.ops, [&](OpId id) { return can_lower(graph, graph.op(id)); });
  }
  if (op.as<Dot>()) return suits_loops(graph, op);
  return has_elements(op) || op.is(Trait::kUpdatesPart) || op.as<Constant>() || op.as<Undefined>() || op.as<Reduce>() ||
         op.as<CumulativeSum>() || op.as<Concatenate>() || op.as<CustomCall>();
}

Graph lower_arrays(const Graph& graph, const std::vector<bool>& is_expendable) {
  Builder b;
  Values results = ArrayLowering(graph, b).run(is_expendable);
  return std::move(b).finish(std::move(results));
}

}  // namespace offload::cpu
