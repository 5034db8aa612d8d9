#include "core/transforms/loops/promote_memory.h"

#include <algorithm>
#include <map>

#include "core/analysis/accesses.h"

namespace offload::transforms {
namespace {

using namespace analysis;
using namespace ir;

// The elements that a loop carries in place of its state number `state`.
struct Promotion {
  size_t state = 0;
  std::vector<Access> cells;                              // a store to each
  std::map<const Op*, std::optional<size_t>> cell_of_op;  // none for a load of elements that the loop leaves alone
};

std::optional<Promotion> plan(const LoopAnalysis& analysis, const Op& loop, size_t state) {
  const std::optional<std::vector<Access>> accesses = find_accesses(analysis, loop, state);
  if (!accesses) return std::nullopt;
  Promotion promotion{state, {}, {}};
  for (const Access& store : *accesses) {
    if (!store.is_store() || promotion.cell_of_op[store.op]) continue;
    if (analysis.is_within(store.offset(), loop)) return std::nullopt;
    if (!store.fits(analysis.graph(), analysis.facts().range(store.offset()))) return std::nullopt;
    for (const Access& other : *accesses) {
      std::optional<size_t>& cell = promotion.cell_of_op[other.op];
      if (are_alike(analysis, store, other)) {
        cell = promotion.cells.size();
      } else if (may_meet_in_an_iteration(analysis, loop, store, other)) {  // a cell is the same in every iteration
        return std::nullopt;
      }
    }
    promotion.cells.push_back(store);
  }
  return promotion;
}

using Promotions = std::map<const Op*, std::vector<Promotion>>;  // by loop

class Promoter : public LoopRewriter {
 public:
  Promoter(const LoopAnalysis& analysis, const Promotions& promotions)
      : LoopRewriter(analysis), promotions_(promotions) {}

 private:
  void rewrite(const Op& op) override {
    if (const auto found = promotions_.find(&op); found != promotions_.end()) return promote(op, found->second);
    if (op.as<While>()) return copy_loop(op, lookup(op.operands));
    const auto found = cell_of_op_.find(&op);
    if (found == cell_of_op_.end()) return copy(op);
    const ValueId vector = op.operands[0];
    if (op.as<Load>()) return bind(op.result(), contents_.at(vector).at(found->second));
    Values& after = contents_[op.result()] = contents_.at(vector);
    after[found->second] = b_.select(lookup(op.operands[3]), lookup(op.operands[2]), after[found->second]);
    bind(op.result(), lookup(vector));
  }

  // The vector stays in the state, where it no longer changes.
  void promote(const Op& loop, const std::vector<Promotion>& promotions) {
    Values operands = lookup(loop.operands);
    open_loop(loop);
    for (const Promotion& promotion : promotions) {
      const ValueId parameter = loop.body.parameters[promotion.state];
      const ValueId vector = operands[promotion.state];
      bind(parameter, vector);
      for (const Access& cell : promotion.cells) {
        operands.push_back(b_.add(Load{cell.shape, cell.strides}, {vector, lookup(cell.offset())}));
        contents_[parameter].push_back(b_.parameter(b_.type(operands.back())));
      }
      for (const auto& [access, cell] : promotion.cell_of_op) {
        if (cell) cell_of_op_[access] = *cell;
      }
    }
    rewrite_ops(loop.body);
    Values yields = lookup(loop.body.yields);
    for (const Promotion& promotion : promotions)
      yields = concat(yields, contents_.at(loop.body.yields[promotion.state]));

    Unpacker results(b_.close(loop.kind, operands, yields));
    bind(loop.results, results.some(loop.results.size()));
    for (const Promotion& promotion : promotions) {
      ValueId vector = operands[promotion.state];
      for (const Access& cell : promotion.cells) {
        const ValueId everywhere = b_.splat({Element::kI1, cell.shape}, 1);
        vector = b_.add(Store{cell.strides}, {vector, lookup(cell.offset()), results.one(), everywhere});
      }
      bind(loop.results[promotion.state], vector);
    }
  }

  Builder& b_ = builder();
  const Promotions& promotions_;
  std::map<const Op*, size_t> cell_of_op_;
  std::map<ValueId, Values> contents_;  // of the cells, in each version of a vector
};

}  // namespace

std::optional<Graph> promote_memory(const LoopAnalysis& analysis) {
  Promotions promotions;
  for (const Op* loop : analysis.loops()) {
    for (size_t state = 1; state < loop->results.size(); ++state) {
      if (auto promotion = plan(analysis, *loop, state)) promotions[loop].push_back(*std::move(promotion));
    }
  }
  if (promotions.empty()) return std::nullopt;
  return Promoter(analysis, promotions).run();
}

}  // namespace offload::transforms
