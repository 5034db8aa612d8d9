// What the three kinds of kernel share: the parameters, the values from outside the loop, and its scalar states.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/targets/gpu/elements.h"
#include "core/targets/gpu/kernels.h"

namespace offload::gpu {

class Writer {
 public:
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

 protected:
  Writer(const ir::Graph& graph, const ir::Op& loop);
  ~Writer() = default;

  int64_t count(ir::ValueId value) const { return graph_.type(value).count(); }
  // The positions of a loop's states that have more than one element, or of the others.
  std::vector<size_t> arrays_of(const ir::Op& loop) const;
  std::vector<size_t> scalars_of(const ir::Op& loop) const;

  // Adds an operand, and returns its position.
  size_t add_operand(ir::ValueId value);
  // The pointer to an operand, or to a result.
  static std::string input(size_t operand);
  static std::string output(size_t result);

  // Variables for some of a loop's states, and what they will be in the next iteration.
  using Variables = std::map<size_t, std::string>;
  Variables declare(const ir::Op& loop, const std::vector<size_t>& states, const std::string& index = "0");
  Variables compute_next(const ir::Op& loop, const Variables& variables, const std::string& index = "0");
  void assign(const Variables& variables, const Variables& next);
  void bind_scalars(const ir::Values& values, const Variables& variables);
  // Has the first thread store the scalar results.
  void store_scalars(const Variables& variables);

  LoopKernel finish(int64_t blocks, int64_t threads);

  const ir::Graph& graph_;
  const ir::Op& loop_;
  Source source_;
  Elements elements_;
  LoopKernel made_;
  std::string declarations_;  // for the start of the function

 private:
  void survey(const ir::Region& region);
  void survey(ir::ValueId value);
  void resolve(ir::ValueId value);

  std::set<ir::ValueId> inside_;
  int64_t largest_ = 0;
};

// The kernel, unless the loop turns out not to suit it.
std::optional<LoopKernel> attempt(const std::function<LoopKernel()>& write);

}  // namespace offload::gpu
