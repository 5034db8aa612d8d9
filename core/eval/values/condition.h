// Conditions over run-time Bools, as reduced ordered binary decision diagrams.
//
// Two conditions are equivalent exactly when they are equal, so the arms of a branch add up to the condition before
// it again, and an impossible path is seen to be so. Bools are ordered by when a condition first asks for
// them, and the latest is tested first. So narrowing a condition by a further branch takes constant time, and the
// Bools of one branch stay side by side, however long before they were computed.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/ir/builder.h"

namespace offload::eval {

enum class Condition : uint32_t { kNever, kAlways };

class Conditions {
 public:
  // One operation can take exponential time, so `poll` is called now and then within them. It may throw.
  explicit Conditions(
      ir::Builder& builder, std::function<void()> poll = [] {})
      : builder_(builder), poll_(std::move(poll)) {}

  Condition of(ir::ValueId boolean);
  // The same condition as a Bool of its own, which is not seen to have anything to do with those that it is made of.
  Condition name(Condition condition);
  ir::ValueId emit(Condition condition);

  Condition both(Condition a, Condition b) { return branch(a, b, Condition::kNever); }
  Condition either(Condition a, Condition b) { return branch(a, Condition::kAlways, b); }
  Condition without(Condition a, Condition b) { return branch(b, Condition::kNever, a); }
  Condition negate(Condition a) { return without(Condition::kAlways, a); }
  bool overlap(Condition a, Condition b) { return both(a, b) != Condition::kNever; }

  // A simpler condition that agrees with `condition` wherever `known` holds (Coudert and Madre's restrict).
  Condition given(Condition condition, Condition known);

  // How many conjunctions it is the sum of, up to a large number.
  uint32_t terms(Condition condition) const { return node(condition).terms; }
  // The Bools that it depends on.
  ir::Values support(Condition condition) const;
  // The steps that all operations so far have taken.
  size_t work() const { return work_; }

 private:
  // The variable counts from 1; the two constants have variable 0.
  struct Node {
    uint32_t variable = 0;
    Condition yes = Condition::kNever;
    Condition no = Condition::kNever;
    uint32_t terms = 0;
  };
  using Key = std::array<uint32_t, 3>;
  struct KeyHash {
    size_t operator()(const Key& key) const;
  };
  using Table = std::unordered_map<Key, Condition, KeyHash>;

  Node node(Condition condition) const { return nodes_[static_cast<size_t>(condition)]; }
  Node cofactors(Condition condition, uint32_t variable) const;
  // Where an integer has these bits, if at most `depth` selects in a row choose it among constants.
  std::optional<Condition> when_chosen(ir::ValueId value, int64_t bits, size_t depth);
  std::optional<Condition> analyze(ir::ValueId boolean);
  Condition new_variable(ir::ValueId boolean);
  void count_step();
  Condition make(uint32_t variable, Condition yes, Condition no);
  Condition branch(Condition test, Condition yes, Condition no);

  ir::Builder& builder_;
  std::function<void()> poll_;
  size_t work_ = 0;
  std::vector<Node> nodes_ = {{.terms = 0}, {.terms = 1}};
  ir::Values booleans_{1};  // by variable
  Table unique_;
  Table branches_;
  Table restrictions_;
  std::unordered_map<ir::ValueId, Condition> meanings_;
  std::unordered_map<Condition, ir::ValueId> emitted_;
};

}  // namespace offload::eval
