#include "core/autodiff/reverse_loop.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/analysis/counters.h"
#include "core/ir/rewriter.h"

namespace offload::autodiff {
namespace {

using namespace ir;
using enum Function;

// XLA clears tapes and stacks before use, so those of a loop that may stop at once are kept small, the more so if
// another loop starts it again and again. docs/internals/differentiation.md states these.
constexpr int64_t kCountedBytes = int64_t{512} << 20;
constexpr int64_t kOpenBytes = int64_t{256} << 10;
constexpr int64_t kNestedBytes = int64_t{2} << 10;
// A chunk starts from a copy of the state, which has to be small beside the work of its iterations.
constexpr int64_t kTapePerState = 8;
constexpr int64_t kStackBytes = int64_t{64} << 20;
constexpr int64_t kMinSlots = 8;
constexpr int64_t kMaxSlots = 64;
constexpr int64_t kNestedSlots = 16;
constexpr int64_t kLongestLoop = int64_t{1} << 40;

int64_t bytes(const Type& type) { return type.count() * ((width(type.element) + 7) / 8); }

// A row of slots for values of one type, as a vector.
Type slots_for(const Type& type, int64_t count) { return {type.element, {type.count() * count}}; }
ValueId make_slots(Builder& b, const Type& type, int64_t count) { return b.zeros(slots_for(type, count)); }

ValueId read_slot(Builder& b, ValueId slots, ValueId i, const Type& type) {
  const ValueId offset = b.apply(kMul, {i, b.integer(type.count())});
  return b.reshape(b.add(Load{{type.count()}, {1}}, {slots, offset}), type.shape);
}

ValueId write_slot(Builder& b, ValueId slots, ValueId i, ValueId value, ValueId when) {
  const int64_t count = b.type(value).count();
  return b.add(Store{{1}}, {slots, b.apply(kMul, {i, b.integer(count)}), b.flatten(value), b.broadcast(when, {count})});
}

ValueId plus(Builder& b, ValueId x, int64_t k) { return b.apply(kAdd, {x, b.integer(k)}); }
ValueId ceil_divide(Builder& b, ValueId x, ValueId y) { return b.apply(kDiv, {plus(b, b.apply(kAdd, {x, y}), -1), y}); }

// How many of `chunks` to run before the next checkpoint. With c checkpoints, and each chunk run r times, as many as
// binomial(c + r, c) can be reversed, of which the share r / (c + r) lies before the second checkpoint.
ValueId binomial_step(Builder& b, ValueId chunks, ValueId checkpoints) {
  const ValueId runs = b.loop({b.boolean(true), b.integer(0), b.integer(1)}, [&](const Values& in) {
    const ValueId r = plus(b, in[1], 1);
    const ValueId reach = b.apply(kDiv, {b.apply(kMul, {in[2], b.apply(kAdd, {checkpoints, r})}), r});
    return Values{b.apply(kLt, {reach, chunks}), r, reach};
  })[1];
  const ValueId step = ceil_divide(b, b.apply(kMul, {chunks, runs}), b.apply(kAdd, {checkpoints, runs}));
  return b.apply(kMin, {step, plus(b, chunks, -1)});
}

// States of a loop, each with the number of the chunk that it is the start of as its last value.
struct Stack {
  ValueId top{};
  Values rows;

  static Stack unpack(Unpacker& in, size_t width) { return {in.one(), in.some(width)}; }
  Values packed() const { return concat({top}, rows); }

  Values peek(Builder& b, const Types& types) const {
    Values entry;
    for (size_t i = 0; i < rows.size(); ++i) entry.push_back(read_slot(b, rows[i], top, types[i]));
    return entry;
  }

