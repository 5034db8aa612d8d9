// Running a loop backwards in bounded memory.
//
// The residuals of each iteration go on a *tape*. A load's or a store's residual is its position, so an iteration that
// changes one element keeps no array. If the iterations may not all fit on a tape, they are cut into *chunks* that do.
// The forward pass then only counts them, and the backward pass gets to each chunk from a stack of earlier states,
// which it spaces by Griewank's binomial rule. Any number of iterations is reversed that way, at the price of running
// some of them again.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "core/autodiff/summed_products.h"
#include "core/ir/builder.h"

namespace offload::autodiff {

// A linearized graph, taken apart.
struct Halves {
  ir::Graph forward;   // (values...) -> (results that are not tangents..., residuals...)
  ir::Graph backward;  // (cotangents..., residuals...) -> cotangents...
};

class ReversibleLoop {
 public:
  // The body's forward half takes `states` values, of which the first is the loop's flag, and then the fixed ones.
  ReversibleLoop(Halves body, size_t states, const ir::While& kind, bool is_nested);

  struct Forward {
    ir::Values state;
    ir::Values kept;  // for `emit_backward`
  };
  Forward emit_forward(ir::Builder& b, const ir::Values& state, const ir::Values& fixed) const;
  // From the cotangents after the loop to those before it.
  ir::Values emit_backward(ir::Builder& b, const ir::Values& kept, const ir::Values& cotangents) const;

 private:
  struct Counter {
    size_t state = 0;
    int64_t step = 0;
  };

  void plan(bool is_nested);
  // Spends `room` more bytes of each iteration's tape on taking products out of the backward half.
  void defer_products(int64_t room);

  // Runs until the loop ends or the tape is full. What is kept is the number of iterations, and a value for each
  // residual.
  Forward record(ir::Builder& b, const ir::Values& state, const ir::Values& fixed) const;
  ir::Values rewind(ir::Builder& b, const ir::Values& kept, const ir::Values& cotangents) const;
  // Runs until the loop ends or has taken `most` iterations. Returns the number of iterations, and then the state.
  ir::Values advance(ir::Builder& b, const ir::Values& state, const ir::Values& fixed, ir::ValueId most) const;
  ir::Values rewind_chunks(ir::Builder& b, const ir::Values& kept, const ir::Values& cotangents) const;

  Halves body_;
  ir::While kind_;
  ir::Types state_;
  ir::Types residuals_;
  std::vector<bool> is_taped_;           // by residual; the others are counters, or the same in every iteration
  std::map<size_t, Counter> counters_;   // by residual
  std::vector<SummedProduct> products_;  // whose factors the backward half yields last
  int64_t tape_iterations_ = 0;
  int64_t stack_slots_ = 0;  // none if the tape holds every iteration
};

}  // namespace offload::autodiff
