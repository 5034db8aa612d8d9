#include "core/kernels/handlers.h"

#include <algorithm>
#include <array>
#include <functional>
#include <stdexcept>
#include <utility>

#include "core/kernels/ffi.h"
#include "core/kernels/list.h"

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
  constexpr std::array kTypes = {ffi::PRED, ffi::S8,   ffi::S16, ffi::S32, ffi::S64,
                                 ffi::F16,  ffi::BF16, ffi::F32, ffi::F64};
  const auto* found = std::ranges::find(kTypes, type);
  require(found != kTypes.end(), "no kernel takes elements of this type");
  return static_cast<Element>(found - kTypes.begin());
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
  if (call.attributes.contains(kAwaitedOperands))
    call.operands.resize(call.operands.size() - decode_attribute(call, kAwaitedOperands, call.operands.size()));
  return call;
}

ffi::Error execute(const Descriptor& kernel, ffi::ThreadPool pool, ffi::RemainingArgs operands,
                   ffi::RemainingRets results, ffi::Dictionary attributes) {
  return reporting_errors(kernel.target,
                          [&] { run_timed(kernel, to_call(operands, results, attributes), workers_of(pool)); });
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
