#include "core/kernels/handlers.h"

#include <fmt/format.h>
#include <xla/ffi/api/ffi.h>

#include <algorithm>
#include <array>
#include <functional>
#include <new>
#include <stdexcept>
#include <utility>

#include "core/kernels/list.h"
#include "core/kernels/support/machine.h"
#include "core/kernels/support/standby.h"
#include "core/kernels/timings.h"

namespace offload::kernels {
namespace {

namespace ffi = ::xla::ffi;

template <class T>
T value_or_throw(const ffi::ErrorOr<T>& decoded) {
  if (decoded.has_error()) {
    throw std::invalid_argument(decoded.error().message());
  }
  return decoded.value();
}

Element to_element(ffi::DataType type) {
  using enum Element;
  constexpr std::array kKnown = {std::pair(ffi::F32, kF32), std::pair(ffi::F64, kF64), std::pair(ffi::S8, kI8),
                                 std::pair(ffi::S16, kI16), std::pair(ffi::S32, kI32), std::pair(ffi::S64, kI64)};
  const auto* found = std::ranges::find(kKnown, type, &std::pair<ffi::DataType, Element>::first);
  return found == kKnown.end() ? kOther : found->second;
}

Array to_array(const ffi::AnyBuffer& buffer) {
  return {buffer.untyped_data(), Dimensions(buffer.dimensions().begin(), buffer.dimensions().end()),
          to_element(buffer.element_type())};
}

Call to_call(const ffi::RemainingArgs& operands, const ffi::RemainingRets& results, const ffi::Dictionary& attributes) {
  Call call;
  for (std::size_t i = 0; i < results.size(); ++i) {
    call.results.push_back(to_array(*value_or_throw(results.get<ffi::AnyBuffer>(i))));
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    call.operands.push_back(to_array(value_or_throw(operands.get<ffi::AnyBuffer>(i))));
  }
  for (const std::string_view name : attributes) {
    call.attributes.emplace(name, value_or_throw(attributes.get<std::int64_t>(name)));
  }
  return call;
}

// XLA's pool can have more threads than the process has cores, and those would only take turns.
Workers workers_of(ffi::ThreadPool& pool) {
  static auto* const standby = new Standby;  // XLA's threads may outlive this library's statics.
  const auto submit = [&pool](Standby::Job job) {
    if (standby->hand_over(job)) return;
    pool.Schedule([first = std::move(job)]() mutable { standby->serve(std::move(first)); });
  };
  return {std::min(static_cast<std::size_t>(pool.num_threads()) + 1, usable_cores()), submit};
}

// No exception may cross into XLA.
ffi::Error execute(const Descriptor& kernel, ffi::ThreadPool pool, ffi::RemainingArgs operands,
                   ffi::RemainingRets results, ffi::Dictionary attributes) {
  try {
    const Call call = to_call(operands, results, attributes);
    const Stopwatch stopwatch(kernel.target, call);
    kernel.run(call, workers_of(pool));
    return ffi::Error::Success();
  } catch (const std::invalid_argument& error) {
    return ffi::Error::InvalidArgument(fmt::format("{}: {}", kernel.target, error.what()));
  } catch (const std::bad_alloc&) {
    return {ffi::ErrorCode::kResourceExhausted, fmt::format("{}: out of memory", kernel.target)};
  } catch (const std::exception& error) {
    return ffi::Error::Internal(fmt::format("{}: {}", kernel.target, error.what()));
  }
}

// XLA tells handlers apart by their addresses.
template <std::size_t kIndex>
Handler make_handler() {
  XLA_FFI_Handler* function = [](XLA_FFI_CallFrame* frame) {
    // Never destroyed, because XLA's threads may outlive this library's statics.
    static const auto* const binding = ffi::Ffi::Bind()
                                           .Ctx<ffi::ThreadPool>()
                                           .RemainingArgs()
                                           .RemainingRets()
                                           .Attrs()
                                           .To(std::bind_front(execute, *kKernels[kIndex]))
                                           .release();
    return binding->Call(frame);
  };
  return {kKernels[kIndex]->target, reinterpret_cast<void*>(function)};
}

template <std::size_t... kIndices>
std::array<Handler, sizeof...(kIndices)> make_handlers(std::index_sequence<kIndices...> /*all*/) {
  return {make_handler<kIndices>()...};
}

}  // namespace

std::span<const Handler> handlers() {
  static const std::array all = make_handlers(std::make_index_sequence<kKernels.size()>());
  return all;
}

}  // namespace offload::kernels
