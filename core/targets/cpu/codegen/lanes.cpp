#include "core/targets/cpu/codegen/lanes.h"

#include <algorithm>

#include "core/ir/integer_facts.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

Stride common(Stride a, Stride b) { return a == b ? a : std::nullopt; }

// a + factor * b, which wraps as the values do.
Stride plus(Stride a, Stride b, std::optional<int64_t> factor) {
  return a && b && factor ? Stride(Affine{*a, {}}.plus({*b, {}}, *factor).constant) : std::nullopt;
}

}  // namespace

Lanes Lanes::of_loop(const Graph& graph, const Op& loop) {
  Lanes lanes(graph);
  lanes.strides_[loop.body.parameters[0]] = 1;
  for (size_t i = 0; const State& state : states_of(loop)) {
    if (loop.as<For>()->folds[i++] == For::kCursor) {
      lanes.cursors_.insert(state.parameter);
    } else if (graph.type(state.parameter).rank() == 0) {
      lanes.strides_[state.parameter] = std::nullopt;
    }
  }
  lanes.visit(loop.body);
  return lanes;
}

Lanes Lanes::of_function(const Graph& graph) {
  Lanes lanes(graph);
  for (const ValueId parameter : graph.main.parameters) lanes.strides_[parameter] = std::nullopt;
  lanes.visit(graph.main);
  return lanes;
}

bool Lanes::diverges(const Op& loop) const {
  if (loop.as<While>()) return stride(loop.body.parameters[0]) != 0;
  return !common(stride(loop.operands[0]), stride(loop.operands[1]));
}

void Lanes::visit(const Region& region) {
  for (const OpId id : region.ops) {
    const Op& op = graph_->op(id);
    if (is_loop(op)) {
      visit_loop(op);
    } else if (op.as<If>()) {
      visit_branch(op);
    } else if (graph_->type(op.result()).rank() == 0) {
      strides_[op.result()] = derive(op);
    }
  }
}

// The state of a lane that has left the loop goes on changing, and only its result is kept. So a counter stays shared.
void Lanes::visit_loop(const Op& loop) {
  const std::vector<State> states = states_of(loop);
  if (loop.as<For>()) strides_[loop.body.parameters[0]] = stride(loop.operands[0]);
  // What an earlier visit has found to differ still does, which keeps the visits of a deep nest few.
  for (const State& state : states) {
    const auto [known, is_new] = strides_.try_emplace(state.parameter, stride(state.first));
    known->second = common(known->second, stride(state.first));
  }
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    visit(loop.body);
    for (const State& state : states) {
      const Stride joined = common(stride(state.parameter), stride(state.next));
      has_changed |= std::exchange(strides_[state.parameter], joined) != joined;
    }
  }
  for (const State& state : states) {
    const bool is_scalar = graph_->type(state.result).rank() == 0;
    strides_[state.result] = is_scalar && diverges(loop) ? std::nullopt : stride(state.parameter);
  }
}

void Lanes::visit_branch(const Op& branch) {
  const size_t results = branch.results.size();
  for (size_t i = 0; const ValueId parameter : branch.body.parameters) {
    strides_[parameter] = stride(branch.operands[1 + results + i++]);
  }
  visit(branch.body);
  for (size_t i = 0; i < results; ++i) {
    const ValueId fallback = branch.operands[1 + i];
    const Stride taken = stride(branch.body.yields[i]);
    const Stride either = stride(branch.operands[0]) == 0 ? common(stride(fallback), taken) : std::nullopt;
    strides_[branch.results[i]] = graph_->defined_by<Undefined>(fallback) ? taken : either;
  }
}

Stride Lanes::derive(const Op& op) const {
  const Values& in = op.operands;
  if (std::ranges::all_of(in, [&](ValueId operand) { return stride(operand) == 0; })) return 0;
  if (!op.as<Elementwise>() || graph_->type(op.result()).element != Element::kI64) return std::nullopt;
  const std::optional<int64_t> constant = graph_->splat(in.back());
  // clang-format off
  switch (op.as<Elementwise>()->function) {
    case kAdd: return plus(stride(in[0]), stride(in[1]), 1);
    case kSub: return plus(stride(in[0]), stride(in[1]), -1);
    case kNeg: return plus(0, stride(in[0]), -1);
    case kMul: return plus(0, stride(in[0]), constant);
    case kShl: return constant >= 0 && constant < 63 ? plus(0, stride(in[0]), int64_t{1} << *constant) : std::nullopt;
    case kSelect: return stride(in[0]) == 0 ? common(stride(in[1]), stride(in[2])) : std::nullopt;
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace offload::cpu
