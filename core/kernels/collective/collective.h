// How a running program takes part in collectives.
//
// A *token* counts the collectives of one run. A program may compute a value twice, as the forward pass of a loop's
// gradient does, and then brings the same token twice. The hosts communicate only the first time. The result is kept
// for the other times, until the *epoch* of that call in the code changes; see targets/cpu/call_hosts.h.
#pragma once

#include <cstdint>
#include <memory>

#include "core/kernels/descriptor/descriptor.h"

namespace offload::kernels {

// (token, happens, origin, to, from, x, epoch) -> (y, token). The first six are those of an ir::Collective. The
// attributes are its `movement`, and as `kept_for` its serial if its results are to be kept, and otherwise 0.
extern const Descriptor kCollective;

// One run of a program that has collectives, which may be made only while this exists. The hosts must have joined.
class Conversation {
 public:
  // `program` is as for a hosts::Turn. In a trial, nothing is sent and all results are zeros.
  Conversation(std::int64_t program, bool is_trial);

  class State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace offload::kernels
