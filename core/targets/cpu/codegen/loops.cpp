// The Writer's loops: in order, on lanes, and on threads.
#include <algorithm>

#include "core/jit/abi.h"
#include "core/targets/cpu/codegen/writer.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;
using Variables = std::vector<Routine::Variable>;

constexpr int64_t kCellBytes = 8;

// In cycles. Reading the clock would distort the profile of a shorter loop.
constexpr double kLeastSite = 2000;

Variables variables_for(Routine& out, const std::vector<Value>& first) {
  Variables made;
  made.reserve(first.size());
  for (const Value& value : first) made.push_back(out.variable(value));
  return made;
}

std::vector<Value> contents(Routine& out, const Variables& variables) {
  std::vector<Value> values;
  values.reserve(variables.size());
  for (const Routine::Variable& variable : variables) values.push_back(out.get(variable));
  return values;
}

}  // namespace

std::vector<State> Writer::scalar_states(const Op& loop) const {
  std::vector<State> states = states_of(loop);
  std::erase_if(states, [&](const State& state) { return graph_.type(state.result).rank() > 0; });
  return states;
}

std::optional<Function> Writer::fold_of(const Op& loop, const State& state) const {
  return loop.as<For>()->fold(index(state.result) - index(loop.result()));
}

Value Writer::neutral(const Op& loop, const State& state, int lanes) const {
  const Element element = graph_.type(state.result).element;
  const std::optional<Function> fold = fold_of(loop, state);
  return constant(element, fold ? *identity(*fold, element) : 0, lanes);
}

void Writer::write_loop(const Op& loop) {
  const std::vector<State> states = scalar_states(loop);
  Scalars first;
  for (const State& state : states) first.push_back(conformed(state.first, state.parameter));
  const Value begin = loop.as<For>() ? value(loop.operands[0]) : Value{};
  const Value end = loop.as<For>() ? value(loop.operands[1]) : Value{};
  if (loop.as<While>() && known_flag(first[0]) == false) {
    for (const State& state : states) values_[state.result] = conformed(state.first, state.result);
    return;
  }
  const bool has_threads = role_ == Role::kEntry && lane_count_ == 1 && planned_.schedule.plan(loop).least_chunk > 0;
  const bool is_site = role_ == Role::kEntry && lane_count_ == 1 && planned_.schedule.plan(loop).cycles >= kLeastSite &&
                       (!loop_ || loop.as<For>() || loop.as<While>()->is_counted);
  const size_t outer_site = site_;
  if (is_site) {
    runtime_.enter_site(site_ = source_.sites.size());
    source_.sites.push_back(&loop);
  }
  const Scalars last =
      has_threads ? write_on_threads(loop, begin, end, first) : write_iterations(loop, begin, end, first);
  if (is_site) runtime_.enter_site(site_ = outer_site);
  for (size_t i = 0; i < states.size(); ++i) values_[states[i].result] = last[i];
}

Writer::Scalars Writer::write_iterations(const Op& loop, const Value& begin, const Value& end, const Scalars& first) {
  const bool has_lanes = lane_count_ == 1 && planned_.schedule.plan(loop).lanes > 1;
  return has_lanes ? write_on_lanes(loop, begin, end, first) : write_in_order(loop, begin, end, first);
}

void Writer::write_paths(std::span<const OpId> ops, std::span<const Shortcut> shortcuts,
                         const std::function<void()>& finish) {
  for (; !shortcuts.empty() && !ops.empty(); ops = ops.subspan(1)) {
    write(graph_.op(ops[0]));
    const analysis::Literal shortcut = shortcuts[0].outcome;
    if (graph_.defining_op(shortcut.value) != ops[0]) continue;
    const auto assuming = [&](bool is_true) {
      return [&, is_true] {
        values_[shortcut.value] = constant(Element::kI1, is_true ? 1 : 0);
        write_paths(ops.subspan(1), is_true == shortcut.is_true ? shortcuts.first(0) : shortcuts.subspan(1), finish);
      };
    };
    const Value flags = value(shortcut.value);
    using enum Routine::Odds;
    const Routine::Odds odds = !shortcuts[0].is_exit ? kUnknown : shortcut.is_true ? kUnlikely : kLikely;
    if (flags.lanes == 1) return out_.branch(flags, assuming(true), assuming(false), odds);
    const auto for_each_lane = [&] {
      values_[shortcut.value] = flags, write_paths(ops.subspan(1), shortcuts.subspan(1), finish);
    };
    return out_.branch(math_.any(shortcut.is_true ? math_(kNot, flags) : flags), for_each_lane,
                       assuming(shortcut.is_true));
  }
  for (const OpId id : ops) write(graph_.op(id));
  finish();
}

