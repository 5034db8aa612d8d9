#include "core/kernels/registry.h"

#include <fmt/format.h>
#include <xla/ffi/api/ffi.h>

#include <algorithm>
#include <array>
#include <new>
#include <stdexcept>
#include <utility>

#include "core/kernels/calls.h"
#include "core/kernels/machine.h"
#include "core/kernels/records.h"
#include "core/kernels/standby.h"
#include "core/kernels/timings.h"

namespace offload::kernels {
namespace {

namespace ffi = xla::ffi;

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

Call to_call(const ffi::RemainingArgs& operands, const ffi::AnyBuffer& result, const ffi::Dictionary& attributes) {
  Call call{{}, to_array(result), {}};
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
template <const std::string_view& kTarget, auto kDecode, auto kRun>
ffi::Error execute(ffi::ThreadPool pool, ffi::RemainingArgs operands, ffi::Result<ffi::AnyBuffer> result,
                   ffi::Dictionary attributes) {
  try {
    const Call call = to_call(operands, *result, attributes);
    const Stopwatch stopwatch(kTarget, call);
    kRun(kDecode(call), workers_of(pool));
    return ffi::Error::Success();
  } catch (const std::invalid_argument& error) {
    return ffi::Error::InvalidArgument(fmt::format("{}: {}", kTarget, error.what()));
  } catch (const std::bad_alloc&) {
    return {ffi::ErrorCode::kResourceExhausted, fmt::format("{}: out of memory", kTarget)};
  } catch (const std::exception& error) {
    return ffi::Error::Internal(fmt::format("{}: {}", kTarget, error.what()));
  }
}

template <const std::string_view& kTarget, auto kDecode, auto kRun>
Handler make_handler() {
  XLA_FFI_Handler* function = [](XLA_FFI_CallFrame* frame) {
    // Never destroyed, because XLA's threads may outlive this library's statics.
    static const auto* const binding = ffi::Ffi::Bind()
                                           .Ctx<ffi::ThreadPool>()
                                           .RemainingArgs()
                                           .Ret<ffi::AnyBuffer>()
                                           .Attrs()
                                           .To(execute<kTarget, kDecode, kRun>)
                                           .release();
    return binding->Call(frame);
  };
  return {kTarget, reinterpret_cast<void*>(function)};
}

ffi::Error record(ffi::Buffer<ffi::S64> token, ffi::Buffer<ffi::PRED> happens, ffi::RemainingArgs operands,
                  ffi::ResultBuffer<ffi::S64> next, std::int64_t effect) {
  const std::int64_t number = *token.typed_data();
  const bool is_made = *happens.typed_data();
  *next->typed_data() = number + (is_made ? 1 : 0);
  try {
    Record made{static_cast<std::size_t>(effect), {}};
    for (std::size_t i = 0; is_made && i < operands.size(); ++i) {
      const ffi::AnyBuffer operand = value_or_throw(operands.get<ffi::AnyBuffer>(i));
      made.bytes.append(static_cast<const char*>(operand.untyped_data()), operand.size_bytes());
    }
    if (is_made) keep_record(number, std::move(made));
    return ffi::Error::Success();
  } catch (const std::exception& error) {
    return {ffi::ErrorCode::kResourceExhausted, error.what()};
  }
}

Handler record_handler() {
  XLA_FFI_Handler* function = [](XLA_FFI_CallFrame* frame) {
    static const auto* const binding = ffi::Ffi::Bind()
                                           .Arg<ffi::Buffer<ffi::S64>>()
                                           .Arg<ffi::Buffer<ffi::PRED>>()
                                           .RemainingArgs()
                                           .Ret<ffi::Buffer<ffi::S64>>()
                                           .Attr<std::int64_t>("effect")
                                           .To(record)
                                           .release();
    return binding->Call(frame);
  };
  return {kRecordTarget, reinterpret_cast<void*>(function)};
}

}  // namespace

std::span<const Handler> handlers() {
  static const std::array all{make_handler<kConvolutionTarget, decode_convolution, convolve>(),
                              make_handler<kInputGradientTarget, decode_input_gradient, convolve>(),
                              make_handler<kFilterGradientTarget, decode_filter_gradient, compute_filter_gradient>(),
                              make_handler<kChannelSumsTarget, decode_channel_sums, sum_channels>(),
                              make_handler<kPoolChooseTarget, decode_pool_choose, choose_maxima>(),
                              make_handler<kPoolGatherTarget, decode_pool_gather, gather_chosen>(),
                              make_handler<kPoolScatterTarget, decode_pool_scatter, scatter_chosen>(),
                              make_handler<kGeneralConvolutionTarget, decode_general_convolution, convolve_generally>(),
                              make_handler<kDepthwiseTarget, decode_depthwise, slide_window>(),
                              make_handler<kPoolTarget, decode_pool, slide_window>(),
                              make_handler<kDenseTarget, decode_dense, apply_dense>(),
                              make_handler<kRandomDrawTarget, decode_random_draw, draw_random>(),
                              make_handler<kRandomSkipTarget, decode_random_skip, skip_random>(),
                              record_handler()};
  return all;
}

}  // namespace offload::kernels
