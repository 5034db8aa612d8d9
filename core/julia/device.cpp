#include "core/julia/device.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "core/julia/shutdown.h"
#include "core/runtime/large_blocks.h"

namespace offload::julia {
namespace {

struct Entry {
  SharedArray array;
  std::shared_ptr<std::shared_mutex> users = std::make_shared<std::shared_mutex>();
};

struct State {
  std::atomic<const backend::Device*> default_device = nullptr;

  // Finalizers take this lock, so nothing that holds it may call Julia.
  std::mutex table;
  std::unordered_map<const void*, Entry> arrays;

  std::array<std::atomic<int64_t>, 4> counters{};
};

// Never destroyed: Julia runs finalizers until the process is gone.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

// The old array is returned so that it is freed outside the lock.
SharedArray exchange_array(const void* elements, SharedArray array) {
  const std::scoped_lock lock(state().table);
  if (array) return std::exchange(state().arrays[elements].array, std::move(array));
  auto old = state().arrays.extract(elements);
  return old ? std::move(old.mapped().array) : nullptr;
}

void finalize_stand_in(jl_genericmemory_t* memory) {
  if (!is_exiting()) forget_array(memory->ptr);
}

// The allocator may have given a stand-in pages that were in use before, and would then need others for real data.
void release_pages(const Elements& elements) {
  constexpr size_t kWorthACall = size_t{1} << 20;
  const auto page = static_cast<size_t>(getpagesize());
  void* first = elements.data;
  size_t bytes = elements.bytes;
  if (bytes >= kWorthACall && std::align(page, page, first, bytes)) madvise(first, bytes / page * page, MADV_DONTNEED);
}

// Where the chips' positions start in a device's name, after the plugin, the topology and the count of CPU chips.
constexpr size_t kFirstChip = 3;

}  // namespace

const backend::Device& device_named(Object name) {
  if (raw(name) == jl_nothing) {
    const CollectorFree scope;
    const backend::Device* none = nullptr;
    if (!state().default_device) state().default_device.compare_exchange_strong(none, &backend::Device::best());
    return *state().default_device;
  }
  const backend::PlatformName platform{text_of(handle(jl_svecref(name, 0))), text_of(handle(jl_svecref(name, 1))),
                                       jl_unbox_int64(jl_svecref(name, 2))};
  std::vector<size_t> chips;
  for (size_t i = kFirstChip; i < jl_svec_len(name); ++i) {
    chips.push_back(static_cast<size_t>(jl_unbox_int64(jl_svecref(name, i))));
  }
  const CollectorFree scope;
  const backend::Platform& opened = backend::Platform::open(platform);
  if (chips.empty()) chips.push_back(opened.first_local_chip());
  return backend::Device::of(opened, chips);
}

Object name_of(Roots& roots, const backend::Device& device) {
  const auto& [plugin, topology, cpu_chips] = device.platform().name();
  Objects parts = {roots.string(plugin), roots.string(topology), roots.integer(cpu_chips)};
  for (const size_t chip : device.chips()) parts.push_back(roots.integer(static_cast<int64_t>(chip)));
  return roots.list(parts);
}

void set_default_device(const backend::Device& device) { state().default_device = &device; }

backend::Options options_of(Object options) {
  using enum xla::Precision;
  const std::string precision = text_of(named_field(options, "precision"));
  return {.kernels = raw(named_field(options, "kernels")) == jl_true,
          .precision = precision == "tf32"       ? kTensorFloat32
                       : precision == "bfloat16" ? kBFloat16
                                                 : kFull,
          .accepts_emulation = precision == "emulated"};
}

void attach_array(Object memory, backend::Array array) {
  jl_gc_add_ptr_finalizer(jl_current_task->ptls, raw(memory), reinterpret_cast<void*>(&finalize_stand_in));
  release_pages(elements_of(memory));
  replace_array(elements_of(memory).data, std::move(array));
}

void replace_array(const void* elements, backend::Array array) {
  exchange_array(elements, std::make_shared<const backend::Array>(std::move(array)));
}

void forget_array(const void* elements) { exchange_array(elements, nullptr); }

void fetch_array(const Elements& elements, void* destination) {
  const CollectorFree scope;
  const ArrayLocks locks({{{elements.data, false}}});
  if (const SharedArray array = find_array(elements.data)) return to_host(*array, destination);
  std::memmove(destination, elements.data, elements.bytes);
}

void settle_array(void* elements) {
  const CollectorFree scope;
  const ArrayLocks locks({{{elements, true}}});
  if (const SharedArray array = find_array(elements)) {
    to_host(*array, elements);
    forget_array(elements);
  }
}

void settle_all_arrays() {
  std::unique_lock lock(state().table);
  const auto arrays = std::exchange(state().arrays, {});
  lock.unlock();
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order will do
  for (const auto& [elements, entry] : arrays) {
    if (entry.array->device().platform().can_run()) entry.array->download(const_cast<void*>(elements));
  }
}

bool has_stand_ins() {
  const std::scoped_lock lock(state().table);
  return !state().arrays.empty();
}

SharedArray find_array(const void* elements) {
  const std::scoped_lock lock(state().table);
  const auto found = state().arrays.find(elements);
  return found == state().arrays.end() ? nullptr : found->second.array;
}

ArrayLocks::ArrayLocks(std::span<const Use> uses) {
  {
    const std::scoped_lock lock(state().table);
    for (const auto& [elements, is_exclusive] : uses) {
      const auto found = state().arrays.find(elements);
      if (found != state().arrays.end()) held_.emplace_back(found->second.users, is_exclusive);
    }
  }
  // One order for all threads rules out a deadlock, and puts an exclusive use before a shared one of the same array.
  std::ranges::sort(held_, std::greater());
  const auto repeated = std::ranges::unique(held_, {}, [](const auto& use) { return use.first.get(); });
  held_.erase(repeated.begin(), repeated.end());
  for (const auto& [mutex, is_exclusive] : held_) is_exclusive ? mutex->lock() : mutex->lock_shared();
}

ArrayLocks::~ArrayLocks() {
  for (const auto& [mutex, is_exclusive] : held_) is_exclusive ? mutex->unlock() : mutex->unlock_shared();
}

backend::Array to_device(const backend::Device& device, const backend::Layout& layout, const void* data,
                         runtime::Loan loan) {
  count(Counter::kBytesToDevice, layout.shape.bytes());
  return loan != runtime::Loan::kNone ? backend::Array::borrow(device, layout, data, loan)
                                      : backend::Array::upload(device, layout, data);
}

void* take_to_host(backend::Array& array) {
  const CollectorFree scope;
  const char* taken = nullptr;
  array.read([&](const char* elements) { taken = runtime::adopt_block(elements) ? elements : nullptr; });
  if (!taken) return nullptr;
  count(Counter::kBytesToHost, array.shape().bytes());
  array = {array.device(), array.layout(), {}};
  runtime::await_release(taken);
  return const_cast<char*>(taken);
}

void to_host(const backend::Array& array, void* destination) {
  count(Counter::kBytesToHost, array.shape().bytes());
  const CollectorFree scope;  // The program that makes it may still be running.
  array.download(destination);
}

void count(Counter counter, size_t amount) {
  state().counters.at(static_cast<size_t>(counter)) += static_cast<int64_t>(amount);
}

int64_t total(Counter counter) { return state().counters.at(static_cast<size_t>(counter)); }

}  // namespace offload::julia
