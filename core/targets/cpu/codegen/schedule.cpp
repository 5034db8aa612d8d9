#include "core/targets/cpu/codegen/schedule.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/targets/cpu/codegen/assembly.h"
#include "core/targets/cpu/loops/cycles.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

// In cycles.
constexpr double kVectorAccess = 1.5;
constexpr double kGatherPerLane = 1.2;
constexpr double kScatterPerLane = 3;
constexpr double kCompress = 4;
constexpr double kCarriedLatency = 3;  // of an iteration that waits for the one before
constexpr double kVectorSetUp = 6;
constexpr double kTask = 8000;
constexpr double kLoneTask = 32000;
constexpr double kLongRun = 1e8;

constexpr double kMostWeight = 64;
// A loop whose count is the same for all lanes and has no bound, such as a number of time steps, is likely to be so
// many times as long as one that depends on each lane's data.
constexpr double kOpenFactor = 32;

// How much longer a loop takes for waiting on its slowest lane.
constexpr double kDivergence = 1.5;

constexpr int kMostLanes = 64;
// Only a body of up to so many ops is worth a second copy, or several registers for each value.
constexpr int kShortBody = 48;
constexpr int kLongBody = 200;

}  // namespace

Schedule::Schedule(const analysis::LoopAnalysis& analysis, const Buffers& buffers, const jit::Processor& processor)
    : analysis_(analysis),
      implications_(analysis.graph()),
      graph_(analysis.graph()),
      buffers_(buffers),
      processor_(processor) {
  choose_lanes(graph_.main);
  choose_threads(graph_.main);
  bound_time(graph_.main);
}

bool Schedule::calls_kernels(const Region& region) const {
  return std::ranges::any_of(
      region.ops, [&](OpId id) { return graph_.op(id).as<CustomCall>() || calls_kernels(graph_.op(id).body); });
}

bool Schedule::repeats_freely(const Region& region, const Lanes& lanes) const {
  return std::ranges::any_of(region.ops, [&](OpId id) {
    const Op& op = graph_.op(id);
    const bool is_open = is_loop(op) && !lanes.diverges(op) && most_iterations(analysis_, op) > kLongRun;
    return is_open || repeats_freely(op.body, lanes);
  });
}

// These return the cycles that the best choice takes.
double Schedule::choose_lanes(const Region& region) {
  double total = 0;
  for (const OpId id : region.ops) {
    const Op& op = graph_.op(id);
    total += is_loop(op) ? choose_lanes(op) : op.as<If>() ? choose_lanes(op.body) : scalar_cycles(graph_, op);
  }
  return total;
}

double Schedule::choose_lanes(const Op& loop) {
  const auto is_scalar = [&](ValueId result) { return graph_.type(result).rank() == 0; };
  const double iterations = likely_iterations(analysis_, loop);
  double each =
      std::max(choose_lanes(loop.body), std::ranges::any_of(loop.results, is_scalar) ? kCarriedLatency / 2 : 1);
  plans_[&loop] = {.shortcuts = find_shortcuts(analysis_, implications_, loop.body, &loop)};
  if (loop.as<For>() && !buffers_.site(loop).allocates && !calls_kernels(loop.body)) {
    const Lanes lanes = Lanes::of_loop(graph_, loop);
    Survey found{.carried = static_cast<int>(std::ranges::count_if(loop.results, is_scalar))};
    const double set_up = kVectorSetUp * (1 + found.carried);
    survey(loop.body, lanes, found);
    const int count = count_lanes(loop, lanes, found);
    const double with_lanes = (std::ceil(iterations / count) * cycles(loop.body, lanes, count) + set_up) / iterations;
    if (count > 1 && (with_lanes < each || is_eager())) {
      each = with_lanes;
      const bool is_fixed = graph_.splat(loop.operands[0]) && graph_.splat(loop.operands[1]);
      plans_[&loop] = {.lanes = count,
                       .has_epilogue = found.ops <= kShortBody && iterations >= count,
                       .is_exact = is_fixed && std::fmod(most_iterations(analysis_, loop), count) == 0};
    }
  }
  iteration_cycles_[&loop] = each;
  return plans_.at(&loop).cycles = each * iterations;
}

void Schedule::survey(const Region& region, const Lanes& lanes, Survey& found) const {
  const auto is_vector = [&](ValueId value) { return !lanes.stride(value); };
  for (const OpId id : region.ops) {
    const Op& op = graph_.op(id);
    const Element element = graph_.type(op.result()).element;
    if (op.as<Store>() || is_vector(op.result())) found.ops += is_elementary(op) ? kShortBody / 2 : 1;
    if (op.as<Store>() || (is_vector(op.result()) && (op.as<Load>() || is_float(element)))) {
      found.widest = std::max(found.widest, bytes_of(element));
    }
    if (is_loop(op)) {
      found.carried = std::max(found.carried, static_cast<int>(std::ranges::count_if(op.body.parameters, is_vector)));
      found.diverges |= lanes.diverges(op);
    }
    survey(op.body, lanes, found);
  }
}

