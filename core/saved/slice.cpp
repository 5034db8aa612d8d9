#include "core/saved/slice.h"

namespace offload::saved {

formats::Tensor gather(const Bytes& bytes, const Slice& slice) {
  const size_t size = info(slice.dtype).size;
  const size_t count = slice.count();
  formats::Tensor tensor{slice.dtype, slice.dims, formats::Order::kColumnMajor, {}};
  if (count == 0) return tensor;
  const size_t reach = formats::byte_count(slice.dims, slice.stride) - slice.stride + size;
  tensor.bytes = bytes.slice(slice.offset, slice.is_packed ? (count + 7) / 8 : reach);
  if (!slice.is_packed && slice.stride == size) return tensor;

  const char* from = tensor.bytes.data();
  formats::Block block(count * size);
  for (size_t i = 0; i < count; ++i) {
    if (slice.is_packed) {
      block.data()[i] = static_cast<char>(from[i / 8] >> i % 8 & 1);
    } else {
      std::memcpy(block.data() + i * size, from + i * slice.stride, size);
    }
  }
  tensor.bytes = std::move(block).finish();
  return tensor;
}

void scatter(const Bytes& elements, const Slice& slice, char* destination) {
  const size_t size = info(slice.dtype).size;
  char* to = destination + slice.offset;
  for (size_t i = 0; i < elements.size() / size; ++i) {
    if (slice.is_packed) {
      to[i / 8] = static_cast<char>(to[i / 8] | elements.view[i] << i % 8);
    } else {
      std::memcpy(to + i * slice.stride, elements.data() + i * size, size);
    }
  }
}

}  // namespace offload::saved
