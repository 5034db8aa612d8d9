#include "core/eval/values/condition.h"

#include <algorithm>
#include <unordered_set>

namespace offload::eval {
namespace {

using enum Condition;

// Beyond this many Bools, an `&` or `|` is taken as a fresh Bool: it is more likely data than control.
constexpr size_t kMaxSupport = 16;
// A number that records which arm of a branch was taken is tested with the condition of that branch, up to this depth.
constexpr size_t kMaxChoices = 8;
constexpr uint32_t kManyTerms = 1 << 30;
constexpr size_t kStepsBetweenPolls = 1 << 16;

uint32_t id(Condition condition) { return static_cast<uint32_t>(condition); }

}  // namespace

size_t Conditions::KeyHash::operator()(const Key& key) const {
  return (key[0] * uint64_t{0x9e3779b97f4a7c15} + key[1]) * uint64_t{0xc2b2ae3d27d4eb4f} + key[2];
}

void Conditions::count_step() {
  if (++work_ % kStepsBetweenPolls == 0) poll_();
}

Condition Conditions::make(uint32_t variable, Condition yes, Condition no) {
  if (yes == no) return yes;
  const auto [at, added] = unique_.try_emplace({variable, id(yes), id(no)}, static_cast<Condition>(nodes_.size()));
  if (added) nodes_.push_back({variable, yes, no, std::min(terms(yes) + terms(no), kManyTerms)});
  return at->second;
}

Conditions::Node Conditions::cofactors(Condition condition, uint32_t variable) const {
  return node(condition).variable == variable ? node(condition) : Node{variable, condition, condition};
}

Condition Conditions::branch(Condition test, Condition yes, Condition no) {
  if (yes == test) yes = kAlways;
  if (no == test) no = kNever;
  if (test == kAlways || yes == no) return yes;
  if (test == kNever) return no;
  if (yes == kAlways && no == kNever) return test;
  count_step();
  const Key key = {id(test), id(yes), id(no)};
  if (const auto found = branches_.find(key); found != branches_.end()) return found->second;
  const uint32_t top = std::max({node(test).variable, node(yes).variable, node(no).variable});
  const Node t = cofactors(test, top);
  const Node y = cofactors(yes, top);
  const Node n = cofactors(no, top);
  const Condition if_set = branch(t.yes, y.yes, n.yes);
  const Condition result = make(top, if_set, branch(t.no, y.no, n.no));
  return branches_[key] = result;
}

Condition Conditions::given(Condition condition, Condition known) {
  if (condition == kNever || condition == kAlways || known == kAlways) return condition;
  if (condition == known || known == kNever) return kAlways;
  count_step();
  const Key key = {id(condition), id(known), 0};
  if (const auto found = restrictions_.find(key); found != restrictions_.end()) return found->second;
  const uint32_t top = std::max(node(condition).variable, node(known).variable);
  const Node c = cofactors(condition, top);
  const Node k = cofactors(known, top);
  Condition result = kNever;
  if (c.yes == c.no) {
    result = given(condition, either(k.yes, k.no));
  } else if (k.yes == kNever || k.no == kNever) {
    result = k.no == kNever ? given(c.yes, k.yes) : given(c.no, k.no);
  } else {
    const Condition if_set = given(c.yes, k.yes);
    result = make(top, if_set, given(c.no, k.no));
  }
  return restrictions_[key] = result;
}

Condition Conditions::of(ir::ValueId boolean) {
  if (const auto bits = builder_.graph().splat(boolean)) return *bits != 0 ? kAlways : kNever;
  if (const auto found = meanings_.find(boolean); found != meanings_.end()) return found->second;
  if (const std::optional<Condition> meaning = analyze(boolean)) return meanings_[boolean] = *meaning;
  return meanings_[boolean] = new_variable(boolean);
}

Condition Conditions::name(Condition condition) { return new_variable(emit(condition)); }

Condition Conditions::new_variable(ir::ValueId boolean) {
  booleans_.push_back(boolean);
  return make(static_cast<uint32_t>(booleans_.size() - 1), kAlways, kNever);
}

// Nothing if it is to be a variable of its own.
std::optional<Condition> Conditions::analyze(ir::ValueId boolean) {
  const ir::Graph& graph = builder_.graph();
  if (const ir::Op* negation = graph.defined_by(ir::Function::kNot, boolean)) return negate(of(negation->operands[0]));
  if (const ir::Op* equality = graph.defined_by(ir::Function::kEq, boolean)) {
    const auto bits = graph.splat(equality->operands[1]);
    const bool is_integer = !is_float(graph.type(equality->operands[1]).element);
    return bits && is_integer ? when_chosen(equality->operands[0], *bits, kMaxChoices) : std::nullopt;
  }
  const ir::Op* conjunction = graph.defined_by(ir::Function::kAnd, boolean);
  const ir::Op* op = conjunction ? conjunction : graph.defined_by(ir::Function::kOr, boolean);
  if (!op) return std::nullopt;
  const auto [older, newer] = std::minmax({op->operands[0], op->operands[1]});
  const Condition a = of(older);
  const Condition b = of(newer);
  if (support(a).size() + support(b).size() > kMaxSupport) return std::nullopt;
  return conjunction ? both(a, b) : either(a, b);
}

std::optional<Condition> Conditions::when_chosen(ir::ValueId value, int64_t bits, size_t depth) {
  if (const auto constant = builder_.graph().splat(value)) return *constant == bits ? kAlways : kNever;
  const ir::Op* select = builder_.graph().defined_by(ir::Function::kSelect, value);
  if (!select || depth == 0) return std::nullopt;
  const std::optional<Condition> yes = when_chosen(select->operands[1], bits, depth - 1);
  const std::optional<Condition> no = yes ? when_chosen(select->operands[2], bits, depth - 1) : std::nullopt;
  return no ? std::optional(branch(of(select->operands[0]), *yes, *no)) : std::nullopt;
}

ir::ValueId Conditions::emit(Condition condition) {
  if (condition == kNever || condition == kAlways) return builder_.boolean(condition == kAlways);
  const Node top = node(condition);
  const ir::ValueId test = booleans_[top.variable];
  if (const auto found = emitted_.find(condition); found != emitted_.end()) return found->second;
  const ir::ValueId yes = emit(top.yes);
  const ir::ValueId result = builder_.select(test, yes, emit(top.no));
  meanings_.try_emplace(result, condition);
  return emitted_[condition] = result;
}

ir::Values Conditions::support(Condition condition) const {
  ir::Values booleans;
  std::unordered_set<Condition> seen = {kNever, kAlways};
  for (std::vector<Condition> pending = {condition}; !pending.empty();) {
    const Condition next = pending.back();
    pending.pop_back();
    if (!seen.insert(next).second) continue;
    booleans.push_back(booleans_[node(next).variable]);
    pending.insert(pending.end(), {node(next).yes, node(next).no});
  }
  std::ranges::sort(booleans);
  booleans.erase(std::unique(booleans.begin(), booleans.end()), booleans.end());
  return booleans;
}

}  // namespace offload::eval
