#include "core/backend/array.h"

#include <algorithm>
#include <cstring>

#include "core/backend/host_copies.h"
#include "core/hosts/group.h"

namespace offload::backend {
namespace {

// Calls `copy(offset in the array, offset in the tile, length)`, in bytes, for each contiguous piece of a tile.
void for_each_piece(const Layout& layout, int64_t tile, const auto& copy) {
  const std::vector<int64_t>& cuts = layout.sharding.cuts;
  const runtime::Shape part = layout.sharding.tile_shape(layout.shape);
  size_t stride = runtime::Shape{part.element, {}}.bytes();
  size_t length = stride;
  std::vector<size_t> starts = {0};
  for (size_t d = cuts.size(); d-- > 0; tile /= cuts[d]) {
    const auto size = static_cast<size_t>(part.dims[d]);
    for (size_t& start : starts) start += static_cast<size_t>(tile % cuts[d]) * size * stride;
    if (length == stride) {
      length *= size;  // Nothing further in is cut.
    } else {
      const size_t count = starts.size();
      for (size_t i = count; i < count * size; ++i) starts.push_back(starts[i - count] + stride);
    }
    stride *= static_cast<size_t>(layout.shape.dims[d]);
  }
  for (size_t i = 0; i < starts.size() && part.bytes() > 0; ++i) copy(starts[i], i * length, length);
}

runtime::Buffer upload_tile(const Device& device, const Layout& layout, size_t chip, const char* data) {
  const runtime::Client& client = device.platform().client();
  if (layout.sharding.is_replicated()) return client.upload(data, layout.shape, device.chips()[chip]);
  const runtime::Shape shape = layout.sharding.tile_shape(layout.shape);
  std::vector<char> tile(shape.bytes());
  for_each_piece(layout, layout.sharding.tiles.at(chip),
                 [&](size_t from, size_t to, size_t length) { std::memcpy(&tile[to], data + from, length); });
  return client.upload(tile.data(), shape, device.chips()[chip]);
}

}  // namespace

Array Array::upload(const Device& device, Layout layout, const void* data) {
  if (layout.is_packed) {
    Array scalar(device, std::move(layout), {});
    std::memcpy(&scalar.bits_, data, scalar.shape().bytes());
    return scalar;
  }
  if (!device.platform().can_run()) return {device, std::move(layout), {}};
  device.require_reach();
  device.require_room(static_cast<int64_t>(layout.sharding.tile_shape(layout.shape).bytes()));
  std::vector<runtime::Buffer> tiles;
  tiles.reserve(device.local_places().size());
  for (const size_t place : device.local_places()) {
    tiles.push_back(upload_tile(device, layout, place, static_cast<const char*>(data)));
  }
  return {device, std::move(layout), std::move(tiles)};
}

Array Array::borrow(const Device& device, Layout layout, const void* data, runtime::Loan loan) {
  const runtime::Client& client = device.platform().client();
  if (layout.is_packed || !layout.sharding.is_replicated() || !client.can_borrow(data) || device.spans_hosts())
    return upload(device, std::move(layout), data);
  std::vector<runtime::Buffer> tiles;
  for (const size_t chip : device.chips()) tiles.push_back(client.borrow(data, layout.shape, chip, loan));
  return {device, std::move(layout), std::move(tiles), loan};
}

void Array::await() const {
  for (const runtime::Buffer& tile : tiles_) tile.await();
}

void Array::download(void* destination) const {
  if (layout_.is_packed) return static_cast<void>(std::memcpy(destination, &bits_, shape().bytes()));
  device_->platform().client();  // throws if there are no elements
  if (device_->is_one_cpu()) {
    return tiles_[0].read(
        [&](const char* data) { copy_bytes(data, static_cast<char*>(destination), shape().bytes()); });
  }
  if (layout_.sharding.is_replicated()) return tiles_[0].download(destination);
  if (!device_->spans_hosts()) return download_local_tiles(static_cast<char*>(destination));
  // Each byte is zero on all hosts but one.
  std::vector<char> own(shape().bytes());
  download_local_tiles(own.data());
  const hosts::Turn turn(*hosts::Group::joined());
  turn.meet("the download of a sharded array");
  turn.make({Movement::kSum, {ir::Element::kI8, {std::ssize(own)}}, own.data(), destination});
}

void Array::download_local_tiles(char* destination) const {
  const std::vector<int64_t>& numbers = layout_.sharding.tiles;
  std::vector<char> tile(tiles_[0].shape().bytes());
  for (size_t i = 0; const size_t place : device_->local_places()) {
    const runtime::Buffer& buffer = tiles_[i++];
    if (&*std::ranges::find(numbers, numbers[place]) != &numbers[place]) continue;  // a copy of an earlier tile
    buffer.download(tile.data());
    for_each_piece(layout_, numbers[place],
                   [&](size_t to, size_t from, size_t length) { std::memcpy(destination + to, &tile[from], length); });
  }
}

void Array::read(const std::function<void(const char*)>& use) const {
  if (layout_.sharding.is_replicated() && !tiles_.empty()) return tiles_[0].read(use);
  std::vector<char> copy(shape().bytes());
  download(copy.data());
  use(copy.data());
}

}  // namespace offload::backend
