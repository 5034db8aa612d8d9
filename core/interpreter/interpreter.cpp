#include "core/interpreter/interpreter.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/ir/builder.h"
#include "core/ir/rules.h"
#include "core/ir/rules/evaluation.h"

namespace offload::interpreter {
namespace {

using namespace ir;

struct GivenUp {};

class Interpreter {
 public:
  Interpreter(const Graph& graph, int64_t budget, std::optional<int> filler)
      : graph_(graph), values_(graph.value_count()), budget_(budget), filler_(filler) {}

  Tensors run(const Region& region, Tensors arguments) {
    spend(1);
    bind(region.parameters, std::move(arguments));
    for (const OpId id : region.ops) bind(graph_.op(id).results, filled(run(graph_.op(id))));
    return lookup(region.yields);
  }

 private:
  Tensors run(const Op& op) {
    for (const ValueId result : op.results) spend(graph_.type(result).count());
    Tensors in = lookup(op.operands);
    if (op.as<While>()) return run_loop(op, std::move(in));
    if (op.as<For>()) return run_for(op, in);
    if (op.as<If>()) return run_branch(op, in);
    if (op.as<Map>()) return run_map(op);
    if (op.as<Call>()) return run(op.body, std::move(in));
    if (op.as<CustomGradient>()) return in;
    if (op.is(Trait::kForeign)) throw GivenUp{};
    if (!can_evaluate(op.kind)) return run_expansion(op, std::move(in));
    if (op.is(Trait::kProduct)) spend(graph_.type(op.result()).count() * in[1].type.size(0));
    Tensor result = evaluate(op.kind, {in, graph_.type(op.result())});
    if (maps_ > 0 && is_outside(op, std::move(in))) spoiled_.insert(&op);
    if (spoiled_.contains(&op)) return unspecified(op);
    return {std::move(result)};
  }

  Tensors filled(Tensors results) const {
    if (!filler_) return results;
    for (auto& [type, elements] : results) {
      const int64_t bits =
          is_float(type.element) ? float_bits(type.element, *filler_) : canonical_bits(type.element, *filler_);
      std::ranges::replace(elements, Scalar(), Scalar(bits));
    }
    return results;
  }

  Tensors run_expansion(const Op& op, Tensors in) const {
    Builder b;
    const ValueId result = expand(op.kind, b, b.inputs(graph_.types(op.operands)));
    const Graph expansion = std::move(b).finish({result});
    return Interpreter(expansion, budget_, filler_).run(expansion.main, std::move(in));
  }

  Tensors run_loop(const Op& op, Tensors state) {
    const int64_t promised = op.as<While>()->most_iterations;
    for (int64_t iterations = 0; state[0][0] == 1; ++iterations) {
      if (promised > 0 && iterations == promised) return unspecified(op);
      state = run(op.body, std::move(state));
    }
    return state[0][0] ? state : unspecified(op);
  }

  Tensors run_for(const Op& op, const Tensors& in) {
    if (!in[0][0] || !in[1][0]) return unspecified(op);
    Tensors state(in.begin() + 2, in.end());
    for (int64_t i = *in[0][0]; i < *in[1][0]; ++i) {
      state.insert(state.begin(), Tensor::filled({Element::kI64, {}}, i));
      state = run(op.body, std::move(state));
    }
    return state;
  }

  Tensors run_branch(const Op& op, const Tensors& in) {
    if (!in[0][0]) return unspecified(op);
    const auto inputs = in.begin() + 1 + std::ssize(op.results);
    return in[0][0] == 1 ? run(op.body, {inputs, in.end()}) : Tensors(in.begin() + 1, inputs);
  }

  bool is_outside(const Op& op, Tensors in) const {
    if (!op.as<Load>() || op.as<Load>()->partial) return false;
    in[0] = Tensor::filled(in[0].type, 0);
    return std::ranges::count(evaluate(op.kind, {in, graph_.type(op.result())}).elements, Scalar()) > 0;
  }

  // A load that goes outside in one lane is unspecified in the earlier ones too, so those are run again.
  Tensors run_map(const Op& op) {
    ++maps_;
    Tensors results;
    for (size_t known = SIZE_MAX; known != spoiled_.size();) {
      known = spoiled_.size();
      results = run_lanes(op);
    }
    if (--maps_ == 0) spoiled_.clear();
    return results;
  }

  Tensors run_lanes(const Op& op) {
    Tensors stacks;
    for (const ValueId result : op.results) stacks.push_back({graph_.type(result), {}});
    for_each_index(op.as<Map>()->shape, [&](const Dims& lane) {
      Tensors indices;
      for (const int64_t i : lane) indices.push_back(Tensor::filled({Element::kI64, {}}, i));
      for (auto stack = stacks.begin(); const Tensor& part : run(op.body, std::move(indices))) {
        stack->elements.insert(stack->elements.end(), part.elements.begin(), part.elements.end());
        ++stack;
      }
    });
    return stacks;
  }

  Tensors unspecified(const Op& op) const {
    Tensors results;
    for (const ValueId result : op.results) results.push_back(Tensor::filled(graph_.type(result), {}));
    return results;
  }

  void bind(const Values& ids, Tensors tensors) {
    for (size_t i = 0; i < ids.size(); ++i) values_[index(ids[i])] = std::move(tensors.at(i));
  }

  Tensors lookup(const Values& ids) {
    Tensors tensors;
    for (const ValueId id : ids) spend(tensors.emplace_back(values_[index(id)]).type.count());
    return tensors;
  }

  void spend(int64_t elements) {
    budget_ -= elements;
    if (budget_ < 0) throw GivenUp{};
  }

  const Graph& graph_;
  Tensors values_;
  int64_t budget_;
  std::optional<int> filler_;
  int maps_ = 0;
  std::set<const Op*> spoiled_;
};

}  // namespace

std::optional<Tensors> interpret(const Graph& graph, const Tensors& arguments, int64_t budget,
                                 std::optional<int> filler) {
  try {
    return Interpreter(graph, budget, filler).run(graph.main, arguments);
  } catch (const GivenUp&) {
    return std::nullopt;
  }
}

}  // namespace offload::interpreter
