// What all kinds of kernel share: the function, its parameters, and the values that it takes from outside.
#pragma once

#include <set>
#include <string>

#include "core/targets/gpu/codegen/elements.h"
#include "core/targets/gpu/codegen/kernels.h"

namespace offload::gpu {

constexpr int64_t kWarp = 32;
constexpr int64_t kSharedBytes = 47 << 10;  // for one block

class Writer {
 public:
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

 protected:
  // The kernel computes the values `inside`, and its results are of the types of `results`.
  Writer(const ir::Graph& graph, std::set<ir::ValueId> inside, const ir::Values& results);
  ~Writer() = default;

  int64_t count(ir::ValueId value) const { return graph_.type(value).count(); }

  // Adds an operand, and returns its position.
  size_t add_operand(ir::ValueId value);
  // The pointer to an operand, or to a result.
  static std::string input(size_t operand);
  static std::string output(size_t result);

  Outlined finish(int64_t blocks, int64_t threads);

  const ir::Graph& graph_;
  Source source_;
  Elements elements_;
  Outlined made_;
  std::string declarations_;  // for the start of the function

 private:
  void survey(ir::ValueId value);
  void resolve(ir::ValueId value);

  const std::set<ir::ValueId> inside_;
  int64_t largest_ = 0;
};

// The kernel, unless `write` throws Unsuitable.
std::optional<Outlined> attempt(const std::function<Outlined()>& write);

}  // namespace offload::gpu
