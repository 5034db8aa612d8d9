// Devices as the package names them, and the arrays that stay on one between calls.
//
// An OnDevice holds an ordinary Julia value, in which each array on the device is a *stand-in*: an Array of the right
// size whose own elements are never touched. The real one is found by their address, and freed with them.
#pragma once

#include <memory>
#include <shared_mutex>
#include <span>
#include <vector>

#include "core/backend/array.h"
#include "core/backend/lower.h"
#include "core/julia/api.h"
#include "core/runtime/types/error.h"

namespace offload::julia {

// `name` is from `core_name` in src/devices.jl, or is `nothing` for the default. One with no position is this
// host's first chip.
const backend::Device& device_named(Object name);
Object name_of(Roots& roots, const backend::Device& device);
void set_default_device(const backend::Device& device);

// Of the package's Options.
backend::Options options_of(Object options);

using SharedArray = std::shared_ptr<const backend::Array>;

// Makes a new Memory, which is not empty, a stand-in.
void attach_array(Object memory, backend::Array array);
void replace_array(const void* elements, backend::Array array);
void forget_array(const void* elements);
// Copies an array's elements, from the device if it is a stand-in.
void fetch_array(const Elements& elements, void* destination);
// Fetches a stand-in's elements into its own memory, which makes it an ordinary array.
void settle_array(void* elements);
// The same for each one. The collector must not run meanwhile.
void settle_all_arrays();
bool has_stand_ins();
// Null unless the elements are those of a stand-in.
SharedArray find_array(const void* elements);

// A call that writes any element of a stand-in uses up its array and gives it a new one, so it needs the stand-in to
// itself in between. These locks are taken and held only within a CollectorFree.
class ArrayLocks {
 public:
  struct Use {
    const void* elements = nullptr;  // ignored unless they are those of a stand-in
    bool is_exclusive = false;
  };

  explicit ArrayLocks(std::span<const Use> uses);
  ArrayLocks(const ArrayLocks&) = delete;
  ArrayLocks& operator=(const ArrayLocks&) = delete;
  ~ArrayLocks();

 private:
  std::vector<std::pair<std::shared_ptr<std::shared_mutex>, bool>> held_;  // with whether it is exclusive
};

// Calls `allocate` with the collector free to run. If the device is out of memory, it collects the stand-ins that are
// garbage, whose arrays may be all that is in the way, and calls it once more.
auto collecting_if_full(const auto& allocate) {
  try {
    return allocate();
  } catch (const runtime::OutOfMemory&) {
    jl_gc_collect(JL_GC_FULL);
  }
  return allocate();
}

// The same, for a function that uses nothing of Julia's.
auto with_room(const auto& allocate) {
  return collecting_if_full([&] {
    const CollectorFree scope;
    return allocate();
  });
}

// Copies that are counted in the statistics.
backend::Array to_device(const backend::Device& device, const backend::Layout& layout, const void* data,
                         runtime::Loan loan);
void to_host(const backend::Array& array, void* destination);
// The same without a copy, for a CPU: the caller gets the memory to `free`, and the array is left empty. Null if it
// cannot.
void* take_to_host(backend::Array& array);

enum class Counter : uint8_t { kCompilations, kExecutions, kBytesToDevice, kBytesToHost };
void count(Counter counter, size_t amount = 1);
int64_t total(Counter counter);

}  // namespace offload::julia
