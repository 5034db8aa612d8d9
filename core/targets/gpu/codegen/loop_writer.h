// What the kernels for loops share: variables for the states.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/targets/gpu/codegen/writer.h"

namespace offload::gpu {

class LoopWriter : public Writer {
 protected:
  LoopWriter(const ir::Graph& graph, const ir::Op& loop);

  // The positions of a loop's states that have more than one element, or of the others.
  std::vector<size_t> arrays_of(const ir::Op& loop) const;
  std::vector<size_t> scalars_of(const ir::Op& loop) const;

  // Variables for some of a loop's states, and what they will be in the next iteration.
  using Variables = std::map<size_t, std::string>;
  Variables declare(const ir::Op& loop, const std::vector<size_t>& states, const std::string& index = "0");
  Variables compute_next(const ir::Op& loop, const Variables& variables, const std::string& index = "0");
  void assign(const Variables& variables, const Variables& next);
  void bind_scalars(const ir::Values& values, const Variables& variables);
  // Has the first thread store the scalar results.
  void store_scalars(const Variables& variables);

  const ir::Op& loop_;
};

}  // namespace offload::gpu
