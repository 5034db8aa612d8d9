#include "core/transforms/loops/raise_loops.h"

#include <algorithm>
#include <utility>

#include "core/transforms/loops/promote_memory.h"
#include "core/transforms/loops/raising_plan.h"
#include "core/transforms/remove_dead_code.h"
#include "core/transforms/vectorize.h"

namespace offload::transforms {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;
using Plan = RaisingPlan;
using Plans = std::map<const Op*, Plan>;

// Makes a map of each planned loop. None of them holds another.
class Raiser : public LoopRewriter {
 public:
  Raiser(const LoopAnalysis& analysis, const Plans& plans) : LoopRewriter(analysis), plans_(plans) {}

 private:
  // The loop that is being raised.
  struct Site {
    const Op& loop;
    const Plan& plan;
    Values first;  // its state

    ValueId lane{};  // the map's parameter, while its body is open
    bool is_open = false;
    Values yields = {};

    // The lanes that are iterations of the loop, if it is entered.
    ValueId first_lane{};
    ValueId last_lane{};
    Values stacked = {};  // the map's results

    std::map<size_t, ValueId> precomputed = {};  // by state, what it is at the start of each lane
  };

  // A store of one iteration, in terms of the map's yields.
  struct Write {
    size_t values = 0;
    size_t mask = 0;
    std::optional<size_t> offsets;  // if they cannot be `offset + pace * lane`
    ValueId offset{};
    int64_t pace = 0;
  };

  void rewrite(const Op& op) override {
    if (const auto found = plans_.find(&op); found != plans_.end()) return raise(op, found->second);
    if (site_ && site_->is_open) return rewrite_in_lane(op);
    if (store_guard_ && op.as<Store>()) return guard_store(op);
    op.as<While>() ? copy_loop(op, lookup(op.operands)) : copy(op);
  }

  void raise(const Op& loop, const Plan& plan) {
    Site site{loop, plan, lookup(loop.operands)};
    site_ = &site;
    if (plan.is_sweep) precompute_states();
    open_lane();
    rewrite_ops(loop.body);
    const bool may_stop = may_stop_early();
    for (size_t i = 0; i < plan.roles.size(); ++i) {
      const auto* array = get_if<Plan::Array>(&plan.roles[i]);
      site.yields.push_back(array ? site.lane : lookup(loop.body.yields[i]));
    }
    for (const Plan::Role& role : plan.roles) {
      const auto* array = get_if<Plan::Array>(&role);
      for (size_t i = 0; array && i < array->stores.size(); ++i)
        writes_[array->stores[i].op] = stack(array->stores[i], array->tally.has_value());
    }
    site.stacked = b_.close(Map{{plan.lanes}}, {}, site.yields);
    site.is_open = false;

    site.last_lane = may_stop ? find_stop() : b_.integer(plan.lanes - 1);
    Values state = {b_.apply(kAnd, {site.first[0], may_stop ? at_last_lane(0) : b_.boolean(true)})};
    for (size_t i = 1; i < plan.roles.size(); ++i) {
      const ValueId last = std::visit([&](const auto& role) { return finish(role, i); }, plan.roles[i]);
      state.push_back(holds_alternative<Plan::Array>(plan.roles[i]) ? last
                                                                    : b_.select(site.first[0], last, site.first[i]));
    }
    site_ = nullptr;
    if (plan.has_final_iteration)
      state = plan.is_sweep ? mask_final_iteration(loop, state) : take_final_iteration(loop, state);
    state[0] = b_.boolean(false);
    bind(loop.results, state);
  }

  // A first map finds what each lane leaves in a delayed state, or adds to a running sum.
  void precompute_states() {
    Site& site = *site_;
    const int64_t lanes = site.plan.lanes;
    open_lane();
    rewrite_ops(site.loop.body);
    std::vector<size_t> states;
    Values yields;
    for (size_t i = 0; const Plan::Role& role : site.plan.roles) {
      if (holds_alternative<Plan::RunningSum>(role) || holds_alternative<Plan::Delayed>(role)) {
        states.push_back(i);
        yields.push_back(lookup(site.loop.body.yields[i]));
      }
      ++i;
    }
    site.is_open = false;
    if (states.empty()) return b_.abandon();
    Unpacker left(b_.close(Map{{lanes}}, {}, yields));
    for (const size_t i : states) {
      const ValueId before_last = b_.add(Slice{{0}, {1}, {lanes - 1}}, {left.one()});
      const ValueId shifted = b_.add(Concatenate{0}, {b_.reshape(site.first[i], {1}), before_last});
      const bool is_sum = holds_alternative<Plan::RunningSum>(site.plan.roles[i]);
      site.precomputed[i] = is_sum ? b_.add(CumulativeSum{}, {shifted}) : shifted;
    }
  }

