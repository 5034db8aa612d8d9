#include "core/targets/cpu/loops/order_reads.h"

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>

#include "core/ir/rewriter.h"
#include "core/targets/cpu/arrays/views.h"

namespace offload::cpu {
namespace {

using namespace ir;

// A reader that needs more ops than this to go with it stays where it is.
constexpr size_t kMostMoved = 512;

// The order of one region's ops, which are known by their old positions.
class Order {
 public:
  Order(const Graph& graph, const Region& region)
      : graph_(graph), region_(region), needs_(region.ops.size()), status_(region.ops.size()) {
    std::unordered_map<ValueId, size_t> positions;
    for (size_t i = 0; i < region.ops.size(); ++i) {
      graph.for_each_use(op(i), [&](ValueId used) {
        if (const auto found = positions.find(used); found != positions.end()) needs_[i].insert(found->second);
        if (graph.type(used).rank() > 0) readers_[underlying(graph, used)].insert(i);
      });
      for (const ValueId result : op(i).results) positions[result] = i;
    }
  }

  std::vector<OpId> find() && {
    for (size_t i = 0; i < region_.ops.size(); ++i) place(i);
    return std::move(order_);
  }

 private:
  enum class Status : uint8_t { kWaiting, kBeingPlaced, kPlaced };

  const Op& op(size_t i) const { return graph_.op(region_.ops[i]); }

  void place(size_t i) {
    if (status_[i] != Status::kWaiting) return;
    status_[i] = Status::kBeingPlaced;
    for (const auto& [vector, result] : replacements(graph_, op(i))) {
      if (graph_.defined_by<Undefined>(vector)) continue;
      for (const size_t reader : readers_[vector]) {
        if (status_[reader] != Status::kWaiting || replaces(op(reader), vector)) continue;
        for (const size_t needed : cone(reader)) place(needed);
      }
    }
    status_[i] = Status::kPlaced;
    order_.push_back(region_.ops[i]);
  }

  bool replaces(const Op& user, ValueId vector) const {
    return std::ranges::count(replacements(graph_, user), vector, &Replacements::value_type::first) > 0;
  }

  // The op and all that it still waits for, or nothing if that cannot be placed now.
  std::set<size_t> cone(size_t last) const {
    std::set<size_t> found;
    for (std::vector<size_t> pending = {last}; !pending.empty();) {
      const size_t i = pending.back();
      pending.pop_back();
      if (status_[i] == Status::kBeingPlaced || found.size() > kMostMoved) return {};
      if (status_[i] == Status::kWaiting && found.insert(i).second)
        pending.insert(pending.end(), needs_[i].begin(), needs_[i].end());
    }
    return found;
  }

  const Graph& graph_;
  const Region& region_;
  std::vector<std::set<size_t>> needs_;
  std::unordered_map<ValueId, std::set<size_t>> readers_;
  std::vector<Status> status_;
  std::vector<OpId> order_;
};

class Reorderer : public Copier {
 public:
  Reorderer(const Graph& graph, Builder& b) : Copier(graph, b) {}

  Values reorder(const Region& region) {
    rewrite_ops({{}, Order(source(), region).find(), {}});
    return lookup(region.yields);
  }

 private:
  void rewrite(const Op& op) override {
    if (!has_body(op.kind)) return copy(op);
    open_body(op);
    Values yields = reorder(op.body);
    bind(op.results, builder().close(op.kind, lookup(op.operands), std::move(yields)));
  }
};

}  // namespace

Replacements replacements(const Graph& graph, const Op& op) {
  Replacements found;
  const auto add = [&](ValueId operand, ValueId result) {
    if (graph.type(result).rank() > 0) found.emplace_back(underlying(graph, operand), result);
  };
  if (op.as<Store>()) add(op.operands[0], op.result());
  for (const State& state : states_of(op)) add(state.first, state.result);
  for (size_t i = 0; op.as<If>() && i < op.results.size(); ++i) add(op.operands[1 + i], op.results[i]);
  return found;
}

Graph order_reads(const Graph& graph) {
  Builder b;
  Reorderer reorderer(graph, b);
  reorderer.bind(graph.main.parameters, b.inputs(graph.types(graph.main.parameters)));
  Values results = reorderer.reorder(graph.main);
  return std::move(b).finish(std::move(results));
}

}  // namespace offload::cpu
