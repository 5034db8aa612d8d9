#include "core/formats/bytes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "core/formats/error.h"

namespace offload::formats {

void check_within(size_t offset, size_t count, size_t size) {
  if (offset <= size && count <= size - offset) return;
  throw Error(
      fmt::format("it is truncated: {} bytes should follow byte {}, but there are {} in all", count, offset, size));
}

Bytes Bytes::slice(size_t offset, size_t count) const {
  check_within(offset, count, size());
  return {view.substr(offset, count), owner};
}

// `calloc` has no alignment to offer, but unlike `aligned_alloc` it gets large blocks zeroed for nothing.
Block::Block(size_t size) : size_(size) {
  if (size > static_cast<size_t>(std::numeric_limits<std::ptrdiff_t>::max()) - kAlignment) throw std::bad_alloc();
  size_t room = size + kAlignment;
  const std::shared_ptr<void> whole(std::calloc(room, 1), std::free);
  void* start = whole.get();
  if (!start) throw std::bad_alloc();
  memory_ = {whole, static_cast<char*>(std::align(kAlignment, size, start, room))};
}

Bytes copy_of(std::string_view bytes) {
  Block block(bytes.size());
  bytes.copy(block.data(), bytes.size());  // std::ranges::copy would go byte by byte
  return std::move(block).finish();
}

}  // namespace offload::formats
