#pragma once

#include "core/targets/cpu/loops/dependences.h"

namespace offload::cpu {

// A rewriter that can take some iterations of a While as a For.
class IterationRewriter : public analysis::LoopRewriter {
 public:
  using LoopRewriter::LoopRewriter;

 protected:
  // Where a parameter is among the While's states.
  static size_t number_of(const ir::Op& loop, ir::ValueId parameter);
  // Moves the counters in `state` on by `count` iterations.
  void advance_counters(const ir::Op& loop, const Induction& induction, ir::Values& state, ir::ValueId count);

  // A For over `count` iterations from the While's `state`, with the While's counters bound in its body. `iteration`
  // gets the number of iterations before it, and the For's own state.
  ir::Values for_iterations(const ir::Op& loop, const Induction& induction, const ir::Values& state, ir::ValueId count,
                            const ir::Values& first, const ir::For& kind,
                            const std::function<ir::Values(ir::ValueId, const ir::Values&)>& iteration);

  // The While's state after them, with its flag as it was. `rewrite_body` takes the place of `rewrite_ops`.
  ir::Values take_side_by_side(const ir::Op& loop, const Induction& induction, const Independence& plan,
                               ir::Values state, ir::ValueId count,
                               const std::function<void(ir::ValueId)>& rewrite_body = {});
};

}  // namespace offload::cpu
