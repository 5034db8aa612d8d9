#include "core/transforms/predicate_branches.h"

#include <optional>
#include <utility>

#include "core/ir/rewriter.h"

namespace offload::transforms {
namespace {

using namespace ir;

class Predicator : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (op.as<If>()) return inline_branch(op);
    if (!op.as<While>()) return copy(op);
    Values first = lookup(op.operands);
    first[0] = if_taken(first[0]);
    const auto iteration = [&](const Values& state) { return apply(op.body, state); };
    bind(op.results, builder().loop(first, iteration, *op.as<While>()));
  }

  void inline_branch(const Op& op) {
    Unpacker in(lookup(op.operands));
    const ValueId condition = in.one();
    Values results = in.some(op.results.size());
    const std::optional<ValueId> outer = std::exchange(is_taken_, if_taken(condition));
    for (size_t i = 0; const ValueId yield : apply(op.body, in.rest())) {
      results[i] = builder().select(condition, yield, results[i]);
      ++i;
    }
    is_taken_ = outer;
    bind(op.results, results);
  }

  ValueId if_taken(ValueId flag) { return is_taken_ ? builder().apply(Function::kAnd, {*is_taken_, flag}) : flag; }

  std::optional<ValueId> is_taken_;  // for the branches around the current op
};

}  // namespace

Graph predicate_branches(Graph graph) { return graph.has<If>() ? Predicator(graph).run() : std::move(graph); }

}  // namespace offload::transforms
