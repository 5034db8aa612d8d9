// The entry points behind src/profile.jl.
#include <algorithm>
#include <utility>

#include "core/julia/exports.h"
#include "core/julia/program.h"
#include "core/kernels/timings.h"

namespace offload::julia {
namespace {

bool is_of_kind(const backend::KernelCall& call, const kernels::Timings::Kind& kind) {
  const auto is_equal = [](int64_t a, size_t b) { return std::cmp_equal(a, b); };
  return call.target == kind.target && std::ranges::equal(call.result.dims, kind.result, is_equal) &&
         std::ranges::equal(call.second_operand.dims, kind.weights, is_equal);
}

Object julia_size(Roots& roots, const kernels::Dimensions& dimensions) {
  Objects sizes;
  for (const size_t size : dimensions) sizes.insert(sizes.begin(), roots.integer(static_cast<int64_t>(size)));
  return roots.list(sizes);
}

Object in_seconds(Roots& roots, kernels::Timings::Seconds time) { return roots.keep(jl_box_float64(time.count())); }

}  // namespace

OFFLOAD_EXPORT Object offload_julia_start_timing(Object vector) {
  return guarded(vector, [&](Roots& /*roots*/) {
    kernels::start_timing();
    return nothing();
  });
}

// Returns the seconds in which any kernel ran, and then for each kind of call that the program has: its target, the
// sizes of its result and its second operand, the number of calls, their seconds, and the file and line of each place.
OFFLOAD_EXPORT Object offload_julia_stop_timing(Object vector, const Program* program) {
  return guarded(vector, [&](Roots& roots) {
    const kernels::Timings timings = kernels::stop_timing();
    Objects rows = {in_seconds(roots, timings.busy)};
    for (const auto& [kind, total] : timings.totals) {
      Objects places;
      for (const backend::KernelCall& call : program->translation().module.kernels) {
        if (!is_of_kind(call, kind)) continue;
        places.push_back(
            roots.list(Objects{roots.string(call.place ? *call.place.file : ""), roots.integer(call.place.line)}));
      }
      if (places.empty()) continue;
      rows.push_back(roots.list(Objects{
          roots.string(kind.target), julia_size(roots, kind.result), julia_size(roots, kind.weights),
          roots.integer(static_cast<int64_t>(total.calls)), in_seconds(roots, total.time), roots.list(places)}));
    }
    return roots.list(rows);
  });
}

}  // namespace offload::julia
