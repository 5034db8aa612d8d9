#include "core/kernels/routines/descriptors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <exception>
#include <limits>
#include <mutex>

#include "core/kernels/routines/tables.h"

namespace offload::kernels {
namespace {

// The library gives a matrix with more elements its own threads. Those of a batch of smaller ones are ours.
constexpr size_t kMostForOneThread = size_t{64} * 64;

// About what a call takes at the least, in multiply-adds.
constexpr double kCallCost = 4096;

// An attribute holds them, with zeros after them.
using Letters = std::array<char, sizeof(int64_t)>;

const std::vector<RoutineEntry>& routines() {
  static const auto* const all = [] {
    auto* joined = new std::vector<RoutineEntry>;
    for (const std::span family : {solver_routines(), spectral_routines(), sparse_routines()}) {
      joined->insert(joined->end(), family.begin(), family.end());
    }
    return joined;
  }();
  return *all;
}

// The builder makes one call of those for each result, since they are equal.
Replacement select(Fusion& fusion) {
  const auto* op = fusion.head().as<ir::Routine>();
  if (!op) return {};
  const auto entry = std::ranges::find(routines(), op->name, &RoutineEntry::name);
  Letters letters{};
  if (entry == routines().end() || op->letters.size() >= letters.size()) throw ir::Error("no routine is " + op->name);
  std::ranges::copy(op->letters, letters.begin());
  return [=, old = fusion.head().operands](const CallSite& site) {
    ir::Values operands;
    for (const ir::ValueId operand : old) {
      const ir::Dims& shape = site.b.type(site[operand]).shape;
      operands.push_back(site.b.reshape(site[operand], {shape[0], shape[1], ir::product(std::span(shape).subspan(2))}));
    }
    const Attributes attributes = Attributes()
                                      .set("routine", entry - routines().begin())
                                      .set("letters", std::bit_cast<int64_t>(letters))
                                      .set("complex", op->is_complex);
    ir::CustomCall call{std::string(kRoutine.target), attributes.options, op->results};
    for (ir::Type& result : call.results) result.shape.push_back(site.b.type(operands[0]).size(2));
    for (size_t i = 0; i < std::min({entry->updated, operands.size(), call.results.size()}); ++i) {
      // Two results cannot both have the memory of one value.
      const bool is_repeated = std::ranges::count(operands, operands[i]) > 1;
      if (is_repeated || site.b.type(operands[i]) != call.results[i]) continue;
      call.overwritten.insert(call.overwritten.end(), 2, static_cast<int64_t>(i));
    }
    return site.b.add_all(std::move(call), std::move(operands)).at(static_cast<size_t>(op->which));
  };
}

size_t count_lanes(const Call& call) {
  require(!call.operands.empty() && !call.results.empty(), "expected operands and results");
  const size_t lanes = call.result().dimensions.at(0);
  const auto has = [](const Array& array, size_t count) {
    return array.dimensions.size() == 3 && array.dimensions[0] == count;
  };
  require(std::ranges::all_of(call.operands, [&](const Array& x) { return has(x, lanes) || has(x, 1); }) &&
              std::ranges::all_of(call.results, [&](const Array& x) { return has(x, lanes); }),
          "the arrays must be batches of {} matrices", lanes);
  return lanes;
}

void run(const Call& call, const Workers& workers) {
  const RoutineEntry& routine = routines()[decode_attribute(call, "routine", routines().size() - 1)];
  const auto letters = std::bit_cast<Letters>(decode_attribute(call, "letters", std::numeric_limits<int64_t>::max()));
  const bool is_complex = decode_flag(call, "complex");
  const size_t lanes = count_lanes(call);
  const auto run_lane = [&](size_t lane) {
    const Site site(call, lane, {letters.data(), strnlen(letters.data(), letters.size())}, is_complex);
    site.status() = 0;
    site.take_over(routine.updated);
    routine.needs_finite && !site.are_finite(routine.updated) ? site.give_nans() : routine.run(site);
  };
  if (lanes == 1) return run_lane(0);

  size_t largest = 0;
  for (const Array& operand : call.operands) largest = std::max(largest, operand.dimensions[1] * operand.dimensions[2]);
  const double cost = static_cast<double>(lanes) * (kCallCost + static_cast<double>(largest));
  const Workers some = workers.limited_to(largest > kMostForOneThread ? 0 : cost);
  const size_t tasks = std::min(lanes, 8 * some.count());
  std::exception_ptr failure;
  std::once_flag has_failed;
  some.for_each(tasks, [&](size_t task, size_t /*worker*/) {
    try {
      for (size_t lane = lanes * task / tasks; lane < lanes * (task + 1) / tasks; ++lane) run_lane(lane);
    } catch (...) {
      std::call_once(has_failed, [&] { failure = std::current_exception(); });
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

constinit const Descriptor kRoutine = {.target = "offload_routine", .select = select, .run = run};

}  // namespace offload::kernels
