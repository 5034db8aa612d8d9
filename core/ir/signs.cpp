#include "core/ir/signs.h"

#include <algorithm>

namespace offload::ir {
namespace {

using enum Function;

// How many values one question may look at, so that asking many takes time in proportion.
constexpr int kMaxSteps = 128;

class SignProver {
 public:
  explicit SignProver(const Graph& graph) : graph_(graph) {}

  bool prove(ValueId value) {
    if (const auto bits = graph_.splat(value)) return !(float_value(graph_.type(value).element, *bits) < 0);
    if (std::ranges::find(assumed_, value) != assumed_.end()) return true;
    const Op* op = graph_.definition(value);
    if (!op || ++steps_ > kMaxSteps) return false;
    if (const auto* table = op->as<Constant>()) {
      return std::ranges::none_of(table->bits,
                                  [&](int64_t bits) { return float_value(table->type.element, bits) < 0; });
    }
    if (const auto* kind = op->as<Elementwise>()) return prove(kind->function, op->operands);
    if (op->as<While>()) return prove_by_induction(*op, value);
    const bool keeps_signs = op->as<Reshape>() || op->as<Broadcast>() || op->as<Load>() || op->as<Reduce>();
    // An empty maximum is -Inf, but the builder has made a constant of that.
    return keeps_signs && prove(op->operands[0]);
  }

 private:
  bool prove(Function function, const Values& x) {
    if (function == kAbs || function == kSqrt || function == kExp) return true;
    if (function == kAdd || function == kFastAdd || function == kMin) return prove(x[0]) && prove(x[1]);
    if (function == kMax) return prove(x[1]) || prove(x[0]);
    if (function == kSelect) return prove(x[1]) && prove(x[2]);
    if (function == kDiv) return is_positive_constant(x[1]) && prove(x[0]);  // 1 / -0.0 is negative
    if (function != kMul && function != kMulAdd) return false;
    return (x[0] == x[1] || (prove(x[0]) && prove(x[1]))) && (function == kMul || prove(x[2]));
  }

  bool is_positive_constant(ValueId value) const {
    const auto bits = graph_.splat(value);
    return bits && float_value(graph_.type(value).element, *bits) > 0;
  }

  bool prove_by_induction(const Op& loop, ValueId result) {
    const auto i = static_cast<size_t>(std::ranges::find(loop.results, result) - loop.results.begin());
    if (!prove(loop.operands[i])) return false;
    // What a loop gives may be a copy of a state that it carries.
    const size_t before = assumed_.size();
    for (size_t k = 0; k < loop.results.size(); ++k) {
      const bool is_copy = loop.body.yields[k] == loop.body.yields[i] && (k == i || prove(loop.operands[k]));
      if (is_copy) assumed_.push_back(loop.body.parameters[k]);
    }
    const bool holds = prove(loop.body.yields[i]);
    assumed_.resize(before);
    return holds;
  }

  const Graph& graph_;
  Values assumed_;
  int steps_ = 0;
};

}  // namespace

bool is_never_negative(const Graph& graph, ValueId value) { return SignProver(graph).prove(value); }

}  // namespace offload::ir