void Writer::write_body(const Op& loop, const std::function<void()>& finish) {
  if (role_ != Role::kFunction && planned_.schedule.plan(loop).may_run_long) runtime_.return_if_stopped();
  const Op* const outer = std::exchange(loop_, &loop);
  const std::vector<Shortcut>& shortcuts = planned_.schedule.plan(loop).shortcuts;
  write_paths(loop.body.ops, std::span(shortcuts).first(lane_count_ == 1 ? shortcuts.size() : 0), [&] {
    write_moves(planned_.buffers.site(loop).after_body);
    finish();
  });
  loop_ = outer;
}

Writer::Scalars Writer::write_in_order(const Op& loop, const Value& begin, const Value& end, const Scalars& first) {
  const std::vector<State> states = scalar_states(loop);
  const bool diverges = lanes_.diverges(loop);
  const auto is_before_end = [&](const Value& i) {
    if (!diverges) return math_(kLt, i, end);
    return math_(kLt, spread(i, lanes_.stride(loop.operands[0])), spread(end, lanes_.stride(loop.operands[1])));
  };
  const Variables current = variables_for(out_, first);
  const std::optional counter = loop.as<For>() ? std::optional(out_.variable(begin)) : std::nullopt;
  const Value enters = counter ? is_before_end(begin) : first[0];

  // Each lane's results are its state after its own last iteration.
  Variables kept;
  for (size_t i = 0; diverges && i < states.size(); ++i)
    kept.push_back(out_.variable(spread(first[i], lanes_.stride(states[i].parameter))));
  const std::optional running = diverges ? std::optional(out_.variable(masked(enters))) : std::nullopt;

  const std::optional<Value> outer_mask = mask_;
  out_.repeat(
      running ? math_.any(out_.get(*running)) : enters,
      [&] {
        if (running) mask_ = out_.get(*running);
        if (counter) values_[loop.body.parameters[0]] = out_.get(*counter);
        for (size_t i = 0; i < states.size(); ++i) values_[states[i].parameter] = out_.get(current[i]);
        write_body(loop, [&] {
          for (size_t i = 0; i < states.size(); ++i) {
            out_.set(current[i], conformed(states[i].next, states[i].parameter));
            if (diverges) out_.set(kept[i], math_(kSelect, *mask_, vector(states[i].next), out_.get(kept[i])));
          }
        });
        if (counter) out_.set(*counter, math_(kAdd, out_.get(*counter), integer(1)));
        Value goes_on = counter ? is_before_end(out_.get(*counter)) : out_.get(current[0]);
        if (!running) return goes_on;
        out_.set(*running, masked(goes_on));
        return math_.any(out_.get(*running));
      },
      may_unroll());
  mask_ = outer_mask;
  return contents(out_, diverges ? kept : current);
}

Value Writer::next_on_lanes(const State& state) {
  const Value current = value(state.parameter);
  const Value next = vector(state.next);
  if (!lanes_.is_cursor(state.parameter)) return mask_ ? math_(kSelect, *mask_, next, current) : next;
  // The condition itself is known sooner than what it selects.
  const Op* choice = graph_.defined_by(kSelect, state.next);
  const bool is_plain = choice && choice->operands[2] == state.parameter;
  const Value moves = is_plain ? value(choice->operands[0]) : math_(kNot, math_(kEq, next, current));
  return math_(kAdd, current, math_.count(math_.splat(masked(moves), lane_count_)));
}

Writer::Scalars Writer::write_on_lanes(const Op& loop, const Value& begin, const Value& end, const Scalars& first) {
  const Schedule::Plan& plan = planned_.schedule.plan(loop);
  const std::vector<State> states = scalar_states(loop);
  lanes_ = Lanes::of_loop(graph_, loop);
  lane_count_ = plan.lanes;
  Variables current;
  for (size_t i = 0; i < states.size(); ++i) {
    const bool is_cursor = lanes_.is_cursor(states[i].parameter);
    current.push_back(out_.variable(is_cursor ? first[i] : neutral(loop, states[i], plan.lanes)));
  }

  const Value count = math_(kSub, math_(kMax, begin, end), begin);
  const Routine::Variable left = out_.variable(count);
  const auto run = [&](bool is_masked) {
    const auto has_more = [&] { return math_(kUle, integer(is_masked ? 1 : plan.lanes), out_.get(left)); };
    out_.repeat(
        has_more(),
        [&] {
          const Value taken = is_masked ? math_(kUmin, out_.get(left), integer(plan.lanes)) : integer(plan.lanes);
          const Value numbers = Arithmetic::steps(Element::kI32, 1, plan.lanes);
          if (is_masked) mask_ = math_(kUlt, numbers, math_.convert(taken, Element::kI32, true));
          values_[loop.body.parameters[0]] = math_(kSub, end, out_.get(left));
          for (size_t i = 0; i < states.size(); ++i) values_[states[i].parameter] = out_.get(current[i]);
          write_body(loop, [&] {
            for (size_t i = 0; i < states.size(); ++i) out_.set(current[i], next_on_lanes(states[i]));
          });
          out_.set(left, math_(kSub, out_.get(left), taken));
          return is_masked && plan.has_epilogue ? constant(Element::kI1, 0) : has_more();
        },
        may_unroll());
  };
  if (plan.has_epilogue || plan.is_exact) run(false);
  if (!plan.is_exact) run(true);
  mask_.reset();
  lanes_ = Lanes(graph_);
  lane_count_ = 1;

  Scalars last = contents(out_, current);
  for (size_t i = 0; i < states.size(); ++i) {
    if (const std::optional<Function> fold = fold_of(loop, states[i])) {
      last[i] = math_(*fold, first[i], math_.fold(*fold, last[i]));
    } else if (last[i].lanes > 1) {
      const Value lane = math_(kAnd, math_(kSub, count, integer(1)), integer(plan.lanes - 1));
      last[i] = math_(kSelect, math_(kLt, begin, end), math_.lane(last[i], lane), first[i]);
    }
  }
  return last;
}

