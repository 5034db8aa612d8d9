#include "core/targets/cpu/call_hosts.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "core/ir/rewriter.h"
#include "core/kernels/collective/collective.h"

namespace offload::cpu {
namespace {

using namespace ir;

class HostCaller : public Rewriter {
 public:
  explicit HostCaller(const Graph& graph) : Rewriter(graph) {
    find_copies(graph.main, {});
    for (const auto& [serial, copies] : copies_) {
      if (const Op* loop = copies.epoch_loop()) epochs_.try_emplace(loop);
    }
  }

 private:
  // The ops that have one serial.
  struct Copies {
    std::set<Values> operands;
    std::vector<const Op*> loops;  // around them all, the outermost first

    bool are_several() const { return operands.size() > 1; }
    const Op* epoch_loop() const { return are_several() && !loops.empty() ? loops.back() : nullptr; }
  };

  void find_copies(const Region& region, const std::vector<const Op*>& loops) {
    for (const OpId id : region.ops) {
      const Op& op = source().op(id);
      if (const auto* collective = op.as<Collective>()) {
        Copies& copies = copies_.try_emplace(collective->serial, Copies{{}, loops}).first->second;
        copies.operands.insert(op.operands);
        copies.loops.erase(std::ranges::mismatch(copies.loops, loops).in1, copies.loops.end());
      }
      if (!has_body(op.kind)) continue;
      std::vector<const Op*> within = loops;
      if (op.as<While>()) within.push_back(&op);
      find_copies(op.body, within);
    }
  }

  void rewrite(const Op& op) override {
    if (op.as<Collective>()) return call(op);
    epochs_.contains(&op) ? count_epochs(op) : copy(op);
  }

  // The builder makes one call for the op that gives the array and the one that gives the token.
  void call(const Op& op) {
    Builder& b = builder();
    Collective kind = *op.as<Collective>();
    const bool gives_token = std::exchange(kind.gives_token, false);
    const Copies& copies = copies_.at(kind.serial);
    const ValueId epoch = copies.epoch_loop() ? epochs_.at(copies.epoch_loop()) : b.integer(0);
    const CustomCall call{std::string(kernels::kCollective.target),
                          {{"movement", kind.number}, {"kept_for", copies.are_several() ? kind.serial : 0}},
                          {infer(kind, {source().types(op.operands), {}, {}}).front(), b.type(epoch)}};
    bind(op.result(), b.add_all(call, concat(lookup(op.operands), Values{epoch}))[gives_token ? 1 : 0]);
  }

  void count_epochs(const Op& loop) {
    Builder& b = builder();
    const auto iteration = [&](Values state) {
      const ValueId epoch = epochs_[&loop] = state.back();
      state.pop_back();
      const Values next = apply(loop.body, state);
      return concat(next, Values{b.apply(Function::kAdd, {epoch, b.integer(1)})});
    };
    bind(loop.results, b.loop(concat(lookup(loop.operands), Values{b.integer(0)}), iteration, *loop.as<While>()));
  }

  std::map<int64_t, Copies> copies_;     // by serial
  std::map<const Op*, ValueId> epochs_;  // by the loops that have one
};

}  // namespace

Graph call_hosts(const Graph& graph) { return HostCaller(graph).run(); }

}  // namespace offload::cpu
