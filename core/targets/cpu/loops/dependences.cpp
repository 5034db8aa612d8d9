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

constexpr size_t kMostDistances = 8;
constexpr int64_t kLeastDistance = 16;
// Each pair of accesses is compared.
constexpr size_t kMostAccesses = 256;

// The values that a state is at one time or another.
struct Versions {
  std::set<ValueId> all;
  std::set<const Op*> users;  // but for the inner loops that carry it
};

// Follows a state through inner loops, and through the ops that `pass_on`. Nothing unless each loop yields a version
// for it, and for nothing else.
std::optional<Versions> trace(const LoopAnalysis& analysis, const State& state,
                              const std::function<bool(const Op&)>& pass_on) {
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
      } else if (std::ranges::count(user->operands, value) == 1 &&
                 std::ranges::count(inner, value, &State::first) == 1) {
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

// The function that folds things into a scalar, if their order does not matter and nothing else in the loop uses it.
std::optional<Function> find_fold(const LoopAnalysis& analysis, const State& state) {
  const Graph& graph = analysis.graph();
  const std::optional<Versions> versions =
      trace(analysis, state, [](const Op& op) { return op.as<Elementwise>() != nullptr; });
  if (!versions) return std::nullopt;
  const auto is_version = [&](ValueId x) { return versions->all.contains(x); };
  std::optional<Function> function;
  for (const Op* user : versions->users) {
    const auto count = std::ranges::count_if(user->operands, is_version);
    if (graph.defined_by(kSelect, user->result()) && count == 2 && !is_version(user->operands[0])) continue;
    const std::optional<Function> own =
        count == 1 ? transforms::fold_of(graph, *user, is_version(user->operands[0])) : std::nullopt;
    if (!own || function.value_or(*own) != own) return std::nullopt;
    function = own;
  }
  return function == kFastAdd ? kAdd : function;
}

// If a state is a cursor, the stores that it is the position of. Each is all that happens to its vector.
std::vector<const Op*> find_appends(const LoopAnalysis& analysis, const Op& loop, const State& state) {
  const Graph& graph = analysis.graph();
  const Uses& uses = analysis.uses();
  const Op* choice = graph.defined_by(kSelect, state.next);
  if (!choice || choice->operands[2] != state.parameter || uses.of(state.next).size() > 1) return {};
  const Op* step = graph.defined_by(kAdd, choice->operands[1]);
  if (!step || offset_from(graph, state.parameter, step->result()) != 1 || !uses.are_only(step->result(), {choice}))
    return {};
  const std::vector<State> states = states_of(loop);
  const auto appends = [&](const Op* op) {
    if (!op || !op->as<Store>() || op->operands[2] == state.parameter || op->operands[3] != choice->operands[0])
      return false;
    const auto vector = std::ranges::find(states, op->result(), &State::next);
    return vector != states.end() && uses.of(vector->parameter) == std::vector{op} && uses.of(vector->next).size() == 1;
  };
  std::vector<const Op*> stores = uses.of(state.parameter);
  std::erase_if(stores, [&](const Op* user) { return user == choice || user == step; });
  return std::ranges::all_of(stores, appends) ? stores : std::vector<const Op*>();
}

// Whether a value follows, by way of any ops, from one of a loop's counters.
bool follows_counter(const LoopAnalysis& analysis, const Op& loop, const Induction& induction, ValueId value) {
  std::set<ValueId> seen;
  for (Values pending = {value}; !pending.empty();) {
    const ValueId next = pending.back();
    pending.pop_back();
    if (induction.steps().contains(next)) return true;
    if (!analysis.is_within(next, loop) || !seen.insert(next).second) continue;
    if (const Op* op = analysis.graph().definition(next)) {
      pending.insert(pending.end(), op->operands.begin(), op->operands.end());
    } else if (const Op* inner = analysis.owner(next); inner != &loop) {
      // A For's index follows from its bounds.
      const std::vector<State> states = states_of(*inner);
      const auto state = std::ranges::find(states, next, &State::parameter);
      pending.push_back(state == states.end() ? inner->operands[0] : state->first);
    }
  }
  return false;
}

// The user's word is taken for a store that the iteration decides the place of. One that goes to the same places each
// time may be the compiler's own, which puts back what it has read.
bool is_promised_apart(const LoopAnalysis& analysis, const Op& loop, const Induction& induction, const Access& store) {
  return loop.as<While>()->is_independent && follows_counter(analysis, loop, induction, store.offset());
}

// False if two accesses to a vector may meet in a way that no distance describes, or are too close for a For.
bool add_distances(const LoopAnalysis& analysis, const Op& loop, const Induction& induction, const State& state,
                   Independence& found) {
  const std::optional<std::vector<Access>> accesses = find_nested_accesses(analysis, state);
  if (!accesses || accesses->size() > kMostAccesses) return false;
  for (const Access& store : *accesses) {
    for (const Access& other : *accesses) {
      if (!store.is_store() || !may_meet_across_iterations(analysis, loop, store, other)) continue;
      const Affine first = analysis.facts().affine(store.offset());
      const Affine second = analysis.facts().affine(other.offset());
      const std::optional<int64_t> pace = induction.pace(first);
      if (!pace || pace == 0 || pace != induction.pace(second)) {
        if (!is_promised_apart(analysis, loop, induction, store)) return false;
        continue;
      }
      const Affine distance = first.plus(second, -1);
      if (distance == Affine{}) continue;
      if (distance.terms.empty() && std::abs(distance.constant / *pace) < kLeastDistance) return false;
      found.distances.emplace(distance, std::abs(*pace));
    }
  }
  return true;
}

}  // namespace

