#include "core/targets/cpu/arrays/fusion.h"

#include <algorithm>

#include "core/targets/cpu/arrays/elements.h"
#include "core/targets/cpu/arrays/views.h"

namespace offload::cpu {
namespace {

using namespace ir;

// More arrays than this in one loop would be too many for the processor to prefetch, and for its registers.
constexpr size_t kMostOps = 64;
constexpr size_t kMostReads = 48;

class ReadFinder {
 public:
  ReadFinder(const Graph& graph, const Inlining& inlining, int64_t count)
      : graph_(graph), inlining_(inlining), reads_{{}, Space(std::max<int64_t>(count, 1))} {}

  Reads run(const Op& op) && {
    if (op.as<Reduce>()) reads_.space.cut(folding_walk(op).shape);
    if (has_elements(op)) {
      visit(op, true);
    } else {
      for (size_t i = 0; i < op.operands.size(); ++i) {
        const bool is_traversed = reading(graph_, op, i) == Reading::kOnce && !op.as<Dot>();
        visit(op.operands[i], is_traversed && graph_.type(op.operands[i]).count() == reads_.space.count());
      }
    }
    return std::move(reads_);
  }

  // From a reduction's operand to its result.
  Walk folding_walk(const Op& reduce) const {
    const Type& operand = graph_.type(reduce.operands[0]);
    Walk walk{operand.shape, Dims(operand.shape.size())};
    const Dims strides = dense_strides(graph_.type(reduce.result()).shape);
    for (size_t k = 0; const int64_t d : other_dims(reduce.as<Reduce>()->dims, operand.rank())) {
      walk.strides[static_cast<size_t>(d)] = strides[k++];
    }
    return walk.coalesced();
  }

 private:
  // Returns whether it met a walk.
  bool visit(ValueId value, bool is_alike) {
    value = underlying(graph_, value);
    const bool is_computed =
        graph_.type(value).rank() > 0 && (inlining_.is_inlined(value) || inlining_.is_pattern(value));
    if (!is_computed) {
      reads_.values.try_emplace(value, true).first->second &= is_alike && graph_.type(value).rank() > 0;
      return false;
    }
    if (const auto found = seen_.find({value, is_alike}); found != seen_.end()) return found->second;
    const bool has_walk = visit(*graph_.definition(value), is_alike);
    return seen_[{value, is_alike}] = has_walk;
  }

  bool visit(const Op& op, bool is_alike) {
    bool has_walk = false;
    for (size_t i = 0; i < (op.as<Barrier>() ? 1 : op.operands.size()); ++i) {
      has_walk |= visit(op.operands[i], is_alike && reading(graph_, op, i) == Reading::kAlike);
    }
    if (is_alike && op.as<Bitcast>() && reading(graph_, op, 0) == Reading::kMany) {
      reads_.space.cut({graph_.type(op.result()).size(0), graph_.type(op.operands[0]).count()});
    }
    const std::optional<Walk> walk = walk_of(graph_, op);
    if (!walk) return has_walk;
    // A walk further down has to tell this one's dimensions apart.
    if (is_alike && graph_.type(op.result()).count() > 0)
      reads_.space.cut(has_walk ? walk->shape : walk->coalesced().shape);
    return has_walk || op.as<Iota>() || graph_.type(op.operands[0]).rank() > 0;
  }

  const Graph& graph_;
  const Inlining& inlining_;
  Reads reads_;
  std::map<std::pair<ValueId, bool>, bool> seen_;
};

// The value whose positions an op's loops go through.
ValueId traversed(const Op& op) {
  if (op.as<Reduce>()) return op.operands[0];
  return op.is(Trait::kUpdatesPart) ? op.operands[op.as<DynamicUpdate>() ? 1 : 2] : op.result();
}

}  // namespace

Reads find_reads(const Graph& graph, const Inlining& inlining, const Op& op) {
  return ReadFinder(graph, inlining, graph.type(traversed(op)).count()).run(op);
}

Fusion Fusion::of(const Graph& graph, const Inlining& inlining, const Op& op) {
  Fusion fusion{{&op}, find_reads(graph, inlining, op)};
  if (!op.as<Reduce>() || graph.type(op.result()).count() == 1) return fusion;
  const Walk walk = ReadFinder(graph, inlining, 1).folding_walk(op);
  const Dims strides = dense_strides(walk.shape);
  fusion.folded.emplace();
  for (size_t d = 0; d < strides.size(); ++d) {
    if (walk.strides[d] == 0) fusion.folded->emplace(strides[d], strides[d] * walk.shape[d]);
  }
  return fusion;
}

bool Fusion::defines(ValueId value) const {
  return std::ranges::any_of(ops, [&](const Op* op) { return op->result() == value; });
}

bool Fusion::folds(const Space::Level& level) const {
  const auto holds = [&](const auto& range) { return range.first <= level.stride && level.stride < range.second; };
  return folded && std::ranges::any_of(*folded, holds);
}

bool Fusion::absorb(const Graph& graph, const Fusion& later) {
  if (later.reads.space.count() != reads.space.count() || (folded && later.folded && folded != later.folded))
    return false;
  if (ops.size() + later.ops.size() > kMostOps) return false;
  Reads joined = reads;
  if (!joined.space.cut(later.reads.space)) return false;
  for (const auto& [value, is_alike] : later.reads.values) {
    if (defines(value) && (!is_alike || graph.defined_by<Reduce>(value))) return false;
    joined.values.try_emplace(value, true).first->second &= is_alike;
  }
  const auto is_loaded = [&](const auto& read) { return graph.type(read.first).rank() > 0 && !defines(read.first); };
  if (std::cmp_greater(std::ranges::count_if(joined.values, is_loaded), kMostReads)) return false;
  reads = std::move(joined);
  ops.insert(ops.end(), later.ops.begin(), later.ops.end());
  if (later.folded) folded = later.folded;
  return true;
}

}  // namespace offload::cpu
