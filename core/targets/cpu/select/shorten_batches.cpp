#include "core/targets/cpu/select/shorten_batches.h"

#include <utility>

#include "core/ir/rewriter.h"
#include "core/kernels/list.h"
#include "core/targets/cpu/arrays/padding_analysis.h"

namespace offload::cpu {
namespace {

using namespace ir;

class BatchShortener : public Rewriter {
 public:
  explicit BatchShortener(const Graph& graph) : Rewriter(graph), padding_(graph) {}

 private:
  void rewrite(const Op& op) override {
    std::optional<Limit> limit = op.as<CustomCall>() ? padding_.batch(op) : std::nullopt;
    if (!limit || !is_bound(limit->count)) return copy(op);
    limit->count = lookup(limit->count);
    CustomCall call = *op.as<CustomCall>();
    call.options.emplace_back(kernels::kShortBatch, 1);
    const ValueId items = builder().reshape(steps_within(builder(), *limit, 1), {1});
    bind(op.result(), builder().add(std::move(call), concat(lookup(op.operands), Values{items})));
  }

  const PaddingAnalysis padding_;
};

}  // namespace

Graph shorten_batches(const Graph& graph) { return BatchShortener(graph).run(); }

}  // namespace offload::cpu
