#include "core/autodiff/summed_products.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/ir/rewriter.h"

namespace offload::autodiff {
namespace {

using namespace ir;

// A smaller sum stays in the nearest cache from iteration to iteration.
constexpr int64_t kMinElements = 4096;

// The sums that lead from parameter `i` to result `i`, if nothing else sees them on the way.
std::vector<const Op*> find_sums(const Graph& graph, const std::vector<int>& uses, size_t i) {
  std::vector<const Op*> sums;
  for (ValueId value = graph.main.yields[i]; uses[index(value)] == 1;) {
    if (value == graph.main.parameters[i]) return sums;
    const Op* sum = graph.defined_by(Function::kAdd, value);
    const Op* step = sum ? sum : graph.defined_by<Reshape>(value);
    if (!step) break;
    if (sum) sums.push_back(sum);
    value = step->operands[0];
  }
  return {};
}

int64_t factor_elements(const Graph& graph, const Op& dot) {
  return graph.type(dot.operands[0]).count() + graph.type(dot.operands[1]).count();
}

const Op* thin_product(const Graph& graph, const std::vector<int>& uses, ValueId term) {
  const Op* dot = graph.defined_by<Dot>(unshaped(graph, term));
  if (!dot || uses[index(term)] > 1 || uses[index(dot->result())] > 1) return nullptr;
  const Type& type = graph.type(dot->result());
  return type.rank() == 2 && type.count() >= std::max(kMinElements, factor_elements(graph, *dot)) ? dot : nullptr;
}

class SumSkipper : public Copier {
 public:
  SumSkipper(const Graph& graph, Builder& b, std::unordered_set<const Op*> skipped)
      : Copier(graph, b), skipped_(std::move(skipped)) {}

 private:
  void rewrite(const Op& op) override { skipped_.contains(&op) ? bind(op.result(), lookup(op.operands[0])) : copy(op); }

  std::unordered_set<const Op*> skipped_;
};

}  // namespace

FactoredIteration factor_out_products(const Graph& backward, int64_t room) {
  const std::vector<int> uses = backward.count_uses();
  std::unordered_set<const Op*> sums;
  std::vector<std::pair<size_t, const Op*>> dots;
  for (size_t i = 0; i < backward.main.yields.size(); ++i) {
    for (const Op* sum : find_sums(backward, uses, i)) {
      const Op* dot = thin_product(backward, uses, sum->operands[1]);
      if (!dot || factor_elements(backward, *dot) > room) continue;
      room -= factor_elements(backward, *dot);
      sums.insert(sum);
      dots.emplace_back(i, dot);
    }
  }
  if (dots.empty()) return {backward, {}};

  Builder b;
  SumSkipper skipper(backward, b, std::move(sums));
  Values yields = skipper.apply(backward.main, b.inputs(backward.types(backward.main.parameters)));
  std::vector<SummedProduct> products;
  for (const auto& [cotangent, dot] : dots) {
    const ValueId left = skipper.lookup(dot->operands[0]);
    const ValueId right = b.add(Transpose{{1, 0}}, {skipper.lookup(dot->operands[1])});
    yields.insert(yields.end(), {left, right});
    products.push_back({cotangent, b.type(left), b.type(right)});
  }
  return {std::move(b).finish(std::move(yields)), std::move(products)};
}

}  // namespace offload::autodiff
