// A program in SSA form: ops in nested regions. A region may use any value defined before it in an enclosing one.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/ir/ops.h"
#include "core/ir/place.h"

namespace offload::ir {

enum class ValueId : uint32_t {};
enum class OpId : uint32_t {};
using Values = std::vector<ValueId>;

inline size_t index(ValueId id) { return static_cast<size_t>(id); }
inline size_t index(OpId id) { return static_cast<size_t>(id); }

// The lists, end to end.
template <std::same_as<Values>... Rest>
Values concat(Values first, const Rest&... rest) {
  (first.insert(first.end(), rest.begin(), rest.end()), ...);
  return first;
}

// Hands out a list of values piece by piece.
class Unpacker {
 public:
  explicit Unpacker(Values values) : values_(std::move(values)) {}

  ValueId one() { return values_.at(taken_++); }
  Values some(size_t count) {
    Values part(count);
    for (ValueId& value : part) value = one();
    return part;
  }
  Values rest() { return some(values_.size() - taken_); }

 private:
  Values values_;
  size_t taken_ = 0;
};

struct Region {
  Values parameters;
  std::vector<OpId> ops;
  Values yields;
};

struct Op {
  Kind kind;
  Values operands;
  Values results;
  Region body;  // empty unless has_body(kind)
  Place place = {};

  ValueId result() const { return results.front(); }
  template <class K>
  const K* as() const {
    return get_if<K>(&kind);
  }
  // Whether it has any of the traits.
  bool is(Trait traits) const { return has_trait(kind, traits); }
};

// Owns the ops and values. References to them stay valid as it grows.
class Graph {
 public:
  Region main;

  const Op& op(OpId id) const { return ops_[index(id)]; }
  const Type& type(ValueId id) const { return values_[index(id)].type; }
  Types types(std::span<const ValueId> ids) const;
  size_t value_count() const { return values_.size(); }
  size_t op_count() const { return ops_.size(); }

  // Whether it has made an op of one of these kinds. Each pass copies the whole graph, so this is asked first.
  template <class... Kinds>
  bool has() const {
    return std::ranges::any_of(ops_, [](const Op& op) { return (op.as<Kinds>() || ...); });
  }
  bool has(Function function) const;
  bool has(Trait traits) const {
    return any_op([&](const Op& op) { return op.is(traits); });
  }
  bool any_op(const std::function<bool(const Op&)>& holds) const { return std::ranges::any_of(ops_, holds); }

  // The op that defines a value; null for a parameter.
  const Op* definition(ValueId id) const;
  std::optional<OpId> defining_op(ValueId id) const { return values_[index(id)].definition; }
  // The same, but null unless that op is a K, or applies `function`.
  template <class K>
  const Op* defined_by(ValueId id) const {
    const Op* op = definition(id);
    return op && op->as<K>() ? op : nullptr;
  }
  const Op* defined_by(Function function, ValueId id) const;

  // The bits of a scalar constant, or of every element of its broadcast.
  std::optional<int64_t> splat(ValueId id) const;

  ValueId create_parameter(Type type);
  // Creates an op, with results typed by its rule, but puts it in no region.
  OpId create_op(Kind kind, Values operands, Region body = {}, Place place = {});
  // The same, where the rule has been asked already.
  OpId create_op(Op op, Types results);

  // Calls `visit` for each use of a value by the op, or by anything in its body.
  void for_each_use(const Op& op, const std::function<void(ValueId)>& visit) const;
  // How often each value is used in `main`, by value index.
  std::vector<int> count_uses() const;

 private:
  struct ValueInfo {
    Type type;
    std::optional<OpId> definition;
  };

  std::deque<Op> ops_;
  std::deque<ValueInfo> values_;
};

// Copies of the ops of one kind in a region, at any depth.
template <class K>
std::vector<Op> find_ops(const Graph& graph, const Region& region) {
  std::vector<Op> found;
  for (const OpId id : region.ops) {
    if (graph.op(id).as<K>()) found.push_back(graph.op(id));
    for (Op& inner : find_ops<K>(graph, graph.op(id).body)) found.push_back(std::move(inner));
  }
  return found;
}

// One of the values that a While or a For carries from each iteration to the next.
struct State {
  ValueId first{};
  ValueId parameter{};
  ValueId next{};
  ValueId result{};
};

inline bool is_loop(const Op& op) { return op.as<While>() || op.as<For>(); }
// Those of a loop, of which a While's flag is the first. Other ops have none.
std::vector<State> states_of(const Op& op);

// The value that `value` is a reshape of, or else itself.
ValueId unshaped(const Graph& graph, ValueId value);
// The scalar that `tensor` is a broadcast of, if it is one.
std::optional<ValueId> repeated_scalar(const Graph& graph, ValueId tensor);

}  // namespace offload::ir
