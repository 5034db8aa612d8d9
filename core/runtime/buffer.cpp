#include "core/runtime/buffer.h"

#include <cstring>
#include <mutex>
#include <numeric>

#include "core/runtime/pjrt.h"

namespace offload::runtime {
namespace {

// Keeps a buffer's memory in place, which PJRT promises only while the count of external references is positive.
class Pin {
 public:
  Pin(const PJRT_Api& api, PJRT_Buffer* buffer) : api_(api), buffer_(buffer) {
    const std::scoped_lock lock(counts());
    OFFLOAD_PJRT_CALL(api_, PJRT_Buffer_IncreaseExternalReferenceCount, .buffer = buffer_);
  }

  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

  ~Pin() {
    const std::scoped_lock lock(counts());
    auto args = OFFLOAD_PJRT_ARGS(PJRT_Buffer_DecreaseExternalReferenceCount, .buffer = buffer_);
    pjrt::discard(api_, api_.PJRT_Buffer_DecreaseExternalReferenceCount(&args));
  }

  const void* data() const {
    return OFFLOAD_PJRT_CALL(api_, PJRT_Buffer_OpaqueDeviceMemoryDataPointer, .buffer = buffer_).device_memory_ptr;
  }

 private:
  // PJRT does not promise that two threads may change a count at once.
  static std::mutex& counts() {
    static std::mutex mutex;
    return mutex;
  }

  const PJRT_Api& api_;
  PJRT_Buffer* buffer_;
};

}  // namespace

void Buffer::download(void* destination) const {
  const size_t bytes = shape_.bytes();
  if (bytes == 0) return await();
  if (destination == nullptr) throw Error("cannot download to a null pointer");

  // The plugin would hand the same copy to another thread, and waking it takes longer than a small program runs.
  if (is_on_cpu()) return read([&](const char* data) { std::memcpy(destination, data, bytes); });

  const PJRT_Api& api = *handle_.get_deleter().api;
  // The default is the order in the chip's memory, which on a TPU depends on the shape.
  std::vector<int64_t> minor_to_major(shape_.dims.size());
  std::iota(minor_to_major.rbegin(), minor_to_major.rend(), 0);
  PJRT_Buffer_MemoryLayout row_major{.struct_size = PJRT_Buffer_MemoryLayout_STRUCT_SIZE,
                                     .tiled = {.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE,
                                               .minor_to_major = minor_to_major.data(),
                                               .minor_to_major_size = minor_to_major.size()},
                                     .type = PJRT_Buffer_MemoryLayout_Type_Tiled};
  const auto transfer = OFFLOAD_PJRT_CALL(api, PJRT_Buffer_ToHostBuffer, .src = handle_.get(),
                                          .host_layout = &row_major, .dst = destination, .dst_size = bytes);
  pjrt::await(api, transfer.event);
}

void Buffer::read(const std::function<void(const char*)>& use) const {
  if (is_on_cpu()) {
    await();
    return use(static_cast<const char*>(Pin(*handle_.get_deleter().api, handle_.get()).data()));
  }
  std::vector<char> copy(shape_.bytes());
  download(copy.data());
  use(copy.data());
}

bool Buffer::is_on_cpu() const {
  return OFFLOAD_PJRT_CALL(*handle_.get_deleter().api, PJRT_Buffer_IsOnCpu, .buffer = handle_.get()).is_on_cpu;
}

void Buffer::await() const {
  const PJRT_Api& api = *handle_.get_deleter().api;
  pjrt::await(api, OFFLOAD_PJRT_CALL(api, PJRT_Buffer_ReadyEvent, .buffer = handle_.get()).event);
}

}  // namespace offload::runtime