  void open_lane() {
    Site& site = *site_;
    const Counters& counters = analysis().counters(site.loop);
    const Values& parameters = site.loop.body.parameters;
    const ValueId start = lookup(initial_value(site.loop, counters.tested));
    const int64_t step = counters.steps.at(counters.tested);
    site.first_lane = times(b_.apply(kSub, {start, b_.integer(site.plan.origin)}), step);
    site.lane = b_.open_map({site.plan.lanes}).front();
    site.is_open = true;
    bind(parameters, site.first);
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (const auto* counter = get_if<Plan::Counter>(&site.plan.roles[i])) {
        bind(parameters[i], counter_at(*counter, i, site.lane));
      } else if (const auto* reduction = get_if<Plan::Reduction>(&site.plan.roles[i])) {
        bind(parameters[i], neutral(reduction->function, b_.type(site.first[i])));
      } else if (site.precomputed.contains(i)) {
        bind(parameters[i], b_.add(Load{}, {site.precomputed.at(i), site.lane}));
      } else if (holds_alternative<Plan::RunningSum>(site.plan.roles[i])) {
        bind(parameters[i], neutral(kAdd, b_.type(site.first[i])));
      }
    }
  }

  // Loads see the vectors as they were before the loop, and the stores wait until after the map.
  void rewrite_in_lane(const Op& op) {
    if (op.as<While>()) {
      Values operands = lookup(op.operands);
      operands[0] = b_.apply(kAnd, {operands[0], site_->first[0]});
      return copy_loop(op, operands);
    }
    if (const auto* load = op.as<Load>()) bind(op.result(), load_in_lane(*load, op));
    for (const Plan::Role& role : site_->plan.roles) {
      const auto* array = get_if<Plan::Array>(&role);
      if (!array) continue;
      if (std::ranges::count(array->stores, &op, &Access::op) > 0) return bind(op.result(), lookup(op.operands[0]));
      if (!array->seen.contains(&op)) continue;
      if (array->tally) bind(op.result(), neutral(*array->tally, source().type(op.result())));
      for (const Op* store : array->seen.at(&op)) {
        bind(op.result(), b_.select(lookup(store->operands[3]), lookup(store->operands[2]), lookup(op.result())));
      }
    }
    if (!op.as<Load>()) copy(op);
  }

  // One lane's position outside the vector must not spoil the others' elements.
  ValueId load_in_lane(Load kind, const Op& op) {
    const Values operands = lookup(op.operands);
    const bool fits = Access(source(), op).fits(source(), b_.facts().range(operands[1]));
    kind.partial = !fits && (kind.partial || analysis().is_within(op.operands[1], site_->loop));
    return b_.add(kind, operands);
  }

  bool may_stop_early() const {
    const Op& loop = site_->loop;
    if (site_->plan.has_final_iteration) return b_.graph().splat(lookup(loop.body.yields[0])) != 1;
    const ValueId test = analysis().counters(loop).test.value_or(ValueId{});
    const auto is_fixed = [&](ValueId side) { return !analysis().is_within(side, loop) && source().splat(side); };
    return conjuncts(source(), loop.body.yields[0]).size() > 1 ||
           std::ranges::none_of(source().definition(test)->operands, is_fixed);
  }

  Write stack(const Access& store, bool is_tally) {
    Site& site = *site_;
    const auto yield = [&](ValueId old) { return site.yields.push_back(lookup(old)), site.yields.size() - 1; };
    Write write{yield(store.op->operands[2]), yield(store.op->operands[3]), {}};
    Affine offset = b_.facts().affine(lookup(store.offset()));
    if (const auto term = offset.terms.extract(site.lane)) write.pace = term.mapped();
    const auto is_outside = [&](const auto& term) { return b_.depth(term.first) < b_.depth(); };
    if (!is_tally && std::ranges::all_of(offset.terms, is_outside) &&
        store.fits(source(), b_.facts().range(lookup(store.offset()))) &&
        are_distinct(join(store.shape, Dims{site.plan.lanes}), join(store.strides, Dims{write.pace}))) {
      write.offset = b_.sum(offset);
    } else {
      write.offsets = yield(store.offset());
    }
    return write;
  }