// Each task leaves its scalars in a row of cells, and those are combined in order.
Writer::Scalars Writer::write_on_threads(const Op& loop, const Value& begin, const Value& end, const Scalars& first) {
  const Schedule::Plan& plan = planned_.schedule.plan(loop);
  const std::vector<State> states = scalar_states(loop);
  const auto divided_up = [&](const Value& x, const Value& y) {
    return math_(kUdiv, math_(kAdd, x, math_(kSub, y, integer(1))), y);
  };
  const Value count = math_(kSub, math_(kMax, begin, end), begin);
  const Value share = math_(kMul, divided_up(count, integer(jit::kMostTasks * plan.lanes)), integer(plan.lanes));
  const Value chunk = math_(kUmax, share, integer(plan.least_chunk));
  const Value tasks = divided_up(count, chunk);
  const std::string partials = out_.allocate(kCellBytes * jit::kMostTasks * std::ssize(states));

  Writer task(planned_, source_, Role::kTask);
  task.captures_ = {this, out_.fresh_name(), 0, planned_.buffers.site(loop).first_slot};
  task.write_task(loop, begin, end, chunk, partials);
  out_.allocate(kCellBytes * task.captures_.count, task.captures_.cells);
  const std::string name = source_.assembly.define(
      "void", "ptr %runtime, ptr noalias %captures, i64 %task, i64 %worker", task.out_, Assembly::Inlining::kNever);
  runtime_.run_tasks(name, task.captures_.cells, tasks, plan.task_weight, planned_.processor.cores);
  runtime_.return_if_stopped();
  if (states.empty()) return {};

  const Variables total = variables_for(out_, first);
  const Routine::Variable done = out_.variable(integer(0));
  out_.repeat(math_(kUlt, integer(0), tasks), [&] {
    const std::string row =
        out_.offset(partials, math_(kMul, out_.get(done), integer(kCellBytes * std::ssize(states))));
    for (size_t i = 0; i < states.size(); ++i) {
      const Value part =
          memory_.load(out_.offset(row, integer(kCellBytes * static_cast<int64_t>(i))), first[i].element);
      const std::optional<Function> fold = fold_of(loop, states[i]);
      out_.set(total[i], fold ? math_(*fold, out_.get(total[i]), part) : part);
    }
    out_.set(done, math_(kAdd, out_.get(done), integer(1)));
    return math_(kUlt, out_.get(done), tasks);
  });
  return contents(out_, total);
}

// The operands are values of the function that starts it.
void Writer::write_task(const Op& loop, const Value& begin, const Value& end, const Value& chunk,
                        const std::string& partials) {
  const std::vector<State> states = scalar_states(loop);
  const Value size = capture(chunk);
  const Value from = math_(kAdd, capture(begin), math_(kMul, Value{"%task"}, size));
  const Value to = math_(kAdd, from, math_(kUmin, size, math_(kSub, capture(end), from)));
  Scalars first;
  for (const State& state : states) first.push_back(neutral(loop, state, 1));
  const Scalars last = write_iterations(loop, from, to, first);
  for (int64_t i = 0; const Value& part : last) {
    const Value cell = math_(kAdd, math_(kMul, Value{"%task"}, integer(std::ssize(states))), integer(i++));
    memory_.store(out_.offset(capture("ptr", partials), math_(kMul, cell, integer(kCellBytes))), part);
  }
  out_.write("ret void");
}

}  // namespace offload::cpu
