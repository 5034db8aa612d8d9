#include "core/eval/values/context.h"

#include <fmt/format.h>

#include <bit>

#include "core/eval/values/limits.h"
#include "core/support/progress.h"

namespace offload::eval {

Attempt::Attempt(Context& cx)
    : cx_(cx),
      heap_(cx.heap),
      guard_(cx.guard),
      alive_(cx.alive),
      assumed_(cx.assumed),
      thrown_(cx.thrown.size()),
      lanes_(cx.lanes.size()),
      depth_(cx.builder.depth()) {
  if (lanes_ > 0) lane_writes_ = cx.lanes.back()->writes;
}

Attempt::~Attempt() {
  if (kept_) return;
  heap_.restore();
  cx_.guard = guard_;
  cx_.alive = alive_;
  cx_.assumed = assumed_;
  cx_.thrown.resize(thrown_);
  cx_.lanes.resize(lanes_);
  if (lanes_ > 0) cx_.lanes.back()->writes = std::move(lane_writes_);
  cx_.unrollable.resize(static_cast<size_t>(depth_));
  while (cx_.builder.depth() > depth_) cx_.builder.abandon();
}

Alternatives Attempt::take_thrown() {
  const std::span<const Alternative> since = thrown();
  Alternatives taken(since.begin(), since.end());
  cx_.thrown.resize(thrown_);
  return taken;
}

void check_limits(Context& cx) {
  cx.host.poll();
  Activity::poll();
  constexpr int64_t kPatience = 200'000;
  if (cx.last_decision && cx.steps > 2 * *cx.last_decision + kPatience) throw Restart{};
  const auto enforce = [&](bool holds, auto limit, std::string_view what, const char* hint) {
    if (holds) return;
    throw Refusal{fmt::format("a program that needs more than {} {}", limit, what),
                  hint,
                  cx.stack,
                  {},
                  true,
                  Refusal::Excess::kOverLimit};
  };
  const char* endless = "Look for a loop that never ends, or for recursion whose depth depends on run-time values.";
  enforce(cx.steps <= limits::kSteps, limits::kSteps, "steps of evaluation", endless);
  enforce(cx.builder.graph().op_count() <= limits::kOps, limits::kOps, "operations", endless);
  enforce(cx.conditions.work() <= limits::kConditionSteps, limits::kConditionSteps, "steps to tell its branches apart",
          "Each run-time choice between objects, such as arrays or dictionary entries, multiplies the cases. Choose "
          "between numbers, or between the columns of one matrix.");
  if (!cx.budget.note(cx.usage(), cx.builder.graph())) throw over_budget(cx.stack);
}

Site current_site(const Context& cx) {
  uint64_t hash = 0;
  for (const auto& [code, pc] : cx.stack)
    hash = (std::rotl(hash, 7) ^ reinterpret_cast<uintptr_t>(code)) * 0x9e3779b97f4a7c15 + pc;
  return static_cast<Site>(hash);
}

Object rules_function(Context& cx, std::string_view name) {
  Object& function = cx.rules_functions[name];
  if (!function) function = cx.host.binding(cx.known.rules, cx.host.symbol(name)).value;
  return function;
}

Value call_rules(Context& cx, std::string_view name, Values arguments) {
  arguments.insert(arguments.begin(), Static{rules_function(cx, name)});
  return cx.natives.call(cx, std::move(arguments), {});
}

ir::ValueId note_site(Context& cx, ir::ValueId value) {
  if (cx.derivative_order > 0 && is_float(cx.builder.type(value).element)) cx.sites.try_emplace(value, cx.stack);
  return value;
}

Refusal make_refusal(const Context& cx, std::string construct, std::string hint, ir::Values suspects) {
  const ir::Values branches = cx.conditions.support(cx.guard);
  suspects.insert(suspects.end(), branches.begin(), branches.end());
  return {std::move(construct), std::move(hint), cx.stack, std::move(suspects)};
}

void refuse(const Context& cx, std::string construct, std::string hint, ir::Values suspects) {
  throw make_refusal(cx, std::move(construct), std::move(hint), std::move(suspects));
}

}  // namespace offload::eval
