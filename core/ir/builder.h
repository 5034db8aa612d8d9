// Builds a graph, simplifying as it goes.
//
// An op is simplified, shared with an equal op if there is one, and otherwise placed in the outermost open region
// where its operands are all defined. So whatever a loop or a map does not depend on is already outside it.
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "core/ir/graph.h"
#include "core/ir/integer_facts.h"
#include "core/support/hash_index.h"

namespace offload::ir {

class Builder {
 public:
  // Until the end of its scope, new ops come from a place, if that is known.
  class From {
   public:
    From(Builder& builder, Place place)
        : builder_(builder), before_(std::exchange(builder.place_, place ? place : builder.place_)) {
      builder.place_.is_scratch |= place.is_scratch;
    }
    From(const From&) = delete;
    From& operator=(const From&) = delete;
    ~From() { builder_.place_ = before_; }

   private:
    Builder& builder_;
    Place before_;
  };

  Builder() = default;
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const Graph& graph() const { return graph_; }
  const Place& current_place() const { return place_; }
  const IntegerFacts& facts() const { return facts_; }
  const Type& type(ValueId value) const { return graph_.type(value); }

  // A promise about a scalar integer, for the ops that are added from now on.
  void assume(ValueId value, Range range) { facts_.assume(value, range); }

  ValueId input(Type type);  // a further parameter of the graph
  Values inputs(const Types& types);
  Graph finish(Values yields) &&;

  // Adds an op that has no body. The result may be an earlier value.
  ValueId add(Kind kind, Values operands = {});
  // The same for one with any number of results. With several, it is not simplified.
  Values add_all(Kind kind, Values operands);

  // A body is opened, given parameters and ops, and then closed into its op, or abandoned.
  void open();
  Values open_map(const Dims& shape);            // returns the lane's indices
  ValueId open_for(ValueId begin, ValueId end);  // returns the index
  ValueId parameter(Type type);
  Values parameters(const Types& types);
  Values close(Kind kind, Values operands, Values yields);
  void abandon();
  // A While from `state`, whose body yields `iteration` of its parameters.
  Values loop(const Values& state, const std::function<Values(const Values&)>& iteration, While kind = {});
  // The state after `count` iterations, which is at least 1. The flag and the counter are not part of it.
  Values repeat(int64_t count, const Values& state, const std::function<Values(const Values&)>& iteration);
  // A For over the state, whose body yields `iteration` of the index and the state.
  Values for_each(ValueId begin, ValueId end, const Values& state, For kind,
                  const std::function<Values(ValueId, const Values&)>& iteration);
  int depth() const { return static_cast<int>(regions_.size()) - 1; }
  int depth(ValueId value) const { return depths_[index(value)]; }
  const Region& innermost() const { return regions_.back(); }

  ValueId constant(Element element, int64_t bits);
  ValueId integer(int64_t value) { return constant(Element::kI64, value); }
  ValueId boolean(bool value) { return constant(Element::kI1, value ? 1 : 0); }
  ValueId real(Element element, double value) { return constant(element, float_bits(element, value)); }
  ValueId splat(const Type& type, int64_t bits) { return broadcast(constant(type.element, bits), type.shape); }
  ValueId zeros(const Type& type) { return splat(type, 0); }

  // Scalar operands are broadcast to the shape of the others.
  ValueId apply(Function function, Values operands);
  ValueId select(ValueId condition, ValueId yes, ValueId no) { return apply(Function::kSelect, {condition, yes, no}); }
  ValueId sum(const Affine& form);
  // Of one element.
  ValueId load(ValueId vector, ValueId position) { return add(Load{{}, {}, /*partial=*/true}, {vector, position}); }
  ValueId store(ValueId vector, ValueId position, ValueId value, ValueId mask) {
    return add(Store{}, {vector, position, value, mask});
  }

  ValueId reshape(ValueId x, Dims shape) { return add(Reshape{std::move(shape)}, {x}); }
  ValueId flatten(ValueId x) { return reshape(x, {type(x).count()}); }
  // Makes the dimensions of x the leading ones of `shape`.
  ValueId broadcast(ValueId x, Dims shape) {
    return add(Broadcast{std::move(shape), sequence(0, type(x).rank())}, {x});
  }
  // Gives x the dimensions `last` after its first `rank`. Its others are the trailing ones of those.
  ValueId broadcast_between(ValueId x, int64_t rank, const Dims& last);
  // Makes the dimensions of x the trailing ones of `shape`.
  ValueId broadcast_leading(ValueId x, const Dims& shape) { return broadcast_between(x, 0, shape); }
  // result[i...] = sum(strides * i)
  ValueId positions(const Dims& shape, const Dims& strides);
  // Which of the positions in a vector of `length` do not come again later. It is unspecified for those outside.
  ValueId is_last_writer(ValueId at, int64_t length);

 private:
  OpId place(OpId id, int depth);

  Graph graph_;
  Place place_;
  IntegerFacts facts_{graph_};
  std::vector<Region> regions_{1};
  std::vector<int> depths_;  // by value: how many bodies enclose its definition
  // An op in a closed region has an operand from that region, so it is never found again and needs no removal.
  HashIndex<OpId> shared_;
  std::map<Affine, ValueId> sums_;
};

}  // namespace offload::ir
