#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "core/backend/device.h"
#include "core/runtime/buffer.h"
#include "core/runtime/types/sharding.h"

namespace offload::backend {

// What an array is to XLA, and how it is spread over its device's chips.
struct Layout {
  runtime::Shape shape;
  runtime::Sharding sharding = {};
  bool is_packed = false;  // a scalar that stays on the host, and has no tiles; see packing.h

  bool operator==(const Layout&) const = default;
};

// An immutable array on a device. On one that is only compiled for, it has a layout and no elements.
class Array {
 public:
  // Copies the whole array from `data`, and is done with it on return.
  static Array upload(const Device& device, Layout layout, const void* data);
  // The same, but uses `data` in place where it can. It must then outlive the array.
  static Array borrow(const Device& device, Layout layout, const void* data,
                      runtime::Loan loan = runtime::Loan::kToRead);

  Array(const Device& device, Layout layout, std::vector<runtime::Buffer> tiles,
        runtime::Loan loan = runtime::Loan::kNone)
      : device_(&device), layout_(std::move(layout)), tiles_(std::move(tiles)), loan_(loan) {}

  const Device& device() const { return *device_; }
  const Layout& layout() const { return layout_; }
  const runtime::Shape& shape() const { return layout_.shape; }
  bool is_borrowed() const { return loan_ != runtime::Loan::kNone; }
  bool is_writable() const { return loan_ != runtime::Loan::kToRead; }
  // By position among the device's local chips.
  const runtime::Buffer& tile(size_t chip) const { return tiles_.at(chip); }

  void await() const;
  // Waits for the elements, and copies all `shape().bytes()` of them. If it is cut over several hosts, that is a
  // collective.
  void download(void* destination) const;
  // The same, but calls `use` with them, in place if they are in the host's memory.
  void read(const std::function<void(const char*)>& use) const;

 private:
  void download_local_tiles(char* destination) const;

  const Device* device_;
  Layout layout_;
  std::vector<runtime::Buffer> tiles_;
  runtime::Loan loan_;
  int64_t bits_ = 0;  // if it is packed
};

}  // namespace offload::backend
