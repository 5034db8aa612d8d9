#include "core/targets/gpu/outline_gpu_kernels.h"

#include <algorithm>

#include "core/analysis/counters.h"
#include "core/ir/rewriter.h"
#include "core/targets/gpu/codegen/kernels.h"

namespace offload::gpu {
namespace {

using namespace analysis;
using namespace ir;

class Outliner : public Rewriter {
 public:
  explicit Outliner(const Graph& graph) : Rewriter(graph), uses_(graph.count_uses()) {}

 private:
  void rewrite(const Op& op) override {
    if (!op.as<While>()) return copy(op);
    std::optional<Outlined> made = write_lane_kernel(source(), op, uses_);
    if (!made) made = write_tile_kernel(source(), op);
    if (!made) made = write_block_kernel(source(), op);
    if (!made) return copy(op);
    bind(op.results, made->iterations == 0 ? b_.add_all(made->kernel, lookup(made->operands)) : relaunch(op, *made));
  }

  // A loop of launches. There are two in each iteration, so that the arrays end in the memory where they began.
  Values relaunch(const Op& loop, const Outlined& made) {
    const auto launch = [&](const Values& state) {
      Values operands = lookup(made.operands);
      std::copy_n(state.begin(), loop.operands.size(), operands.begin());
      return b_.add_all(made.kernel, operands);
    };
    const auto launch_twice = [&](const Values& state) { return launch(launch(state)); };
    const Values first = lookup(loop.operands);
    const std::optional<int64_t> count = trip_count(source(), loop);
    if (!count) return b_.loop(first, launch_twice);

    const int64_t launches = (*count + made.iterations - 1) / made.iterations;
    const Values state = launches > 1 ? b_.repeat(launches / 2, first, launch_twice) : first;
    return launches % 2 == 1 ? launch(state) : state;
  }

  Builder& b_ = builder();
  const std::vector<int> uses_;
};

}  // namespace

Graph outline_gpu_kernels(const Graph& graph) { return Outliner(graph).run(); }

}  // namespace offload::gpu