// Several registers for each value give the processor something to do while it waits for a carried one.
int Schedule::count_lanes(const Op& loop, const Lanes& lanes, const Survey& found) const {
  if (lanes.has_cursors() && !processor_.can_compress && !is_eager()) return 1;
  int registers = found.ops > kLongBody ? 1 : found.carried == 0 ? (found.ops > kShortBody / 2 ? 1 : 2) : 4;
  if (lanes.has_cursors()) registers = 1;
  if (found.diverges || found.ops > kShortBody) registers = std::min(registers, 2);
  while (registers > 1 && registers * (found.carried + 1) >= processor_.vector_registers) registers /= 2;
  const int per_register = processor_.vector_bytes / static_cast<int>(found.widest == 0 ? 8 : found.widest);
  int count = std::min(registers * per_register, kMostLanes);
  const double iterations = likely_iterations(analysis_, loop);
  // The lanes left over should be few beside those that work.
  while (count > 1 && (count >= 2 * iterations ||
                       (count > per_register && std::ceil(iterations / count) * count > 1.3 * iterations))) {
    count /= 2;
  }
  return count;
}

double Schedule::cycles(const Region& region, const Lanes& lanes, int count) const {
  double total = 0;
  for (const OpId id : region.ops) total += cycles(graph_.op(id), lanes, count);
  return total;
}

double Schedule::cycles(const Op& op, const Lanes& lanes, int count) const {
  if (is_loop(op)) {
    const double each = std::max(cycles(op.body, lanes, count), kCarriedLatency);
    return likely_iterations(analysis_, op) * (lanes.diverges(op) ? kDivergence * (each + 2) : each);
  }
  if (op.as<If>()) return 1 + cycles(op.body, lanes, count);
  const double one = scalar_cycles(graph_, op);
  const Element element =
      graph_.type(op.operands.empty() || op.is(Trait::kCopies) ? op.result() : op.operands.back()).element;
  const double registers = std::ceil(static_cast<double>(count * bytes_of(element)) / processor_.vector_bytes);
  if (op.as<Load>() || op.as<Store>()) {
    const Stride stride = lanes.stride(op.operands[1]);
    if (stride == 0 && op.as<Load>()) return one;
    if (lanes.is_cursor(op.operands[1])) return kCompress;
    const bool is_near = stride && stride != 0 && *stride >= -kMostShuffledStride && *stride <= kMostShuffledStride;
    if (is_near) return kVectorAccess * registers * static_cast<double>(std::abs(*stride));
    return count * (op.as<Load>() ? kGatherPerLane : kScatterPerLane);
  }
  return lanes.stride(op.result()) ? one : one * (has_vector_form(graph_, op) ? registers : count + 1);
}

void Schedule::choose_threads(const Region& region) {
  // Between loops that one thread runs, the data have to move to the other cores and back each time.
  const auto is_serial = [&](OpId id) { return graph_.op(id).as<While>() || graph_.op(id).as<CustomCall>(); };
  const double task = &region != &graph_.main && std::ranges::any_of(region.ops, is_serial) ? kLoneTask : kTask;
  for (const OpId id : region.ops) {
    const Op& op = graph_.op(id);
    const bool has_any_order = op.as<For>() && std::ranges::count(op.as<For>()->folds, For::kCursor) == 0;
    if (has_any_order && buffers_.site(op).is_in_place && !calls_kernels(op.body)) {
      Plan& plan = plans_.at(&op);
      const bool is_open = repeats_freely(op.body, Lanes::of_loop(graph_, op));
      const double each = iteration_cycles_.at(&op) * plan.lanes * (is_open ? kOpenFactor : 1);
      const double vectors = is_eager() ? 1 : std::ceil(task / each);
      plan.task_weight = static_cast<int64_t>(std::clamp(each / kTask, 1.0, kMostWeight));
      if (most_iterations(analysis_, op) >= 2 * vectors * plan.lanes)
        plan.least_chunk = static_cast<int64_t>(vectors) * plan.lanes;
      if (plan.least_chunk > 0 || plan.lanes > 1) continue;
    }
    choose_threads(op.body);
  }
}

// The most cycles that can pass in a region without a look at whether to stop.
double Schedule::bound_time(const Region& region) {
  double total = 0;
  for (const OpId id : region.ops) {
    const Op& op = graph_.op(id);
    const double once = has_body(op.kind) ? bound_time(op.body) + 1 : scalar_cycles(graph_, op);
    const bool is_long = is_loop(op) && once * most_iterations(analysis_, op) > kLongRun;
    if (is_long) plans_.at(&op).may_run_long = true;
    total += is_loop(op) && !is_long ? once * most_iterations(analysis_, op) : once;
  }
  return total;
}

}  // namespace offload::cpu
