#include "core/targets/cpu/arrays/recompute_samples.h"

#include <algorithm>
#include <utility>

#include "core/analysis/uses.h"
#include "core/ir/rewriter.h"
#include "core/targets/cpu/arrays/elements.h"
#include "core/targets/cpu/arrays/views.h"

namespace offload::cpu {
namespace {

using namespace ir;

// Beyond so many ops for one sample, the rest are loaded.
constexpr int kMostRecomputedOps = 256;

bool is_sample(const Graph& graph, const Op& op) {
  if (!op.as<Load>() || graph.type(op.result()).rank() > 0 || graph.splat(op.operands[1])) return false;
  const Op* source = graph.definition(underlying(graph, op.operands[0]));
  return source && has_elements(*source);
}

class Resampler : public Rewriter, private Elements::Bindings {
 public:
  explicit Resampler(const Graph& graph) : Rewriter(graph), uses_(graph) {}

 private:
  void rewrite(const Op& op) override {
    if (!is_sample(source(), op) || !is_only_load(op) || !is_here(op.operands[0])) return copy(op);
    ops_left_ = kMostRecomputedOps;
    bind(op.result(), Elements(source(), builder(), *this).compute(op, builder().integer(0)));
  }

  bool is_only_load(const Op& load) const {
    return std::ranges::count_if(uses_.of(load.operands[0]), [](const Op* op) { return op && op->as<Load>(); }) == 1;
  }

  // What is outside a loop is computed once, and its samples in each iteration.
  bool is_here(ValueId old) { return builder().depth(lookup(old)) == builder().depth(); }

  ValueId scalar(ValueId old) override { return lookup(old); }

  std::optional<ValueId> vector(ValueId old) override {
    const Op* op = source().definition(old);
    const bool is_computed = op && has_elements(*op) && (is_here(old) || walk_of(source(), *op));
    return is_computed && ops_left_-- > 0 ? std::nullopt : std::optional(builder().flatten(lookup(old)));
  }

  const analysis::Uses uses_;
  int ops_left_ = 0;
};

}  // namespace

Graph recompute_samples(Graph graph) {
  return graph.any_op([&](const Op& op) { return is_sample(graph, op); }) ? Resampler(graph).run() : std::move(graph);
}

}  // namespace offload::cpu
