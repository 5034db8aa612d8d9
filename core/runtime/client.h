#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/buffer.h"
#include "core/runtime/compile_options.h"
#include "core/runtime/executable.h"
#include "core/runtime/handle.h"
#include "core/runtime/plugin.h"
#include "core/runtime/shape.h"

namespace offload::runtime {

// One device of a plugin: where buffers live and programs run. Thread-safe.
class Client {
 public:
  static std::shared_ptr<Client> create(const std::shared_ptr<Plugin>& plugin);

  // As the plugin names it: "cpu", "cuda" or "tpu".
  std::string platform() const { return platform_; }

  // Copies `data`, and is done with it on return.
  Buffer upload(const void* data, const Shape& shape) const;

  // Uses `data` in place if the device can, and copies it otherwise. It must stay alive and unchanged until the buffer
  // is destroyed.
  Buffer borrow(const void* data, const Shape& shape) const;

  // Compiles StableHLO text. PJRT cannot tell a program's parameters, so the caller states them. A program
  // that could never fit in the host's memory is refused here.
  Executable compile(std::string_view stablehlo, std::vector<Shape> parameters,
                     const CompileOptions& options = {}) const;

 private:
  explicit Client(const PJRT_Api& api);

  bool on_host() const { return platform_ == "cpu"; }
  Buffer transfer(const void* data, const Shape& shape, bool in_place) const;

  Owner owner_;
  PJRT_Device* device_;
  std::string platform_;
};

}  // namespace offload::runtime
