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

double most_iterations(const IntegerFacts& facts, const Op& loop) {
  if (const auto* kind = loop.as<While>())
    return kind->most_iterations > 0 ? static_cast<double>(kind->most_iterations) : INFINITY;
  const Range indices = facts.range(loop.body.parameters[0]);
  return static_cast<double>(indices.high) - static_cast<double>(indices.low) + 1;
}

double likely_iterations(const IntegerFacts& facts, const Op& loop) {
  const double most = most_iterations(facts, loop);
  const bool is_counted = loop.as<For>() || loop.as<While>()->is_counted;
  return is_counted && most <= kMostKnownIterations ? most : std::min(most, kUnknownIterations);
}

double total_cycles(const Graph& graph, const IntegerFacts& facts, const Op& op) {
  if (!has_body(op.kind)) return scalar_cycles(graph, op);
  double once = 1;
  for (const OpId id : op.body.ops) once += total_cycles(graph, facts, graph.op(id));
  return is_loop(op) ? once * likely_iterations(facts, op) : once;
}

}  // namespace offload::cpu
