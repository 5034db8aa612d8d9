#include "core/targets/cpu/loops/dependences.h"

#include <algorithm>
#include <functional>
#include <set>

#include "core/transforms/loops/raising_plan.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;

// The values that a state is at one time or another.
struct Versions {
  std::set<ValueId> all;
  std::set<const Op*> users;  // but for the inner loops that carry it
};

// Follows a state through inner loops, and through the ops that `pass_on`. Nothing unless each loop yields a version
// for it, and for nothing else.
std::optional<Versions> trace(const LoopAnalysis& analysis, const State& state, const std::function<bool(const Op&)>& pass_on) {
  Versions versions;
  std::vector<State> carriers = {state};
  size_t yields = 0;
  for (Values pending = {state.parameter}; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (!versions.all.insert(value).second) continue;
    for (const Op* user : analysis.uses().of(value)) {
      const std::vector<State> inner = user ? states_of(*user) : std::vector<State>();
      if (!user) {
        ++yields;
      } else if (!is_loop(*user)) {
        versions.users.insert(user);
        if (pass_on(*user)) pending.push_back(user->result());
      } else if (std::ranges::count(user->operands, value) == 1 && std::ranges::count(inner, value, &State::first) == 1) {
        const State& carrier = carriers.emplace_back(*std::ranges::find(inner, value, &State::first));
        if (user->as<While>() && carrier.result == user->result()) return std::nullopt;
        pending.insert(pending.end(), {carrier.parameter, carrier.result});
      } else {
        return std::nullopt;
      }
    }
  }
  const auto is_kept = [&](const State& carrier) { return versions.all.contains(carrier.next); };
  return yields == carriers.size() && std::ranges::all_of(carriers, is_kept) ? std::optional(versions) : std::nullopt;
}

}  // namespace

std::optional<std::vector<Access>> find_nested_accesses(const LoopAnalysis& analysis, const State& state) {
  const std::optional<Versions> versions = trace(analysis, state, [](const Op& op) { return op.as<Store>() != nullptr; });
  if (!versions) return std::nullopt;
  std::vector<Access> accesses;
  for (const Op* user : versions->users) {
    if (!user->as<Load>() && !user->as<Store>()) return std::nullopt;
    accesses.emplace_back(analysis.graph(), *user);
  }
  std::ranges::sort(accesses, {}, [](const Access& access) { return access.op->result(); });
  return accesses;
}

std::optional<Function> find_fold(const LoopAnalysis& analysis, const State& state) {
  const Graph& graph = analysis.graph();
  const std::optional<Versions> versions = trace(analysis, state, [](const Op& op) { return op.as<Elementwise>() != nullptr; });
  if (!versions) return std::nullopt;
  const auto is_version = [&](ValueId x) { return versions->all.contains(x); };
  std::optional<Function> function;
  for (const Op* user : versions->users) {
    const auto count = std::ranges::count_if(user->operands, is_version);
    if (graph.defined_by(kSelect, user->result()) && count == 2 && !is_version(user->operands[0])) continue;
    const std::optional<Function> own = count == 1 ? transforms::fold_of(graph, *user, is_version(user->operands[0])) : std::nullopt;
    if (!own || function.value_or(*own) != own) return std::nullopt;
    function = own;
  }
  return function == kFastAdd ? kAdd : function;
}

}  // namespace offload::cpu
