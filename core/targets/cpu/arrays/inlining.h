// Which tensors are computed where they are used, an element at a time, and which get a loop of their own.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/ir/graph.h"

namespace offload::cpu {

// How an op reads one of its operands.
enum class Reading : uint8_t {
  kAlike,     // each element at the position of the result's own
  kOnce,      // each element at most once
  kMany,      // elements again and again
  kInMemory,  // as a vector
  kReplaces,  // as a vector, whose memory the result takes over if it can
};

Reading reading(const ir::Graph& graph, const ir::Op& op, size_t operand);

// Nothing that costs much is computed twice. And nothing is put off until after an update of a vector that it reads,
// since that vector would have to be copied.
class Inlining {
 public:
  explicit Inlining(const ir::Graph& graph);

  bool is_inlined(ir::ValueId tensor) const { return info_[index(tensor)].is_inlined; }
  // Whether its elements follow from their positions and from scalars. Those are never loaded, even if it is stored.
  bool is_pattern(ir::ValueId tensor) const { return info_[index(tensor)].pattern_ops.has_value(); }
  // Whether some op needs it as a vector. Otherwise only other loops may.
  bool is_wanted_in_memory(ir::ValueId tensor) const { return info_[index(tensor)].is_wanted_in_memory; }

 private:
  // One op's way of going through elements. Two uses of a value in the same frame share its code.
  struct Frame {
    const ir::Op* op = nullptr;
    bool operator==(const Frame&) const = default;
  };

  struct Info {
    const ir::Region* region = nullptr;
    std::optional<int> pattern_ops;
    bool is_uniform = false;       // all its elements are one scalar
    std::vector<int> replaced_at;  // the times of the ops that take over its memory

    std::optional<Frame> frame;
    bool is_repeated = false;
    bool is_wanted_in_memory = false;
    bool is_inlined = false;
    int depth = 0;  // of inlined ops above it
    int until = 0;  // the time of the last loop that has it inlined
  };

  void survey(const ir::Region& region);
  void decide(const ir::Region& region);
  void decide(const ir::Op& op, const ir::Region& region);
  bool may_inline(const ir::Op& op) const;
  bool is_overtaken(const ir::Op& op) const;
  bool reads_target(const ir::Op& update, ir::ValueId value, int& budget) const;
  Info& of(ir::ValueId value) { return info_[index(value)]; }

  const ir::Graph& graph_;
  std::vector<Info> info_;
  std::unordered_map<const ir::Op*, int> times_;
};

}  // namespace offload::cpu
