// The positions of a tensor, as a nest of loops.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "core/ir/builder.h"

namespace offload::cpu {

// A nest has no more levels than its walks need: one loop does for tensors that are all read alike.
class Space {
 public:
  // From a position and the state to the next state.
  using Body = std::function<ir::Values(ir::ValueId, const ir::Values&)>;

  struct Level {
    int64_t size = 0;
    int64_t stride = 0;
    std::optional<ir::ValueId> end = {};  // if its loop may stop short of `size`
  };
  using Levels = std::vector<Level>;  // the outermost first

  explicit Space(int64_t count) : cuts_{1, count} {}

  int64_t count() const { return *cuts_.rbegin(); }

  // Gives each dimension of `shape` levels of its own. Returns false if earlier cuts leave no way to do that for some.
  bool cut(const ir::Dims& shape);
  bool cut(const Space& other);
  bool cut(int64_t stride);

  Levels levels() const;

 private:
  std::set<int64_t> cuts_;  // each divides the next
};

// Fors around `body`, whose positions start from `base`.
ir::Values emit_nest(ir::Builder& b, std::span<const Space::Level> levels, ir::ValueId base, const ir::Values& state,
                     const ir::For& kind, const Space::Body& body);

// The same with Whiles, for iterations whose order matters.
ir::Values emit_ordered_nest(ir::Builder& b, std::span<const Space::Level> levels, ir::ValueId base,
                             const ir::Values& state, const Space::Body& body);

}  // namespace offload::cpu