  // Lanes are counted in 32 bits where they can be, which doubles the speed of this search and of the masks.
  ValueId lane_numbers() {
    const bool is_narrow = site_->plan.lanes <= Range::of(Element::kI32).high;
    return b_.add(Convert{is_narrow ? Element::kI32 : Element::kI64}, {b_.add(Iota{{site_->plan.lanes}, 0})});
  }

  ValueId compare_lanes(Function comparison, ValueId lane) {
    const ValueId numbers = lane_numbers();
    return b_.apply(comparison, {numbers, b_.add(Convert{b_.type(numbers).element}, {lane})});
  }

  ValueId from_first_lane() {
    if (b_.graph().splat(site_->first_lane) == 0) return b_.boolean(true);
    return b_.apply(kNot, {compare_lanes(kLt, site_->first_lane)});
  }

  ValueId find_stop() {
    const ValueId numbers = lane_numbers();
    const ValueId stops = b_.apply(kAnd, {b_.apply(kNot, {site_->stacked[0]}), from_first_lane()});
    const ValueId candidates = b_.select(stops, numbers, b_.constant(b_.type(numbers).element, site_->plan.lanes - 1));
    return b_.add(Convert{Element::kI64}, {b_.add(Reduce{kMin, {0}}, {candidates})});
  }

  // For each element of a stacked value, whether its lane is an iteration of the loop that compares so with the last.
  ValueId iterations(Function comparison, const Dims& shape) {
    const bool is_all = comparison == kLe && b_.graph().splat(site_->last_lane) == site_->plan.lanes - 1;
    const ValueId up_to = is_all ? b_.boolean(true) : compare_lanes(comparison, site_->last_lane);
    const ValueId mask = b_.apply(kAnd, {up_to, from_first_lane()});
    return b_.add(Broadcast{shape, sequence(std::ssize(shape) - 1, b_.type(mask).rank())}, {mask});
  }

  ValueId at_last_lane(size_t yield) {
    const ValueId stacked = site_->stacked[yield];
    const Dims& all = b_.type(stacked).shape;
    const Dims own(all.begin(), all.end() - 1);
    return b_.add(Load{own, dense_strides(own)}, {b_.flatten(stacked), times(site_->last_lane, product(own))});
  }

  ValueId finish(const Plan::Counter& counter, size_t state) {
    return counter_at(counter, state, b_.apply(kAdd, {site_->last_lane, b_.integer(1)}));
  }

  ValueId finish(const Plan::Reduction& reduction, size_t state) { return fold(reduction, state, kLe); }

  // A result may be a reduction as it was at some point in the last iteration.
  ValueId finish(const Plan::Result& /*role*/, size_t state) {
    const Values& yields = site_->loop.body.yields;
    for (size_t i = 0; i < yields.size(); ++i) {
      const auto* reduction = get_if<Plan::Reduction>(&site_->plan.roles[i]);
      if (!reduction || !reduction->partial.contains(yields[state])) continue;
      if (yields[state] == yields[i]) return fold(*reduction, i, kLe);
      return b_.apply(reduction->function, {fold(*reduction, i, kLt), at_last_lane(state)});
    }
    return at_last_lane(state);
  }

  ValueId finish(const Plan::RunningSum& /*role*/, size_t state) { return at_last_lane(state); }
  ValueId finish(const Plan::Delayed& /*role*/, size_t state) { return at_last_lane(state); }

  ValueId finish(const Plan::Array& array, size_t state) {
    ValueId vector = site_->first[state];
    for (const Access& store : array.stores) {
      const Write& write = writes_.at(store.op);
      const ValueId values = site_->stacked[write.values];
      const Dims& shape = b_.type(values).shape;
      const ValueId runs = b_.apply(kAnd, {iterations(kLe, shape), site_->first[0]});
      const ValueId mask = b_.apply(kAnd, {site_->stacked[write.mask], runs});
      if (!write.offsets) {
        vector = b_.add(Store{join(store.strides, Dims{write.pace})}, {vector, write.offset, values, mask});
        continue;
      }
      const ValueId offsets = b_.add(Broadcast{shape, {std::ssize(store.shape)}}, {site_->stacked[*write.offsets]});
      const ValueId at = b_.apply(kAdd, {offsets, b_.positions(store.shape, store.strides)});
      const Kind scatter = array.tally ? Kind(ScatterReduce{strict(*array.tally)}) : Scatter{array.is_distinct};
      vector = b_.add(scatter, {vector, b_.select(mask, at, b_.integer(-1)), values});
    }
    return vector;
  }

