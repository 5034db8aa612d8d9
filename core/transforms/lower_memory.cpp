#include "core/transforms/lower_memory.h"

#include <algorithm>
#include <numeric>

#include "core/ir/rewriter.h"

namespace offload::transforms {
namespace {

using namespace ir;
using enum Function;

// A window this much longer than the part of it that is wanted is gathered from, not sliced.
constexpr int64_t kMaxWaste = 4;

// Strided positions in normal form: only the dimensions that move, with positive strides, in increasing order.
struct Walk {
  Dims moving;  // the dimensions of the access that move, in its order
  Dims dims;    // the same, in the walk's
  Dims shape;
  Dims strides;
  Dims reversed;
  int64_t lowest = 0;  // relative to the access's offset
  int64_t extent = 1;

  Walk(const Dims& all_sizes, const Dims& all_strides) {
    const auto pace = [&](int64_t d) { return std::abs(all_strides[static_cast<size_t>(d)]); };
    for (int64_t d = 0; const int64_t size : all_sizes) {
      if (size > 1 && pace(d) != 0) moving.push_back(d);
      ++d;
    }
    dims = moving;
    std::ranges::stable_sort(dims, {}, pace);
    for (const int64_t d : dims) {
      const int64_t reach = (all_sizes[static_cast<size_t>(d)] - 1) * pace(d);
      if (all_strides[static_cast<size_t>(d)] < 0) {
        reversed.push_back(std::ssize(shape));
        lowest -= reach;
      }
      shape.push_back(all_sizes[static_cast<size_t>(d)]);
      strides.push_back(pace(d));
      extent += reach;
    }
  }

  bool is_contiguous() const { return strides == dense_strides(shape); }
};

// The transpose that turns dimensions labelled `from` into the order `to`.
Transpose reorder(const Dims& from, Dims to) {
  for (int64_t& label : to) label = std::ranges::find(from, label) - from.begin();
  return {to};
}

// A shape for a vector of `length` in which a walk from `start` is a slice.
struct Box {
  Dims shape;
  Slice slice;
};

std::optional<Box> find_box(const Walk& walk, int64_t start, int64_t length) {
  Box box{{}, {{}, {}, walk.shape}};
  int64_t pitch = 1;
  for (size_t d = 0; d < walk.shape.size(); ++d) {
    const int64_t next = std::accumulate(walk.strides.begin() + static_cast<ptrdiff_t>(d) + 1, walk.strides.end(),
                                         length, std::gcd<int64_t, int64_t>);
    box.shape.push_back(next / pitch);
    box.slice.start.push_back(start % next / pitch);
    box.slice.step.push_back(walk.strides[d] / pitch);
    if (box.slice.start[d] + (walk.shape[d] - 1) * box.slice.step[d] >= box.shape[d]) return std::nullopt;
    pitch = next;
  }
  return walk.shape.empty() ? std::nullopt : std::optional(box);
}

class MemoryLowering : public Rewriter {
 public:
  MemoryLowering(const Graph& graph, bool is_partial) : Rewriter(graph), is_partial_(is_partial) {}

 private:
  void rewrite(const Op& op) override {
    if (is_partial_ && !is_fixed_box(op)) {
      copy(op);
    } else if (const auto* kind = op.as<Load>()) {
      bind(op.result(), load(*kind, lookup(op.operands[0]), lookup(op.operands[1])));
    } else if (const auto* stores = op.as<Store>()) {
      bind(op.result(), store(*stores, lookup(op.operands)));
    } else {
      copy(op);
    }
  }

  bool is_fixed_box(const Op& op) const {
    const auto* kind = op.as<Load>();
    if (!kind || kind->shape.empty() || !b_.graph().splat(lookup(op.operands[1]))) return false;
    const Walk walk(kind->shape, kind->strides);
    const ValueId start = b_.apply(kAdd, {lookup(op.operands[1]), b_.integer(walk.lowest)});
    return static_box(walk, lookup(op.operands[0]), start).has_value();
  }

