#include "core/targets/cpu/loops/tile_loops.h"

#include <algorithm>

#include "core/analysis/loop_analysis.h"
#include "core/targets/cpu/loops/cycles.h"
#include "core/targets/cpu/loops/dependences.h"

namespace offload::cpu {
namespace {

using namespace analysis;
using namespace ir;
using enum Function;

// In iterations.
constexpr int64_t kSide = 32;
constexpr int64_t kEagerSide = 2;
constexpr int64_t kLeastSides = 8;
// Without tiles, the cache keeps a line for each of so many iterations, unless they are a multiple of so many bytes
// apart.
constexpr int64_t kMostLines = 4096;
constexpr int64_t kPeriod = 512;

class Tiler : public LoopRewriter {
 public:
  using LoopRewriter::LoopRewriter;

 private:
  void rewrite(const Op& op) override {
    if (op.as<While>()) return copy_loop(op, lookup(op.operands));
    const Op* inner = find_inner_loop(op);
    if (!inner || !goes_across(op, *inner)) return copy(op);
    const Values last =
        for_tiles(op, lookup({op.operands.begin() + 2, op.operands.end()}), [&](ValueId j, const Values& in) {
          return for_tiles(*inner, in, [&](ValueId i, const Values& state) {
            return copy_tile(op, j, state, [&] {
              for (const OpId id : op.body.ops) {
                if (&source().op(id) != inner) rewrite_ops({{}, {id}, {}});
              }
              const Values first = lookup({inner->operands.begin() + 2, inner->operands.end()});
              bind(inner->results, copy_tile(*inner, i, first, [&] { rewrite_ops(inner->body); }));
            });
          });
        });
    bind(op.results, last);
  }

  // The innermost For of a perfect nest that carries only vectors.
  const Op* find_inner_loop(const Op& outer) const {
    const Op* inner = outer.as<For>() ? source().defined_by<For>(outer.body.yields[0]) : nullptr;
    if (!inner || inner->results != outer.body.yields || !is_long(outer) || !is_long(*inner)) return nullptr;
    const auto is_passed_on = [&](const State& state) {
      const Uses& uses = analysis().uses();
      return source().type(state.next).rank() > 0 && uses.of(state.parameter) == std::vector{inner} &&
             uses.of(state.next).size() == 1;
    };
    const auto is_plain = [&](OpId id) { return &source().op(id) == inner || !has_body(source().op(id).kind); };
    const bool is_perfect =
        std::ranges::all_of(states_of(outer), is_passed_on) &&
        std::ranges::equal(std::span(inner->operands).subspan(2), std::span(outer.body.parameters).subspan(1)) &&
        std::ranges::all_of(outer.body.ops, is_plain) && std::ranges::all_of(inner->body.ops, is_plain);
    return is_perfect ? inner : nullptr;
  }

  bool is_long(const Op& loop) const {
    return fixed_iterations(source(), loop) >= (is_eager() ? 1 : kLeastSides) * side_;
  }

  bool goes_across(const Op& outer, const Op& inner) const {
    return std::ranges::any_of(inner.body.ops, [&](OpId id) {
      const Op& op = source().op(id);
      if (!op.as<Load>() && !op.as<Store>()) return false;
      Affine position = analysis().facts().affine(op.operands[1]);
      const int64_t stride = position.terms[inner.body.parameters[0]];
      const int64_t per_period = kPeriod * 8 / std::max(width(source().type(op.result()).element), 8);
      const bool evicts = stride % per_period == 0 || fixed_iterations(source(), inner) > kMostLines || is_eager();
      return position.terms[outer.body.parameters[0]] == 1 && stride >= side_ && evicts;
    });
  }

  // `tile` gets the first index of each.
  Values for_tiles(const Op& loop, const Values& state, const std::function<Values(ValueId, const Values&)>& tile) {
    const ValueId count = b_.integer((*fixed_iterations(source(), loop) - 1) / side_ + 1);
    return b_.for_each(b_.integer(0), count, state, *loop.as<For>(), [&](ValueId number, const Values& in) {
      return tile(b_.apply(kAdd, {b_.apply(kMul, {number, b_.integer(side_)}), lookup(loop.operands[0])}), in);
    });
  }

  Values copy_tile(const Op& loop, ValueId begin, const Values& state, const std::function<void()>& copy_body) {
    const ValueId end = b_.apply(kMin, {b_.apply(kAdd, {begin, b_.integer(side_)}), lookup(loop.operands[1])});
    return b_.for_each(begin, end, state, *loop.as<For>(), [&](ValueId i, const Values& in) {
      bind(loop.body.parameters, concat({i}, in));
      copy_body();
      return lookup(loop.body.yields);
    });
  }

  Builder& b_ = builder();
  const int64_t side_ = is_eager() ? kEagerSide : kSide;
};

}  // namespace

Graph tile_loops(const Graph& graph) {
  const LoopAnalysis analysis(graph);
  return Tiler(analysis).run();
}

}  // namespace offload::cpu