  ValueId fold(const Plan::Reduction& reduction, size_t state, Function comparison) {
    const ValueId stacked = site_->stacked[state];
    const Type& type = b_.type(stacked);
    const ValueId terms = b_.select(iterations(comparison, type.shape), stacked, neutral(reduction.function, type));
    const ValueId total = b_.add(Reduce{strict(reduction.function), {type.rank() - 1}}, {terms});
    return b_.apply(reduction.function, {site_->first[state], total});
  }

  Values take_final_iteration(const Op& loop, const Values& state) {
    if (b_.graph().splat(state[0]) == 1) return apply(loop.body, state);
    open_loop(loop);
    rewrite_ops(loop.body);
    Values yields = lookup(loop.body.yields);
    yields[0] = b_.boolean(false);
    return b_.close(While{.most_iterations = 1}, state, yields);
  }

  // That of a sweep is so cheap that it is always computed, and the host need not wait to learn whether it happens.
  Values mask_final_iteration(const Op& loop, const Values& state) {
    store_guard_ = state[0];
    Values next = apply(loop.body, state);
    store_guard_.reset();
    for (size_t i = 0; i < next.size(); ++i) {
      if (b_.type(next[i]).rank() == 0) next[i] = b_.select(state[0], next[i], state[i]);
    }
    return next;
  }

  void guard_store(const Op& store) {
    Values operands = lookup(store.operands);
    operands[3] = b_.apply(kAnd, {operands[3], store_guard_.value()});
    bind(store.result(), b_.add(store.kind, std::move(operands)));
  }

  ValueId counter_at(const Plan::Counter& counter, size_t state, ValueId lane) {
    const Affine iteration = b_.facts().affine(lane).plus(b_.facts().affine(site_->first_lane), -1);
    return b_.sum(b_.facts().affine(site_->first[state]).plus(iteration, counter.step));
  }

  ValueId neutral(Function function, const Type& type) {
    return b_.splat(type, identity(strict(function), type.element).value_or(0));
  }

  ValueId times(ValueId x, int64_t factor) { return b_.apply(kMul, {x, b_.integer(factor)}); }
  static Function strict(Function function) { return function == kFastAdd ? kAdd : function; }

  Builder& b_ = builder();
  const Plans& plans_;
  Site* site_ = nullptr;
  std::map<const Op*, Write> writes_;
  std::optional<ValueId> store_guard_;
};

std::optional<Graph> raise_innermost(const LoopAnalysis& analysis, Sweeps sweeps) {
  Plans plans;
  for (const Op* loop : analysis.loops()) {
    const auto is_inside = [&](const auto& entry) { return analysis.is_within(entry.first->result(), *loop); };
    if (std::ranges::any_of(plans, is_inside)) continue;
    if (std::optional<Plan> plan = plan_raising(analysis, *loop, sweeps)) plans.emplace(loop, *std::move(plan));
  }
  if (plans.empty()) return std::nullopt;
  return vectorize(remove_dead_code(Raiser(analysis, plans).run()));
}

class SumFixer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (!source().defined_by(kFastAdd, op.result())) return copy(op);
    bind(op.result(), builder().apply(kAdd, lookup(op.operands)));
  }
};

class SumFreer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    const bool is_sum = source().defined_by(kAdd, op.result()) && is_float(source().type(op.result()).element);
    is_sum ? bind(op.result(), builder().apply(kFastAdd, lookup(op.operands))) : copy(op);
  }
};

Graph raise_all(Graph graph, Sweeps sweeps) {
  while (graph.has<While>()) {
    const LoopAnalysis analysis(graph);
    std::optional<Graph> next = promote_memory(analysis);
    if (!next) next = raise_innermost(analysis, sweeps);
    if (!next) break;
    graph = remove_dead_code(*std::move(next));
  }
  return graph.has(kFastAdd) ? SumFixer(graph).run() : std::move(graph);
}

}  // namespace

Graph raise_loops(Graph graph) { return raise_all(std::move(graph), Sweeps::kRaised); }

Graph raise_loops_freely(const Graph& graph) {
  return raise_all(graph.has<While>() ? SumFreer(graph).run() : graph, Sweeps::kLeft);
}

}  // namespace offload::transforms
