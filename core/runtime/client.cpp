#include "core/runtime/client.h"

#include <cstdint>
#include <utility>

#include "core/runtime/pjrt.h"

namespace offload::runtime {
namespace {

// What XLA's CPU code assumes of every buffer.
constexpr uintptr_t kZeroCopyAlignment = 64;

Owner connect(const PJRT_Api& api) {
  // The CPU plugin would otherwise present the one processor as four devices.
  constexpr std::string_view kDeviceCount = "cpu_device_count";
  const PJRT_NamedValue one_device{.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                                   .name = kDeviceCount.data(),
                                   .name_size = kDeviceCount.size(),
                                   .type = PJRT_NamedValue_kInt64,
                                   .int64_value = 1,
                                   .value_size = 1};
  const auto created = OFFLOAD_PJRT_CALL(api, PJRT_Client_Create, .create_options = &one_device, .num_options = 1);
  return {&api, Handle<PJRT_Client>(created.client, Owner{.api = &api})};
}

PJRT_Device* first_device(const Owner& owner) {
  const auto found = OFFLOAD_PJRT_CALL(*owner.api, PJRT_Client_AddressableDevices, .client = owner.client.get());
  if (found.num_addressable_devices == 0) throw Error("the PJRT plugin has no device");
  return found.addressable_devices[0];
}

std::string platform_name(const Owner& owner) {
  const auto found = OFFLOAD_PJRT_CALL(*owner.api, PJRT_Client_PlatformName, .client = owner.client.get());
  return {found.platform_name, found.platform_name_size};
}

}  // namespace

Client::Client(const PJRT_Api& api)
    : owner_(connect(api)), device_(first_device(owner_)), platform_(platform_name(owner_)) {}

std::shared_ptr<Client> Client::create(const std::shared_ptr<Plugin>& plugin) {
  return std::shared_ptr<Client>(new Client(plugin->api()));
}

Buffer Client::upload(const void* data, const Shape& shape) const { return transfer(data, shape, /*in_place=*/false); }

Buffer Client::borrow(const void* data, const Shape& shape) const {
  // Left to itself the plugin falls back to a copy in the background, which could outlast the buffer and so the data.
  const bool in_place = on_host() && reinterpret_cast<uintptr_t>(data) % kZeroCopyAlignment == 0;
  return transfer(data, shape, in_place);
}

Buffer Client::transfer(const void* data, const Shape& shape, bool in_place) const {
  if (shape.bytes() > 0 && data == nullptr) throw Error("cannot make a buffer from a null pointer");

  const auto semantics =
      in_place ? PJRT_HostBufferSemantics_kImmutableZeroCopy : PJRT_HostBufferSemantics_kImmutableOnlyDuringCall;
  const auto made =
      OFFLOAD_PJRT_CALL(*owner_.api, PJRT_Client_BufferFromHostBuffer, .client = owner_.client.get(), .data = data,
                        .type = pjrt::to_buffer_type(shape.element), .dims = shape.dims.data(),
                        .num_dims = shape.dims.size(), .host_buffer_semantics = semantics, .device = device_);

  // This event tells nothing new: a copy is already done with the data, and a borrower is done when it is destroyed.
  owner_(made.done_with_host_buffer);
  return {Handle<PJRT_Buffer>(made.buffer, owner_), shape};
}

Executable Client::compile(std::string_view stablehlo, std::vector<Shape> parameters,
                           const CompileOptions& options) const {
  constexpr std::string_view kFormat = "mlir";
  const PJRT_Program program{.struct_size = PJRT_Program_STRUCT_SIZE,
                             .code = const_cast<char*>(stablehlo.data()),  // Only other entry points write through it.
                             .code_size = stablehlo.size(),
                             .format = kFormat.data(),
                             .format_size = kFormat.size()};
  const std::string proto = serialize(options);
  const auto compiled =
      OFFLOAD_PJRT_CALL(*owner_.api, PJRT_Client_Compile, .client = owner_.client.get(), .program = &program,
                        .compile_options = proto.data(), .compile_options_size = proto.size());
  return {Handle<PJRT_LoadedExecutable>(compiled.executable, owner_), std::move(parameters), on_host()};
}

}  // namespace offload::runtime
