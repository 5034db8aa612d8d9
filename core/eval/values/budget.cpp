#include "core/eval/values/budget.h"

#include <algorithm>

#include "core/ir/rules.h"

namespace offload::eval {
namespace {

constexpr int64_t kEffortOfConditionStep = 2;
constexpr int64_t kEffortOfOp = 10;
constexpr int64_t kEffortOfExecutable = 200'000;  // XLA's and LLVM's, however small it is
constexpr int64_t kEffortOfCompiledOp = 150;

constexpr double kWorkForEffort = 50;
// One large product must not pay for evaluating anything else without end.
constexpr double kMostEarnedByOp = 50'000;

// So many are Julia's own in most programs, and compiled already.
constexpr int64_t kCommonInstances = 1500;
constexpr int64_t kEarnedByInstance = 2500;

double work_of(const ir::Graph& graph, const ir::Op& op) {
  if (const auto* map = op.as<ir::Map>())
    return static_cast<double>(ir::product(map->shape)) * static_cast<double>(op.body.ops.size());
  return op.is(ir::Trait::kProduct) ? ir::work(op.kind, graph.types(op.operands), graph.type(op.result())) : 0;
}

}  // namespace

int64_t Usage::effort() const {
  return steps + kEffortOfConditionStep * static_cast<int64_t>(condition_steps) +
         kEffortOfOp * static_cast<int64_t>(ops);
}

void Budget::start() {
  const int64_t before = spent();
  *this = Budget(allowance_, is_familiar_);
  spent_before_ = before;
}

bool Budget::note(const Usage& usage, const ir::Graph& graph) {
  for (; ops_seen_ < graph.op_count(); ++ops_seen_) {
    const double work = work_of(graph, graph.op(static_cast<ir::OpId>(ops_seen_)));
    work_ += work;
    earned_by_work_ += static_cast<int64_t>(std::min(work / kWorkForEffort, kMostEarnedByOp));
  }
  if (!is_familiar_)
    earned_by_instances_ =
        kEarnedByInstance * std::max<int64_t>(static_cast<int64_t>(usage.instances) - kCommonInstances, 0);
  effort_ = usage.effort();
  return is_kept();
}

bool Budget::pay_for_code(size_t ops, double work) {
  const int64_t cost = kEffortOfExecutable + kEffortOfCompiledOp * static_cast<int64_t>(ops);
  const auto price = static_cast<int64_t>(std::max(static_cast<double>(cost) - work / kWorkForEffort, 0.0));
  effort_ += price;
  if (is_kept()) return true;
  effort_ -= price;
  return false;
}

int64_t Budget::spent() const {
  return spent_before_ + std::max<int64_t>(effort_ - earned_by_work_ - earned_by_instances_, 0);
}

}  // namespace offload::eval
