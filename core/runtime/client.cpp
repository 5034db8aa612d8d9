#include "core/runtime/client.h"

#include <fmt/format.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/runtime/pjrt.h"

namespace offload::runtime {
namespace {

// What XLA's CPU code assumes of every buffer.
constexpr uintptr_t kZeroCopyAlignment = 64;

Owner connect(const PJRT_Api& api, const Settings& settings, KeyValueStore* store) {
  const std::vector<PJRT_NamedValue> values = pjrt::named_values(settings);
  auto request = OFFLOAD_PJRT_ARGS(PJRT_Client_Create, .create_options = values.data(), .num_options = values.size());
  if (store) store->offer_to(request);
  const auto created = pjrt::call(api, api.PJRT_Client_Create, request);
  return {&api, Handle<PJRT_Client>(created.client, Owner{.api = &api})};
}

std::string platform_name(const Owner& owner) {
  const auto found = OFFLOAD_PJRT_CALL(*owner.api, PJRT_Client_PlatformName, .client = owner.client.get());
  return {found.platform_name, found.platform_name_size};
}

int64_t host_memory() {
  struct sysinfo host{};
  return sysinfo(&host) == 0 ? static_cast<int64_t>((host.totalram + host.totalswap) * host.mem_unit) : 0;
}

// All zero if the plugin keeps none.
PJRT_Device_MemoryStats_Args memory_statistics(const PJRT_Api& api, PJRT_Device* device) {
  try {
    return OFFLOAD_PJRT_CALL(api, PJRT_Device_MemoryStats, .device = device);
  } catch (const Error&) {
    return {};
  }
}

std::vector<PJRT_Device*> local_devices(const Owner& owner) {
  const auto found = OFFLOAD_PJRT_CALL(*owner.api, PJRT_Client_AddressableDevices, .client = owner.client.get());
  return {found.addressable_devices, found.addressable_devices + found.num_addressable_devices};
}

std::vector<PJRT_Device*> all_devices(const Owner& owner) {
  const auto found = OFFLOAD_PJRT_CALL(*owner.api, PJRT_Client_Devices, .client = owner.client.get());
  return {found.devices, found.devices + found.num_devices};
}

}  // namespace

Client::Client(const PJRT_Api& api, const Settings& settings, KeyValueStore* store)
    : owner_(connect(api, settings, store)), platform_(platform_name(owner_)) {
  const std::vector<PJRT_Device*> local = local_devices(owner_);
  if (local.empty()) throw Error("the PJRT plugin has no device");
  devices_ = store ? all_devices(owner_) : local;
  for (PJRT_Device* device : devices_) {
    const auto described = OFFLOAD_PJRT_CALL(api, PJRT_Device_GetDescription, .device = device);
    Chip& chip = chips_.emplace_back(pjrt::describe(api, described.device_description));
    chip.is_local = std::ranges::count(local, device) > 0;
    // Another host's chip is taken to be like this one's.
    const auto statistics = memory_statistics(api, chip.is_local ? device : local.front());
    if (statistics.bytes_limit_is_set && statistics.bytes_limit > 0) chip.memory = statistics.bytes_limit;
    if (on_host()) chip.memory = host_memory();
  }
}

std::shared_ptr<Client> Client::create(const std::shared_ptr<Plugin>& plugin, const Settings& settings,
                                       KeyValueStore* store) {
  return std::shared_ptr<Client>(new Client(plugin->api(), settings, store));
}

std::optional<int64_t> Client::free_memory(size_t chip) const {
  if (on_host() || chips_.at(chip).memory == 0) return std::nullopt;
  return chips_[chip].memory - memory_statistics(*owner_.api, devices_[chip]).bytes_in_use;
}

Buffer Client::upload(const void* data, const Shape& shape, size_t chip) const {
  return transfer(data, shape, chip, Loan::kNone);
}

// Left to itself the plugin falls back to a copy in the background, which could outlast the buffer and so the data.
Buffer Client::borrow(const void* data, const Shape& shape, size_t chip, Loan loan) const {
  return transfer(data, shape, chip, can_borrow(data) ? loan : Loan::kNone);
}

bool Client::can_borrow(const void* data) const {
  return on_host() && reinterpret_cast<uintptr_t>(data) % kZeroCopyAlignment == 0;
}

Buffer Client::transfer(const void* data, const Shape& shape, size_t chip, Loan loan) const {
  if (shape.bytes() > 0 && data == nullptr) throw Error("cannot make a buffer from a null pointer");

  const auto semantics = loan == Loan::kToWrite  ? PJRT_HostBufferSemantics_kMutableZeroCopy
                         : loan == Loan::kToRead ? PJRT_HostBufferSemantics_kImmutableZeroCopy
                                                 : PJRT_HostBufferSemantics_kImmutableOnlyDuringCall;
  const auto made =
      OFFLOAD_PJRT_CALL(*owner_.api, PJRT_Client_BufferFromHostBuffer, .client = owner_.client.get(), .data = data,
                        .type = pjrt::to_buffer_type(shape.element), .dims = shape.dims.data(),
                        .num_dims = shape.dims.size(), .host_buffer_semantics = semantics, .device = devices_.at(chip));

  // This event tells nothing new: a copy is already done with the data, and a borrower is done when it is destroyed.
  owner_(made.done_with_host_buffer);
  return {Handle<PJRT_Buffer>(made.buffer, owner_), shape};
}

Executable Client::compile(std::string_view stablehlo, std::vector<Shape> parameters,
                           const CompileOptions& options) const {
  const PJRT_Program program = pjrt::program_of(stablehlo);
  const std::string proto = serialize(options);
  const auto compiled =
      OFFLOAD_PJRT_CALL(*owner_.api, PJRT_Client_Compile, .client = owner_.client.get(), .program = &program,
                        .compile_options = proto.data(), .compile_options_size = proto.size());
  return adopt(compiled.executable, std::move(parameters));
}

Executable Client::load(std::string_view serialized, std::vector<Shape> parameters) const {
  const auto loaded =
      OFFLOAD_PJRT_CALL(*owner_.api, PJRT_Executable_DeserializeAndLoad, .client = owner_.client.get(),
                        .serialized_executable = serialized.data(), .serialized_executable_size = serialized.size());
  return adopt(loaded.loaded_executable, std::move(parameters));
}

Executable Client::adopt(PJRT_LoadedExecutable* loaded, std::vector<Shape> parameters) const {
  Executable executable({loaded, owner_}, std::move(parameters));
  if (chips_[0].memory == 0) return executable;

  // A GPU's compiler does not refuse it. And where the host's kernel overcommits freely, an impossible allocation
  // succeeds and the process is killed when it is used.
  const MemoryUse use = executable.compilation().memory();
  const double needed = (static_cast<double>(use.temporaries) + static_cast<double>(use.results - use.reused)) *
                        static_cast<double>(on_host() ? executable.chip_count() : 1);
  const auto installed = static_cast<double>(chips_[0].memory);
  if (needed > installed) {
    throw OutOfMemory(fmt::format("the program needs {:.1f} GiB of memory, and {} has {:.1f} GiB", needed / kGiB,
                                  on_host() ? "this machine" : "the device", installed / kGiB));
  }
  return executable;
}

}  // namespace offload::runtime
