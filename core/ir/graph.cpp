#include "core/ir/graph.h"

#include <utility>

#include "core/support/progress.h"

namespace offload::ir {

Types Graph::types(std::span<const ValueId> ids) const {
  Types result;
  result.reserve(ids.size());
  for (const ValueId id : ids) result.push_back(type(id));
  return result;
}

bool Graph::has(Function function) const {
  return std::ranges::any_of(ops_, [&](const Op& op) { return defined_by(function, op.result()) != nullptr; });
}

const Op* Graph::definition(ValueId id) const {
  const std::optional<OpId>& found = values_[index(id)].definition;
  return found ? &op(*found) : nullptr;
}

const Op* Graph::defined_by(Function function, ValueId id) const {
  const Op* op = defined_by<Elementwise>(id);
  return op && op->as<Elementwise>()->function == function ? op : nullptr;
}

std::optional<int64_t> Graph::splat(ValueId id) const {
  if (const Op* broadcast = defined_by<Broadcast>(id)) return splat(broadcast->operands[0]);
  const Op* constant = defined_by<Constant>(id);
  if (!constant || type(id).count() != 1) return std::nullopt;
  return constant->as<Constant>()->bits[0];
}

ValueId Graph::create_parameter(Type type) {
  values_.push_back({std::move(type), std::nullopt});
  return static_cast<ValueId>(values_.size() - 1);
}

OpId Graph::create_op(Kind kind, Values operands, Region body, Place place) {
  Types results = infer(kind, {types(operands), types(body.parameters), types(body.yields)});
  return create_op({std::move(kind), std::move(operands), {}, std::move(body), place}, std::move(results));
}

OpId Graph::create_op(Op op, Types results) {
  constexpr size_t kOpsBetweenPolls = 4096;
  if ((op_count() + 1) % kOpsBetweenPolls == 0) Activity::poll();
  const auto id = static_cast<OpId>(ops_.size());
  for (Type& type : results) {
    op.results.push_back(static_cast<ValueId>(values_.size()));
    values_.push_back({std::move(type), id});
  }
  ops_.push_back(std::move(op));
  return id;
}

void Graph::for_each_use(const Op& op, const std::function<void(ValueId)>& visit) const {
  for (const ValueId operand : op.operands) visit(operand);
  for (const OpId inner : op.body.ops) for_each_use(this->op(inner), visit);
  for (const ValueId yield : op.body.yields) visit(yield);
}

std::vector<int> Graph::count_uses() const {
  std::vector<int> uses(value_count());
  for (const OpId id : main.ops) for_each_use(op(id), [&](ValueId used) { ++uses[index(used)]; });
  for (const ValueId yield : main.yields) ++uses[index(yield)];
  return uses;
}

std::vector<State> states_of(const Op& op) {
  std::vector<State> states;
  const size_t count = is_loop(op) ? op.results.size() : 0;
  const auto firsts = std::span(op.operands).last(count);
  const auto parameters = std::span(op.body.parameters).last(count);
  states.reserve(count);
  for (size_t i = 0; i < count; ++i) states.push_back({firsts[i], parameters[i], op.body.yields[i], op.results[i]});
  return states;
}

ValueId unshaped(const Graph& graph, ValueId value) {
  const Op* reshape = graph.defined_by<Reshape>(value);
  return reshape ? unshaped(graph, reshape->operands[0]) : value;
}

std::optional<ValueId> repeated_scalar(const Graph& graph, ValueId tensor) {
  const Op* op = graph.defined_by<Broadcast>(tensor);
  return op && graph.type(op->operands[0]).rank() == 0 ? std::optional(op->operands[0]) : std::nullopt;
}

}  // namespace offload::ir
