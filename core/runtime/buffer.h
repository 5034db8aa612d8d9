#pragma once

#include <functional>
#include <utility>

#include "core/runtime/handle.h"
#include "core/runtime/types/error.h"
#include "core/runtime/types/shape.h"

namespace offload::runtime {

// Whose memory a buffer has: its own, or the host's, which a program that is given the buffer may or may not overwrite.
enum class Loan : uint8_t { kNone, kToRead, kToWrite };

// An immutable array on a device. It keeps its client alive, so it may be destroyed at any time and on any thread.
class Buffer {
 public:
  const Shape& shape() const { return shape_; }

  // Copies the `shape().bytes()` bytes of the array to `destination`, and returns when they are there.
  void download(void* destination) const;

  // Waits for those bytes and calls `use` with them, which on the CPU takes no copy.
  void read(const std::function<void(const char*)>& use) const;

  // Blocks until the contents are defined, and throws if whatever was to define them failed.
  void await() const;

 private:
  friend class Client;
  friend class Executable;

  Buffer(Handle<PJRT_Buffer> handle, Shape shape) : handle_(std::move(handle)), shape_(std::move(shape)) {}

  bool is_on_cpu() const;

  Handle<PJRT_Buffer> handle_;
  Shape shape_;
};

}  // namespace offload::runtime
