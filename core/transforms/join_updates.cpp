#include "core/transforms/join_updates.h"

#include <map>
#include <optional>

#include "core/ir/rewriter.h"

namespace offload::transforms {
namespace {

using namespace ir;

// How far back a chain of updates is followed, which keeps the pass linear.
constexpr int kMaxSlabs = 16;

// What an update replaces, if that is known and is the whole array along every dimension but one.
struct Slab {
  size_t dim;
  int64_t begin;
  int64_t end;
};

std::optional<Slab> slab_of(const Graph& graph, const Op* update) {
  if (!update) return std::nullopt;
  const Dims& whole = graph.type(update->result()).shape;
  const Dims& part = graph.type(update->operands[1]).shape;
  std::optional<Slab> slab;
  for (size_t d = 0; d < whole.size(); ++d) {
    if (part[d] == whole[d]) continue;
    const std::optional<int64_t> start = graph.splat(update->operands[2 + d]);
    if (slab || !start || *start < 0 || *start > whole[d] - part[d]) return std::nullopt;
    slab = {d, *start, *start + part[d]};
  }
  return slab;
}

class UpdateJoiner : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    if (const auto* slice = op.as<Slice>()) {
      const ValueId original = before_others(*slice, lookup(op.operands[0]));
      if (b_.graph().splat(original)) return bind(op.result(), b_.add(*slice, {original}));
    }
    copy(op);
    if (op.as<DynamicUpdate>()) bind(op.result(), joined(lookup(op.result())));
  }

  // The array as it was before the last updates that miss the slice. If that is one value all over, reading it there
  // frees the chain. Reading any other array there could make XLA copy it.
  ValueId before_others(const Slice& slice, ValueId array) const {
    for (int i = 0; i < kMaxSlabs; ++i) {
      const Op* update = b_.graph().defined_by<DynamicUpdate>(array);
      const std::optional<Slab> slab = slab_of(b_.graph(), update);
      if (!slab) break;
      const int64_t first = slice.start[slab->dim];
      const int64_t last = first + (slice.shape[slab->dim] - 1) * slice.step[slab->dim];
      if (slab->begin <= last && first < slab->end) break;
      array = update->operands[0];
    }
    return array;
  }

  ValueId joined(ValueId array) {
    const Graph& graph = b_.graph();
    const Op* update = graph.defined_by<DynamicUpdate>(array);
    const std::optional<Slab> newest = slab_of(graph, update);
    if (!newest) return array;

    // Going back until the slabs are as long as the array. They then cover it only if no two overlap.
    std::multimap<int64_t, ValueId> parts;
    const auto dim = static_cast<int64_t>(newest->dim);
    for (int64_t missing = graph.type(array).size(dim); missing > 0;) {
      const std::optional<Slab> slab = slab_of(graph, update);
      if (!slab || slab->dim != newest->dim || std::ssize(parts) == kMaxSlabs) return array;
      parts.emplace(slab->begin, update->operands[1]);
      missing -= slab->end - slab->begin;
      update = graph.defined_by<DynamicUpdate>(update->operands[0]);
    }
    Values ordered;
    for (int64_t covered = 0; const auto& [begin, part] : parts) {
      if (begin != covered) return array;
      covered += graph.type(part).size(dim);
      ordered.push_back(part);
    }
    return b_.add(Concatenate{dim}, ordered);
  }

  Builder& b_ = builder();
};

}  // namespace

Graph join_updates(const Graph& graph) { return UpdateJoiner(graph).run(); }

}  // namespace offload::transforms
