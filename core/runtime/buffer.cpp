#include "core/runtime/buffer.h"

#include "core/runtime/pjrt.h"

namespace offload::runtime {

void Buffer::download(void* destination) const {
  const size_t bytes = shape_.bytes();
  if (bytes == 0) return await();
  // PJRT would take a null destination as a question about the size, and copy nothing.
  if (destination == nullptr) throw Error("cannot download to a null pointer");

  const PJRT_Api& api = *handle_.get_deleter().api;
  const auto transfer =
      OFFLOAD_PJRT_CALL(api, PJRT_Buffer_ToHostBuffer, .src = handle_.get(), .dst = destination, .dst_size = bytes);
  pjrt::await(api, transfer.event);
}

void Buffer::await() const {
  const PJRT_Api& api = *handle_.get_deleter().api;
  pjrt::await(api, OFFLOAD_PJRT_CALL(api, PJRT_Buffer_ReadyEvent, .buffer = handle_.get()).event);
}

}  // namespace offload::runtime
