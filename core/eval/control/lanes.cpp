#include "core/eval/control/lanes.h"

#include <algorithm>

#include "core/eval/control/call.h"
#include "core/eval/heap/carrier.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/memory.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

using ir::Dims;
using ir::Function;
using ir::ValueId;

// Up to this many iterations are first tried one by one, so that small arrays of static values stay static.
constexpr int64_t kStaticIterations = 32;
// An array that an iteration makes for itself exists once for each lane. Beyond this many elements in all, a loop is
// better.
constexpr int64_t kMaxLaneElements = int64_t{1} << 26;

bool run_statically(Context& cx, const Value& function, const Dims& shape) {
  Attempt attempt(cx);
  const size_t ops = cx.builder.graph().op_count();
  for (int64_t iteration = 0; iteration < ir::product(shape) && cx.is_reachable(); ++iteration) {
    Values arguments = {function};
    for (int64_t rest = iteration; const int64_t size : shape)
      arguments.push_back(integer(cx, std::exchange(rest, rest / size) % size + 1));
    call(cx, std::move(arguments));
    if (cx.builder.graph().op_count() != ops) return false;
  }
  attempt.keep();
  return true;
}

// Opens a map's body, which lasts as long as the attempt, and makes the call in it.
Value call_in_lane(Context& cx, const Value& function, const Dims& shape, const Attempt& attempt,
                   LaneAccesses& accesses) {
  ir::Builder& b = cx.builder;
  Values arguments = {function};
  for (size_t d = 0; const ValueId index : b.open_map(shape)) {
    // A broadcast reads a dimension of length 1 at a constant index, which must be seen to be where it writes.
    const ValueId offset = shape[d++] == 1 ? b.integer(0) : index;
    arguments.push_back(scalar(cx, cx.known.int_type, b.apply(Function::kAdd, {offset, b.integer(1)})));
  }
  accesses = {&attempt.start(), b.depth(), cx.guard, {}, {}};
  cx.lanes.push_back(&accesses);
  cx.unrollable.push_back(true);
  return call(cx, std::move(arguments));
}

// Whether every op of a body can be given lanes, at a bearable cost in memory.
bool suits_lanes(const ir::Builder& b, const ir::Region& region, int64_t lanes) {
  const ir::Graph& graph = b.graph();
  return std::ranges::all_of(region.ops, [&](ir::OpId id) {
    const ir::Op& op = graph.op(id);
    const auto fits = [&](ValueId result) {
      return graph.type(result).rank() == 0 || graph.type(result).count() <= kMaxLaneElements / lanes;
    };
    const int64_t inner = op.as<ir::Map>() ? ir::product(op.as<ir::Map>()->shape) : 1;
    const bool has_own_filters =
        is_convolution(op.kind) && (op.as<ir::ConvolutionFilter>() || b.depth(op.operands[1]) >= b.depth());
    return !has_own_filters && std::ranges::all_of(op.results, fits) && suits_lanes(b, op.body, lanes * inner);
  });
}

class LaneLoop {
 public:
  LaneLoop(Context& cx, const Dims& shape) : cx_(cx), b_(cx.builder), shape_(shape), carrier_(cx, {}, cx.heap.now()) {}

  // The stacked tensors, or nothing if the iterations cannot be lanes.
  std::optional<ir::Values> run(const Value& function, const TakeTensors& take) {
    try {
      evaluate(function, take);
    } catch (const Refusal& refusal) {
      if (refusal.is_final) throw;
      return std::nullopt;
    }
    apply();
    return ir::Unpacker(results_).some(taken_);
  }

 private:
  // Builds the map, and leaves the context as it was.
  void evaluate(const Value& function, const TakeTensors& take) {
    Attempt attempt(cx_);
    LaneAccesses accesses;
    const Value result = call_in_lane(cx_, function, shape_, attempt, accesses);
    const ir::Values indices = b_.innermost().parameters;

    if (take && !narrow(cx_, result).as<Reference>()) refuse_lanes(cx_);
    ir::Values yields = take ? take(narrow(cx_, result)) : ir::Values{};
    taken_ = yields.size();
    for (const auto& [memory, write] : accesses.writes) plan_write(memory, write, accesses, indices, yields);
    const auto [failed, exception] = merge(cx_, attempt.take_thrown());
    if (failed != Condition::kNever) {
      failure_ = yields.size();
      yields.push_back(cx_.conditions.emit(cx_.conditions.given(failed, accesses.entry)));
      Carrier::Load load = carrier_.collect(attempt.start(), Condition::kNever, {});
      carrier_.add_result(load, failed, exception);
      std::ranges::copy(carrier_.flatten(load), std::back_inserter(yields));
    }
    if (!suits_lanes(b_, b_.innermost(), ir::product(shape_))) refuse_lanes(cx_);
    if (!yields.empty()) results_ = b_.close(ir::Map{shape_}, {}, std::move(yields));
  }

