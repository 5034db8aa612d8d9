#include "core/julia/device.h"

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>

#include "core/kernels/registry.h"

namespace offload::julia {
namespace {

struct Device {
  std::mutex starting;
  std::vector<std::filesystem::path> candidates;
  std::shared_ptr<runtime::Client> client;

  // Finalizers take this lock, so nothing that holds it may call Julia.
  std::mutex table;
  std::unordered_map<const void*, SharedBuffer> buffers;

  std::array<std::atomic<int64_t>, 4> counters{};
};

// Never destroyed: Julia runs finalizers, and XLA's threads live, until the process is gone.
Device& device() {
  static auto* const instance = new Device;
  return *instance;
}

// The old buffer is returned so that it is freed outside the lock.
SharedBuffer exchange_buffer(const void* elements, SharedBuffer buffer) {
  const std::scoped_lock lock(device().table);
  auto old = device().buffers.extract(elements);
  if (buffer) device().buffers.emplace(elements, std::move(buffer));
  return old ? std::move(old.mapped()) : nullptr;
}

void finalize_stand_in(jl_genericmemory_t* memory) { exchange_buffer(memory->ptr, nullptr); }

}  // namespace

void set_plugin_candidates(std::vector<std::filesystem::path> candidates) {
  const std::scoped_lock lock(device().starting);
  device().candidates = std::move(candidates);
}

const runtime::Client& client() {
  const std::scoped_lock lock(device().starting);
  if (!device().client) {
    const auto plugin = runtime::Plugin::load(device().candidates);
    for (const auto& [name, function] : kernels::handlers()) plugin->register_handler(name, function);
    device().client = runtime::Client::create(plugin);
  }
  return *device().client;
}

runtime::Shape shape_of(const ir::Type& type) {
  using enum runtime::ElementType;
  constexpr std::array kElements = {kPred, kS8, kS16, kS32, kS64, kF16, kBF16, kF32, kF64};
  return {kElements.at(static_cast<size_t>(type.element)), {type.shape.rbegin(), type.shape.rend()}};
}

void attach_buffer(Object memory, runtime::Buffer buffer) {
  jl_gc_add_ptr_finalizer(jl_current_task->ptls, raw(memory), reinterpret_cast<void*>(&finalize_stand_in));
  replace_buffer(elements_of(memory).data, std::move(buffer));
}

void replace_buffer(const void* elements, runtime::Buffer buffer) {
  exchange_buffer(elements, std::make_shared<const runtime::Buffer>(std::move(buffer)));
}

SharedBuffer find_buffer(const void* elements) {
  const std::scoped_lock lock(device().table);
  const auto found = device().buffers.find(elements);
  return found == device().buffers.end() ? nullptr : found->second;
}

runtime::Buffer to_device(const void* data, const runtime::Shape& shape, bool may_borrow) {
  count(Counter::kBytesToDevice, shape.bytes());
  return may_borrow ? client().borrow(data, shape) : client().upload(data, shape);
}

void to_host(const runtime::Buffer& buffer, void* destination) {
  count(Counter::kBytesToHost, buffer.shape().bytes());
  buffer.download(destination);
}

void count(Counter counter, size_t amount) {
  device().counters.at(static_cast<size_t>(counter)) += static_cast<int64_t>(amount);
}

int64_t total(Counter counter) { return device().counters.at(static_cast<size_t>(counter)); }

}  // namespace offload::julia