  void push(Builder& b, const Values& entry, ValueId when) {
    top = b.select(when, plus(b, top, 1), top);
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = write_slot(b, rows[i], top, entry[i], when);
  }
};

}  // namespace

ReversibleLoop::ReversibleLoop(Halves body, size_t states, const While& kind, bool is_nested)
    : body_(std::move(body)), kind_(kind) {
  // The builder leaves outside a region whatever does not depend on its parameters.
  Builder trial;
  Unpacker parameters(body_.forward.main.parameters);
  state_ = body_.forward.types(parameters.some(states));
  const Values fixed = trial.inputs(body_.forward.types(parameters.rest()));
  trial.open();
  const Values current = trial.parameters(state_);
  Unpacker results(inline_graph(trial, body_.forward, concat(current, fixed)));
  const Values next = results.some(states);
  for (const ValueId residual : results.rest()) {
    residuals_.push_back(trial.type(residual));
    const size_t state = static_cast<size_t>(std::ranges::find(current, residual) - current.begin());
    const bool is_index = state < states && residuals_.back() == Type{Element::kI64, {}};
    const std::optional<int64_t> step =
        is_index ? analysis::offset_from(trial.graph(), residual, next[state]) : std::nullopt;
    if (step) counters_[residuals_.size() - 1] = {state, *step};
    is_taped_.push_back(trial.depth(residual) > 0 && !step);
  }
  plan(is_nested);
}

void ReversibleLoop::plan(bool is_nested) {
  int64_t per_iteration = 0;
  int64_t per_state = 0;
  for (size_t i = 0; i < residuals_.size(); ++i) per_iteration += is_taped_[i] ? bytes(residuals_[i]) : 0;
  for (const Type& type : state_) per_state += bytes(type);
  if (per_iteration == 0) {
    tape_iterations_ = std::numeric_limits<int64_t>::max();
    return;
  }
  const int64_t wanted = std::max(is_nested ? kNestedBytes : kOpenBytes, kTapePerState * per_state);
  tape_iterations_ =
      std::max<int64_t>((kind_.is_counted ? kCountedBytes : std::min(wanted, kCountedBytes)) / per_iteration, 1);
  if (kind_.most_iterations > 0 && kind_.most_iterations <= tape_iterations_) {
    tape_iterations_ = kind_.most_iterations;
    if (kind_.is_counted) defer_products(kCountedBytes / tape_iterations_ - per_iteration);
    return;
  }
  stack_slots_ = std::clamp(kStackBytes / per_state, kMinSlots, is_nested ? kNestedSlots : kMaxSlots);
  if (kind_.most_iterations > 0)
    stack_slots_ = std::min(stack_slots_, (kind_.most_iterations - 1) / tape_iterations_ + 1);
}

void ReversibleLoop::defer_products(int64_t room) {
  FactoredIteration factored = factor_out_products(body_.backward, room / bytes({Element::kF64, {}}));
  body_.backward = std::move(factored.backward);
  products_ = std::move(factored.products);
}

ReversibleLoop::Forward ReversibleLoop::emit_forward(Builder& b, const Values& state, const Values& fixed) const {
  if (stack_slots_ == 0) return record(b, state, fixed);
  Unpacker out(advance(b, state, fixed, b.integer(std::numeric_limits<int64_t>::max())));
  const ValueId iterations = out.one();
  return {out.rest(), concat({iterations}, state, fixed)};
}

Values ReversibleLoop::emit_backward(Builder& b, const Values& kept, const Values& cotangents) const {
  return stack_slots_ == 0 ? rewind(b, kept, cotangents) : rewind_chunks(b, kept, cotangents);
}

ReversibleLoop::Forward ReversibleLoop::record(Builder& b, const Values& state, const Values& fixed) const {
  Values tapes;
  for (size_t i = 0; i < residuals_.size(); ++i) {
    if (is_taped_[i]) tapes.push_back(b.add(Undefined{slots_for(residuals_[i], tape_iterations_)}));
  }
  Values residuals;
  const auto iteration = [&](const Values& values) {
    Unpacker in(values);
    Unpacker results(inline_graph(b, body_.forward, concat(in.some(state.size()), fixed)));
    Values next = results.some(state.size());
    const ValueId time = in.one();
    next.push_back(plus(b, time, 1));
    if (stack_slots_ > 0) next[0] = b.apply(kAnd, {next[0], b.apply(kLt, {next.back(), b.integer(tape_iterations_)})});
    residuals = results.rest();
    for (size_t i = 0; i < residuals.size(); ++i) {
      if (is_taped_[i]) next.push_back(write_slot(b, in.one(), time, residuals[i], b.boolean(true)));
    }
    return next;
  };
  Unpacker out(b.loop(concat(state, Values{b.integer(0)}, tapes), iteration,
                      stack_slots_ == 0 ? kind_ : While{tape_iterations_}));
  Forward forward{out.some(state.size()), {out.one()}};
  for (size_t i = 0; i < residuals.size(); ++i) {
    forward.kept.push_back(is_taped_[i]            ? out.one()
                           : counters_.contains(i) ? state[counters_.at(i).state]
                                                   : residuals[i]);
  }
  return forward;
}

Values ReversibleLoop::rewind(Builder& b, const Values& kept, const Values& cotangents) const {
  const auto is_left = [&](ValueId iterations) { return b.apply(kLt, {b.integer(0), iterations}); };
  const auto iteration = [&](const Values& values) {
    Unpacker in(values);
    in.one();
    const ValueId time = plus(b, in.one(), -1);
    Values arguments = in.some(cotangents.size());
    for (size_t i = 0; i < residuals_.size(); ++i) {
      arguments.push_back(is_taped_[i] ? read_slot(b, kept[i + 1], time, residuals_[i]) : kept[i + 1]);
      if (!counters_.contains(i)) continue;
      arguments.back() = b.apply(kAdd, {arguments.back(), b.apply(kMul, {time, b.integer(counters_.at(i).step)})});
    }
    Unpacker results(inline_graph(b, body_.backward, arguments));
    Values next = concat({is_left(time), time}, results.some(cotangents.size()));
    for (const ValueId factor : results.rest()) next.push_back(write_slot(b, in.one(), time, factor, b.boolean(true)));
    return next;
  };
  // This shows the range of `time`.
  const int64_t most =
      std::min({tape_iterations_, kind_.most_iterations > 0 ? kind_.most_iterations : kLongestLoop, kLongestLoop});
  const ValueId count =
      most < kLongestLoop ? b.apply(kMin, {b.apply(kMax, {kept[0], b.integer(0)}), b.integer(most)}) : kept[0];
  Values start = concat({is_left(count), count}, cotangents);
  for (const auto& [cotangent, left, right] : products_) {
    start.insert(start.end(), {make_slots(b, left, tape_iterations_), make_slots(b, right, tape_iterations_)});
  }
  Unpacker out(b.loop(start, iteration, stack_slots_ == 0 ? kind_ : While{tape_iterations_}));
  out.some(2);
  Values earlier = out.some(cotangents.size());
  const auto side_by_side = [&](const Type& one) {
    return b.reshape(out.one(), {one.size(0), one.size(1) * tape_iterations_});
  };
  for (const auto& [cotangent, left, right] : products_) {
    // The slots of iterations that were not taken hold zeros.
    const ValueId sum = b.add(Dot{}, {side_by_side(left), b.add(Transpose{{1, 0}}, {side_by_side(right)})});
    earlier[cotangent] = b.apply(kAdd, {earlier[cotangent], b.reshape(sum, b.type(earlier[cotangent]).shape)});
  }
  return earlier;
}

Values ReversibleLoop::advance(Builder& b, const Values& state, const Values& fixed, ValueId most) const {
  const auto iteration = [&](const Values& values) {
    Unpacker in(values);
    in.one();
    const ValueId time = plus(b, in.one(), 1);
    const Values next = Unpacker(inline_graph(b, body_.forward, concat(in.rest(), fixed))).some(state.size());
    return concat({b.apply(kAnd, {next[0], b.apply(kLt, {time, most})}), time}, next);
  };
  Unpacker out(b.loop(concat({state[0], b.integer(0)}, state), iteration, {kind_.most_iterations}));
  out.one();
  return out.rest();
}

Values ReversibleLoop::rewind_chunks(Builder& b, const Values& kept, const Values& cotangents) const {
  Unpacker known(kept);
  const ValueId chunks = ceil_divide(b, known.one(), b.integer(tape_iterations_));
  const Values first = concat(known.some(state_.size()), Values{b.integer(0)});
  const Values fixed = known.rest();
  const Types entry_types = b.graph().types(first);
  const auto is_left = [&](ValueId count) { return b.apply(kLt, {b.integer(0), count}); };

  // From the top of the stack to the start of chunk `target`, pushing states on the way. Returns the state there.
  const auto seek = [&](Stack& stack, ValueId target) {
    const Values start = stack.peek(b, entry_types);
    const auto hop = [&](const Values& values) {
      Unpacker in(values);
      in.one();
      Stack inner = Stack::unpack(in, first.size());
      const Values state = in.some(state_.size());
      const ValueId from = in.one();
      const ValueId room = b.apply(kSub, {b.integer(stack_slots_), inner.top});
      const ValueId step = binomial_step(b, plus(b, b.apply(kSub, {target, from}), 1), room);
      Unpacker moved(advance(b, state, fixed, b.apply(kMul, {step, b.integer(tape_iterations_)})));
      moved.one();
      const Values entry = concat(moved.rest(), Values{b.apply(kAdd, {from, step})});
      const ValueId is_short = b.apply(kLt, {entry.back(), target});
      inner.push(b, entry, b.apply(kAnd, {is_short, b.apply(kLt, {b.integer(1), room})}));
      return concat({is_short}, inner.packed(), entry);
    };
    Unpacker out(b.loop(concat({b.apply(kLt, {start.back(), target})}, stack.packed(), start), hop));
    out.one();
    stack = Stack::unpack(out, first.size());
    return out.some(state_.size());
  };

  const auto reverse_last_chunk = [&](const Values& values) {
    Unpacker in(values);
    in.one();
    const ValueId target = plus(b, in.one(), -1);
    Stack stack = Stack::unpack(in, first.size());
    const Values earlier = rewind(b, record(b, seek(stack, target), fixed).kept, in.rest());
    const ValueId is_spent = b.apply(kEq, {stack.peek(b, entry_types).back(), target});
    stack.top = b.select(is_spent, plus(b, stack.top, -1), stack.top);
    return concat({is_left(target), target}, stack.packed(), earlier);
  };

  Stack stack{b.integer(-1), {}};
  for (const Type& type : entry_types) stack.rows.push_back(make_slots(b, type, stack_slots_));
  stack.push(b, first, b.boolean(true));
  Unpacker out(b.loop(concat({is_left(chunks), chunks}, stack.packed(), cotangents), reverse_last_chunk));
  out.some(2 + stack.packed().size());
  return out.rest();
}

}  // namespace offload::autodiff
