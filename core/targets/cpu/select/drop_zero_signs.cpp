#include "core/targets/cpu/select/drop_zero_signs.h"

#include <algorithm>

#include "core/analysis/uses.h"
#include "core/ir/rewriter.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;

class SignDropper : public Rewriter {
 public:
  explicit SignDropper(const Graph& graph) : Rewriter(graph), uses_(graph) {}

 private:
  void rewrite(const Op& op) override {
    const auto* kind = op.as<Elementwise>();
    if (!kind || kind->function != kSelect || !is_float(source().type(op.result()).element) ||
        !is_zero(op.operands[2]) || !is_only_summed(op.result())) {
      return copy(op);
    }
    const ValueId zeros = builder().zeros(source().type(op.result()));
    bind(op.result(), builder().select(lookup(op.operands[0]), lookup(op.operands[1]), zeros));
  }

  bool is_zero(ValueId value) const {
    const Op* op = source().definition(value);
    if (source().defined_by(kSelect, value)) return is_zero(op->operands[1]) && is_zero(op->operands[2]);
    const bool keeps_zeros = op && (op->as<Reshape>() || op->as<Broadcast>() || source().defined_by(kNeg, value));
    return keeps_zeros ? is_zero(op->operands[0]) : source().splat(value) == 0;
  }

  bool is_only_summed(ValueId value) const {
    return std::ranges::all_of(uses_.of(value), [&](const Op* user) {
      if (!user) return false;
      if (user->as<Reshape>() || user->as<Transpose>()) return is_only_summed(user->result());
      const auto* reduce = user->as<Reduce>();
      const bool is_compared =
          source().defined_by(kEq, user->result()) || (user->as<MaskUnused>() && user->operands[0] != value);
      return is_compared || user->is(Trait::kProduct) || (reduce && reduce->function == kAdd);
    });
  }

  Uses uses_;
};

}  // namespace

Graph drop_zero_signs(const Graph& graph) { return SignDropper(graph).run(); }

}  // namespace offload::cpu
