#include "core/kernels/ffi.h"

#include <fmt/format.h>

#include <algorithm>
#include <new>
#include <stdexcept>

#include "core/kernels/support/machine.h"
#include "core/kernels/support/standby.h"
#include "core/kernels/support/subnormals.h"
#include "core/kernels/timings.h"

namespace offload::kernels {

namespace ffi = ::xla::ffi;

namespace {

// The call for just the items that matter. No kernel takes an empty batch.
Call with_short_batch(const Descriptor& kernel, Call call) {
  require(call.operands.size() > 1 && call.operands.back().element == Element::kI64, "a short batch needs a count");
  const std::int64_t count = std::max<std::int64_t>(*static_cast<const std::int64_t*>(call.operands.back().data), 1);
  call.operands.pop_back();
  call.attributes.erase(kShortBatch);
  const auto shorten = [&](Array& array) {
    array.dimensions.at(0) = std::min(array.dimensions.at(0), static_cast<std::size_t>(count));
  };
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    if (kernel.is_batched(i)) shorten(call.operands[i]);
  }
  if (!kernel.sums_batch) shorten(call.results.front());
  return call;
}

}  // namespace

// XLA's pool can have more threads than the process has cores, and those would only take turns.
Workers workers_of(ffi::ThreadPool& pool) {
  static auto* const standby = new Standby(usable_cores() - 1);  // XLA's threads may outlive this library's statics.
  const auto submit = [&pool](Standby::Job job) {
    standby->submit(std::move(job), [&](Standby::Job serve) { pool.Schedule(std::move(serve)); });
  };
  return {std::min(static_cast<std::size_t>(pool.num_threads()) + 1, usable_cores()), submit};
}

ffi::Error reporting_errors(std::string_view target, const std::function<void()>& run) {
  try {
    run();
    return ffi::Error::Success();
  } catch (const std::invalid_argument& error) {
    return ffi::Error::InvalidArgument(fmt::format("{}: {}", target, error.what()));
  } catch (const std::bad_alloc&) {
    return {ffi::ErrorCode::kResourceExhausted, fmt::format("{}: out of memory", target)};
  } catch (const std::exception& error) {
    return ffi::Error::Internal(fmt::format("{}: {}", target, error.what()));
  }
}

void run_timed(const Descriptor& kernel, const Call& call, const Workers& workers) {
  if (call.attributes.contains(kShortBatch)) return run_timed(kernel, with_short_batch(kernel, call), workers);
  const Stopwatch stopwatch(kernel.target, call);
  const KeepSubnormals scope;
  kernel.run(call, workers);
}

}  // namespace offload::kernels
