#include "core/targets/cpu/loops/cycles.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/analysis/demand.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

constexpr double kSimple = 0.4;
constexpr double kDivision = 5;
constexpr double kElementary = 20;
constexpr double kKernelCall = 1000;

constexpr double kUnknownIterations = 32;
constexpr double kMostKnownIterations = 1 << 30;

bool divides(const Op& op) {
  const auto* kind = op.as<Elementwise>();
  return kind &&
         (kind->function == kDiv || kind->function == kRem || kind->function == kUdiv || kind->function == kUrem);
}

}  // namespace

double scalar_cycles(const Graph& graph, const Op& op) {
  if (op.as<Constant>() || op.as<Undefined>() || op.as<Reshape>()) return 0;
  if (op.as<CustomCall>()) return kKernelCall + analysis::cost_of(graph, op);
  if (is_elementary(op)) return kElementary;
  if (op.as<Store>()) return 2 * kSimple;
  if (divides(op) && !is_float(graph.type(op.result()).element) && graph.splat(op.operands[1])) return 4 * kSimple;
  return divides(op) || graph.defined_by(kSqrt, op.result()) ? kDivision : kSimple;
}

bool is_eager() { return std::getenv("OFFLOAD_EAGER_LOOPS") != nullptr; }

bool has_vector_form(const Graph& graph, const Op& op) {
  return !graph.defined_by(kRem, op.result()) || !is_float(graph.type(op.result()).element);
}

double most_iterations(const analysis::LoopAnalysis& analysis, const Op& loop) {
  if (const auto* kind = loop.as<While>())
    return kind->most_iterations > 0 ? static_cast<double>(kind->most_iterations) : INFINITY;
  const IntegerFacts& facts = analysis.facts();
  const Range indices = facts.range(loop.body.parameters[0]);
  double most = static_cast<double>(indices.high) - static_cast<double>(indices.low) + 1;
  const Op* least = analysis.graph().defined_by(kMin, loop.operands[1]);
  for (const ValueId end : least ? least->operands : Values{loop.operands[1]}) {
    const Affine length = facts.affine(end).plus(facts.affine(loop.operands[0]), -1);
    if (length.terms.empty() && length.constant > 0) most = std::min(most, static_cast<double>(length.constant));
  }
  return most;
}

double likely_iterations(const analysis::LoopAnalysis& analysis, const Op& loop) {
  const double most = most_iterations(analysis, loop);
  const bool is_counted = loop.as<For>() || loop.as<While>()->is_counted;
  return is_counted && most <= kMostKnownIterations ? most : std::min(most, kUnknownIterations);
}

double total_cycles(const analysis::LoopAnalysis& analysis, const Op& op) {
  const Graph& graph = analysis.graph();
  if (!has_body(op.kind)) return scalar_cycles(graph, op);
  double once = 1;
  for (const OpId id : op.body.ops) once += total_cycles(analysis, graph.op(id));
  return is_loop(op) ? once * likely_iterations(analysis, op) : once;
}

}  // namespace offload::cpu