  ValueId load(const Load& kind, ValueId vector, ValueId offset) {
    const Walk walk(kind.shape, kind.strides);
    const ValueId start = b_.apply(kAdd, {offset, b_.integer(walk.lowest)});
    const Range legal{0, b_.type(vector).count() - walk.extent};
    const bool may_clamp = !kind.partial || walk.extent == 1 || b_.facts().range(start).within(legal);
    std::optional<ValueId> part = may_clamp && legal.high >= 0 ? slice(walk, vector, start) : std::nullopt;
    if (!part) part = b_.add(Gather{}, {vector, b_.apply(kAdd, {b_.positions(walk.shape, walk.strides), start})});
    const ValueId ordered = b_.add(reorder(walk.dims, walk.moving), {b_.add(Reverse{walk.reversed}, {*part})});
    return b_.add(Broadcast{kind.shape, walk.moving}, {ordered});
  }

  std::optional<ValueId> slice(const Walk& walk, ValueId vector, ValueId start) {
    if (const auto box = static_box(walk, vector, start)) return b_.add(box->slice, {b_.reshape(vector, box->shape)});
    if (walk.extent > kMaxWaste * product(walk.shape)) return std::nullopt;
    const ValueId window = b_.add(DynamicSlice{{walk.extent}}, {vector, start});
    if (walk.is_contiguous()) return b_.reshape(window, walk.shape);
    const auto box = find_box(walk, 0, walk.extent);
    return box ? std::optional(b_.add(box->slice, {b_.reshape(window, box->shape)})) : std::nullopt;
  }

  ValueId store(const Store& kind, const Values& in) {
    const ValueId vector = in[0];
    const Dims& shape = b_.type(in[2]).shape;
    const Walk walk(shape, kind.strides);
    const ValueId start = b_.apply(kAdd, {in[1], b_.integer(walk.lowest)});
    auto box = static_box(walk, vector, start);
    if (box && box->slice.step != Dims(walk.shape.size(), 1)) box.reset();
    if (!box && !(walk.is_contiguous() && walk.extent <= b_.type(vector).count())) {
      const ValueId at = b_.apply(kAdd, {b_.positions(shape, kind.strides), in[1]});
      return b_.add(Scatter{true}, {vector, b_.select(in[3], at, b_.integer(-1)), in[2]});
    }
    // Selecting the elements, not the whole vector, lets XLA update in place.
    const ValueId values = b_.select(in[3], in[2], load(Load{shape, kind.strides}, vector, in[1]));
    Dims sizes = shape;
    std::erase(sizes, 1);
    const ValueId ordered = b_.add(reorder(walk.moving, walk.dims), {b_.reshape(values, sizes)});
    const ValueId part = b_.add(Reverse{walk.reversed}, {ordered});
    if (!box) return b_.add(DynamicUpdate{}, {vector, b_.flatten(part), start});
    Values operands = {b_.reshape(vector, box->shape), part};
    for (const int64_t corner : box->slice.start) operands.push_back(b_.integer(corner));
    return b_.flatten(b_.add(DynamicUpdate{}, operands));
  }

  std::optional<Box> static_box(const Walk& walk, ValueId vector, ValueId start) const {
    const int64_t length = b_.type(vector).count();
    const auto known = b_.graph().splat(start);
    if (!known || *known < 0 || *known > length - walk.extent) return std::nullopt;
    return find_box(walk, *known, length);
  }

  Builder& b_ = builder();
  bool is_partial_;
};

}  // namespace

Graph lower_memory(const Graph& graph) { return MemoryLowering(graph, /*is_partial=*/false).run(); }
Graph lower_fixed_loads(const Graph& graph) { return MemoryLowering(graph, /*is_partial=*/true).run(); }

}  // namespace offload::transforms
