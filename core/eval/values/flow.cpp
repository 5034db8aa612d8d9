#include "core/eval/values/flow.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

namespace offload::eval {

using Kind = Statement::Kind;

Flow::Flow(const Code& code) : code_(code), points_(code.statements.size()) {
  order();
  // Outer headers come first, so an inner loop overwrites the membership of its own statements.
  for (const size_t pc : order_) find_loop(pc);
  for (const size_t pc : order_) {
    Point& point = points_[pc];
    if (!reducible_) point.loop = point.outer = kNone;
    point.is_tail = reducible_ && point.handler == kNone && is_returned(pc);
  }
}

// Finds the successors of a statement whose own handlers are known, and gives them theirs.
void Flow::link(size_t pc) {
  const Statement& statement = code_.statements[pc];
  Point& point = points_[pc];
  const auto edge = [&](size_t to, size_t handler, size_t caught) {
    if (to >= points_.size()) return;
    point.successors.push_back(to);
    Point& next = points_[to];
    next.predecessors.push_back(pc);
    next.is_join = next.predecessors.size() > 1 || to == 0;
    next.handler = handler;
    next.caught = caught;
  };
  size_t handler = point.handler;
  size_t caught = point.caught;
  if (statement.kind == Kind::kEnter) handler = pc;
  if (statement.kind == Kind::kPopException) caught = points_[statement.target].caught;
  for (size_t left = 0; statement.kind == Kind::kLeave && left < statement.target; ++left) {
    handler = points_[handler].handler;
  }
  if (handler != kNone && statement.kind != Kind::kReturn) {
    edge(code_.statements[handler].target, points_[handler].handler, handler);
  }
  if (statement.kind == Kind::kGoto || statement.kind == Kind::kGotoIfNot) edge(statement.target, handler, caught);
  if (statement.kind != Kind::kGoto && statement.kind != Kind::kReturn) edge(pc + 1, handler, caught);
}

void Flow::order() {
  std::vector<bool> seen(points_.size());
  std::vector<std::pair<size_t, size_t>> path;  // a statement, and how many of its successors have been followed
  const auto visit = [&](size_t pc) {
    seen[pc] = true;
    link(pc);
    path.emplace_back(pc, 0);
  };
  for (visit(0); !path.empty();) {
    const auto [pc, followed] = path.back();
    if (followed == points_[pc].successors.size()) {
      order_.push_back(pc);
      path.pop_back();
    } else if (const size_t next = points_[pc].successors[path.back().second++]; !seen[next]) {
      visit(next);
    }
  }
  std::ranges::reverse(order_);
  for (size_t rank = 0; rank < order_.size(); ++rank) points_[order_[rank]].rank = rank;
}

std::vector<size_t> Flow::back_edges(size_t pc) const {
  std::vector<size_t> sources = points_[pc].predecessors;
  std::erase_if(sources, [&](size_t from) { return points_[from].rank < points_[pc].rank; });
  return sources;
}

void Flow::find_loop(size_t header) {
  Point& top = points_[header];
  std::vector<size_t> pending = back_edges(header);
  if (pending.empty()) return;
  top.outer = std::exchange(top.loop, header);
  while (!pending.empty()) {
    Point& point = points_[pending.back()];
    pending.pop_back();
    reducible_ &= point.rank >= top.rank;
    if (point.loop == header || !reducible_) continue;
    point.loop = header;
    pending.insert(pending.end(), point.predecessors.begin(), point.predecessors.end());
  }
}

bool Flow::is_within(size_t pc, size_t header) const {
  size_t loop = points_[pc].loop;
  while (loop != header && loop != kNone) loop = points_[loop].outer;
  return loop == header;
}

bool Flow::is_returned(size_t pc) const {
  std::vector<size_t> holders = {code_.variable_of(pc), code_.statements[pc].slot};
  for (size_t next = pc + 1; next < points_.size() && points_[next].loop == kNone;) {
    const Statement& statement = code_.statements[next];
    if (statement.kind == Kind::kMove || statement.kind == Kind::kReturn) {
      const Operand& operand = statement.operands[0];
      if (operand.kind != Operand::Kind::kVariable || std::ranges::count(holders, operand.index) == 0) return false;
      if (statement.kind == Kind::kReturn) return true;
      holders.insert(holders.end(), {code_.variable_of(next), statement.slot});
    } else if (statement.kind != Kind::kGoto && statement.kind != Kind::kNothing) {
      return false;
    }
    next = statement.kind == Kind::kGoto ? statement.target : next + 1;
  }
  return false;
}

void Flow::find_liveness() const {
  const size_t words = code_.variable_count() / 64 + 1;
  live_.assign(points_.size(), Bits(words));
  const auto set = [](Bits& bits, size_t variable, bool live) {
    const uint64_t mask = uint64_t{1} << (variable % 64);
    if (variable != kNone) bits[variable / 64] = live ? bits[variable / 64] | mask : bits[variable / 64] & ~mask;
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (const size_t pc : std::views::reverse(order_)) {
      const Statement& statement = code_.statements[pc];
      const Point& point = points_[pc];
      Bits bits(words);
      for (const size_t next : point.successors) {
        Bits needed = live_[next];
        // A statement that throws assigns nothing, but the edge to the handler defines what was caught.
        if (const size_t caught = points_[next].caught; caught != kNone && code_.statements[caught].target == next) {
          set(needed, code_.variable_of(caught), false);
        } else {
          set(needed, statement.slot, false);
        }
        std::ranges::transform(bits, needed, bits.begin(), std::bit_or<>());
      }
      set(bits, code_.variable_of(pc), false);
      for (const Operand& operand : statement.operands) {
        if (operand.kind == Operand::Kind::kVariable) set(bits, operand.index, true);
      }
      if (point.caught != kNone) set(bits, code_.variable_of(point.caught), true);
      changed |= std::exchange(live_[pc], bits) != bits;
    }
  }
}

std::vector<size_t> Flow::live(size_t pc) const {
  if (live_.empty()) find_liveness();
  std::vector<size_t> variables;
  for (size_t word = 0; word < live_[pc].size(); ++word) {
    for (uint64_t bits = live_[pc][word]; bits != 0; bits &= bits - 1) {
      variables.push_back(word * 64 + static_cast<size_t>(std::countr_zero(bits)));
    }
  }
  return variables;
}

}  // namespace offload::eval
