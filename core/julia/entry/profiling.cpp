// The entry points behind src/profile.jl.
#include <algorithm>
#include <utility>

#include "core/formats/file.h"
#include "core/julia/exports.h"
#include "core/julia/json.h"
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

// Nothing for a call of some other program.
std::optional<xla::Shares> shares_of(const backend::Module& module, const kernels::Timings::Kind& kind) {
  if (module.sites.contains(kind.site)) return module.sites.at(kind.site);
  xla::Shares shares;
  for (const backend::KernelCall& call : module.kernels) {
    if (is_of_kind(call, kind)) ++shares[call.place];
  }
  return shares.empty() ? std::nullopt : std::optional(shares);
}

Object list_shares(Roots& roots, const xla::Shares& shares) {
  Objects rows;
  for (const auto& [place, share] : shares) {
    rows.push_back(roots.list(
        Objects{roots.string(place ? *place.file : ""), roots.integer(place.line), roots.keep(jl_box_float64(share))}));
  }
  return roots.list(rows);
}

}  // namespace

OFFLOAD_EXPORT Object offload_julia_start_timing(Object vector) {
  return guarded(vector, [&](Roots& /*roots*/) {
    kernels::start_timing();
    return nothing();
  });
}

// Returns four things. The seconds in which any kernel or generated code ran. A row for each kind of call that the
// program has: its target, the sizes of its result and its second operand, the number of calls, their seconds, and its
// shares. Each call, as the number of its row, its start and its seconds. And the shares of XLA's own ops. A share is a
// file, a line and a weight.
OFFLOAD_EXPORT Object offload_julia_stop_timing(Object vector, const Program* program) {
  return guarded(vector, [&](Roots& roots) {
    const kernels::Timings timings = kernels::stop_timing();
    const backend::Module& module = program->translation().module;
    Objects rows;
    std::map<const kernels::Timings::Kind*, int64_t> numbers;
    for (const auto& [kind, total] : timings.totals) {
      const std::optional<xla::Shares> shares = shares_of(module, kind);
      if (!shares) continue;
      rows.push_back(
          roots.list(Objects{roots.string(kind.target), julia_size(roots, kind.result), julia_size(roots, kind.weights),
                             roots.integer(static_cast<int64_t>(total.calls)), in_seconds(roots, total.time),
                             list_shares(roots, *shares)}));
      numbers[&kind] = std::ssize(rows);
    }
    Objects spans;
    for (const auto& [kind, start, time] : timings.spans) {
      if (!numbers.contains(kind)) continue;
      spans.push_back(
          roots.list(Objects{roots.integer(numbers.at(kind)), in_seconds(roots, start), in_seconds(roots, time)}));
    }
    return roots.list(Objects{in_seconds(roots, timings.busy), roots.list(rows), roots.list(spans),
                              list_shares(roots, module.xla_shares)});
  });
}

OFFLOAD_EXPORT Object offload_julia_save_json(Object vector, Object value, Object path) {
  return guarded(vector, [&](Roots& roots) {
    const std::string text = to_json(roots, value).dump();
    formats::AtomicFile file(text_of(path));
    file.write(text);
    file.commit();
    return nothing();
  });
}

}  // namespace offload::julia
