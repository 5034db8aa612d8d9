#pragma once

#include <utility>

#include "core/runtime/error.h"
#include "core/runtime/handle.h"
#include "core/runtime/shape.h"

namespace offload::runtime {

// An immutable array on a device. It keeps its client alive, so it may be destroyed at any time and on any thread.
class Buffer {
 public:
  const Shape& shape() const { return shape_; }

  // Copies the `shape().bytes()` bytes of the array to `destination`, and returns when they are there.
  void download(void* destination) const;

  // Blocks until the contents are defined, and throws if whatever was to define them failed.
  void await() const;

 private:
  friend class Client;
  friend class Executable;

  Buffer(Handle<PJRT_Buffer> handle, Shape shape) : handle_(std::move(handle)), shape_(std::move(shape)) {}

  Handle<PJRT_Buffer> handle_;
  Shape shape_;
};

}  // namespace offload::runtime
