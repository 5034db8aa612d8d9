// Makes a loop of a graph that calls itself.
//
// The graph is cut into *blocks* at each call, and at each loop that contains one. An iteration runs the blocks in
// order, each only if it is the next. A block hands its successor some values in *registers*, which is how an array
// stays in place from call to call. Any other value that a later block needs is kept in the call's *frame*, on a stack.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "core/ir/builder.h"

namespace offload::eval {

class CallStack {
 public:
  // (frame, happens, state..., arguments...): the state and the outcome of the call. If it does not happen, the state
  // stays as it is and the outcome is unspecified.
  static ir::CustomCall recursive_call(ir::Types results);

  // The graph takes a frame, the state, the arguments and then what it has captured. It yields the state and an
  // outcome.
  CallStack(const ir::Graph& graph, size_t states, size_t arguments);

  // In elements.
  int64_t frame_size() const;

  struct Run {
    ir::ValueId overflows{};  // if so, the outcome is unspecified
    ir::Values results;
  };
  // Makes the first call, if it happens. `given` is the state and the arguments.
  Run emit(ir::Builder& b, ir::ValueId happens, const ir::Values& given, const ir::Values& captured,
           int64_t deepest) const;

 private:
  class Emitter;

  struct Block {
    enum class Exit : uint8_t { kReturn, kCall, kBranch };

    ir::Values parameters;
    std::vector<const ir::Op*> ops = {};
    // Unless it returns, it goes to the block `taken` if the condition holds, and to `otherwise` if not. A call comes
    // back to that one.
    Exit exit = Exit::kReturn;
    ir::ValueId condition{};
    ir::Values passed = {};
    size_t taken = 0;
    size_t otherwise = 0;
  };

  void cut(const ir::Region& region);
  void find_kept();
  void for_each_use(const Block& block, const std::function<void(ir::ValueId)>& visit) const;

  ir::Graph graph_;
  size_t inputs_;
  std::vector<const ir::Op*> invariant_;  // the same in every call
  std::vector<Block> blocks_;
  std::unordered_map<ir::ValueId, size_t> homes_;  // the block that defines each value
  std::map<ir::ValueId, size_t> kept_;             // with its number in the frame
};

}  // namespace offload::eval