  void apply() {
    const ValueId iteration = b_.positions(shape_, ir::dense_strides(shape_));
    const ValueId count = b_.integer(ir::product(shape_));
    ValueId first_failure = count;
    if (failure_) {
      const ValueId failing = b_.select(results_[*failure_], iteration, count);
      first_failure = b_.add(ir::Reduce{Function::kMin, ir::sequence(0, std::ssize(shape_))}, {failing});
    }
    for (const Write& write : writes_) {
      const ValueId own = write.is_on_return ? b_.splat({ir::Element::kI1, shape_}, 1) : results_[write.first];
      ValueId mask = b_.apply(Function::kAnd, {own, cx_.conditions.emit(store_condition(cx_, write.memory))});
      if (failure_ && is_seen_after_failure(write.memory)) {
        const Function comparison = write.is_on_return ? Function::kLt : Function::kLe;
        mask = b_.apply(Function::kAnd, {mask, b_.apply(comparison, {iteration, first_failure})});
      }
      const auto from = results_.begin() + static_cast<ptrdiff_t>(write.first) + 1;
      const ir::Values tensors(from, from + static_cast<ptrdiff_t>(write.count));
      if (write.padding) {
        store_padded(cx_, write.memory, *write.padding, *write.offset, write.strides, tensors, mask);
      } else if (write.offset) {
        store_block(cx_, write.memory, *write.offset, write.strides, tensors, mask);
      } else {
        scatter_block(cx_, write.memory, b_.select(mask, results_[write.first + write.count + 1], b_.integer(-1)),
                      tensors);
      }
    }
    if (failure_) {
      check(cx_, cx_.conditions.of(b_.apply(Function::kEq, {first_failure, count})),
            [&] { return raise_from(first_failure); });
    }
  }

  // The map's results for a write are its mask, `count` columns and, unless they are strided, its positions.
  struct Write {
    CellId memory{};
    size_t first = 0;
    size_t count = 0;
    std::optional<ValueId> offset;
    Dims strides;
    bool is_on_return = false;            // just the lanes that do not throw make it, so it needs no mask of its own
    std::optional<Padding> padding = {};  // if the offset and the strides are those of a padded form
  };

  bool is_seen_after_failure(CellId memory) const {
    return cx_.open_tries > 0 || cx_.heap[memory].age == Cell::kVisible;
  }

  void plan_write(CellId memory, const LaneAccesses::Write& write, const LaneAccesses& accesses,
                  const ir::Values& indices, ir::Values& yields) {
    Write plan{memory, yields.size(), write.scalars.size(), std::nullopt, {}, write.condition == cx_.guard};
    const Condition matters =
        is_seen_after_failure(memory) ? accesses.entry : cx_.conditions.both(accesses.entry, cx_.alive);
    yields.push_back(cx_.conditions.emit(cx_.conditions.given(write.condition, matters)));
    yields.insert(yields.end(), write.scalars.begin(), write.scalars.end());

    const PaddedPlaces::Place* padded = cx_.padded_places.find(write.position, cx_.heap[memory].length);
    const ValueId place = padded ? padded->position : write.position;
    const int64_t length = padded ? ir::product(padded->padding.bounds) : cx_.heap[memory].length;
    ir::Affine rest = b_.facts().affine(place);
    for (const ValueId index : indices) {
      const auto term = rest.terms.extract(index);
      plan.strides.push_back(term ? term.mapped() : 0);
    }
    const auto is_uniform = [&](const auto& term) { return b_.depth(term.first) < b_.depth(); };
    const bool is_injective = std::ranges::all_of(rest.terms, is_uniform) && ir::are_distinct(shape_, plan.strides);
    // A lane may read the one element that it then writes, and no other.
    for (const auto& [read, position] : accesses.reads) {
      if (read == memory && !(is_injective && position == write.position)) refuse_lanes(cx_);
    }
    const bool is_in_range = write.condition == accesses.entry || b_.facts().range(place).within({0, length - 1});
    // A loop that stores a little at a time would scatter the whole of a padded form in each iteration.
    const bool is_wasteful = padded && b_.depth() > 1 && 2 * ir::product(shape_) < length;
    if (is_injective && is_in_range && !is_wasteful) {
      plan.offset = b_.sum(rest);
      if (padded) plan.padding = padded->padding;
    } else {
      yields.push_back(write.position);
    }
    writes_.push_back(std::move(plan));
  }

  Value raise_from(ValueId lane) {
    ir::Values payload(results_.begin() + static_cast<ptrdiff_t>(*failure_) + 1, results_.end());
    for (ValueId& part : payload) {
      const Dims& all = b_.type(part).shape;
      const Dims own(all.begin(), all.end() - std::ssize(shape_));
      const ValueId offset = b_.apply(Function::kMul, {lane, b_.integer(ir::product(own))});
      part = b_.add(ir::Load{own, ir::dense_strides(own), true}, {b_.flatten(part), offset});
    }
    std::span<const ValueId> in = payload;
    const Value raised = carrier_.instantiate(in).front();
    carrier_.confine(0);
    return raise_again(cx_, raised);
  }

  Context& cx_;
  ir::Builder& b_;
  const Dims& shape_;
  Carrier carrier_;  // of the exception
  std::vector<Write> writes_;
  std::optional<size_t> failure_;  // the result that says which lanes threw; the exception follows it
  size_t taken_ = 0;               // the first results
  ir::Values results_;
};

}  // namespace

bool run_in_lanes(Context& cx, const Value& function, const Dims& shape) {
  if (ir::product(shape) <= kStaticIterations && run_statically(cx, function, shape)) return true;
  return ir::product(shape) > 1 && LaneLoop(cx, shape).run(function, nullptr);
}

std::optional<ir::Values> collect_from_lanes(Context& cx, const Value& function, int64_t count,
                                             const TakeTensors& take) {
  return count > 1 ? LaneLoop(cx, {count}).run(function, take) : std::nullopt;
}

std::optional<Objects> types_in_lanes(Context& cx, const Value& function, const Dims& shape) {
  const Attempt attempt(cx);
  LaneAccesses accesses;
  Objects types;
  try {
    const Value result = call_in_lane(cx, function, shape, attempt, accesses);
    if (!cx.is_reachable()) return std::nullopt;
    for (const Alternative& option : alternatives(narrow(cx, result))) {
      if (!info_of(cx, option.value).is_bits) return std::nullopt;
      types.push_back(type_of(cx, option.value));
    }
  } catch (const Refusal& refusal) {
    if (refusal.is_final) throw;
    return std::nullopt;
  }
  return types;
}

}  // namespace offload::eval