std::optional<std::vector<Access>> find_nested_accesses(const LoopAnalysis& analysis, const State& state) {
  const std::optional<Versions> versions =
      trace(analysis, state, [](const Op& op) { return op.as<Store>() != nullptr; });
  if (!versions) return std::nullopt;
  std::vector<Access> accesses;
  for (const Op* user : versions->users) {
    if (!user->as<Load>() && !user->as<Store>()) return std::nullopt;
    accesses.emplace_back(analysis.graph(), *user);
  }
  std::ranges::sort(accesses, {}, [](const Access& access) { return access.op->result(); });
  return accesses;
}

std::optional<int64_t> fixed_iterations(const Graph& graph, const Op& loop) {
  const std::optional<int64_t> begin = graph.splat(loop.operands[0]);
  const std::optional<int64_t> end = graph.splat(loop.operands[1]);
  int64_t count = 0;
  return begin && end && !__builtin_sub_overflow(*end, *begin, &count) && count > 0 ? std::optional(count)
                                                                                    : std::nullopt;
}

std::optional<Independence> find_independence(const LoopAnalysis& analysis, const Op& loop,
                                              const Induction& induction) {
  std::set<ValueId> appending;  // the cursors and their vectors
  for (const State& state : states_of(loop)) {
    for (const Op* store : find_appends(analysis, loop, state)) appending.insert({state.parameter, store->operands[0]});
  }
  Independence found;
  for (const State& state : states_of(loop)) {
    if (state.result == loop.result() || induction.steps().contains(state.parameter)) continue;
    const bool appends = appending.contains(state.parameter);
    int64_t fold = For::kNoFold;
    if (analysis.graph().type(state.result).rank() > 0) {
      if (!appends && !add_distances(analysis, loop, induction, state, found)) return std::nullopt;
    } else if (!analysis.uses().of(state.parameter).empty()) {
      const std::optional<Function> function = find_fold(analysis, state);
      if (!function && !appends) return std::nullopt;
      fold = function ? static_cast<int64_t>(*function) : For::kCursor;
    }
    found.states.push_back(state);
    found.kind.folds.push_back(fold);
  }
  const auto has_loop = [&](OpId id) { return has_body(analysis.graph().op(id).kind); };
  const bool may_measure = found.distances.size() <= kMostDistances && std::ranges::none_of(loop.body.ops, has_loop);
  return found.distances.empty() || may_measure ? std::optional(found) : std::nullopt;
}

}  // namespace offload::cpu
