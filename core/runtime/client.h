#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/buffer.h"
#include "core/runtime/executable.h"
#include "core/runtime/handle.h"
#include "core/runtime/key_value_store.h"
#include "core/runtime/plugin.h"
#include "core/runtime/types/chip.h"
#include "core/runtime/types/compile_options.h"
#include "core/runtime/types/shape.h"

namespace offload::runtime {

// The chips of a plugin: where buffers live and programs run. Thread-safe.
class Client {
 public:
  // The settings are the plugin's own, such as "cpu_device_count". With a store, every host has to create a client, and
  // each has the chips of all, in the same order.
  static std::shared_ptr<Client> create(const std::shared_ptr<Plugin>& plugin, const Settings& settings = {},
                                        KeyValueStore* store = nullptr);

  // As the plugin names it: "cpu", "cuda" or "tpu".
  const std::string& platform() const { return platform_; }
  const std::vector<Chip>& chips() const { return chips_; }
  // In bytes, for a chip with memory of its own whose plugin keeps count.
  std::optional<int64_t> free_memory(size_t chip) const;

  // Copies `data` to a local one of `chips()`, and is done with it on return.
  Buffer upload(const void* data, const Shape& shape, size_t chip = 0) const;

  // Uses `data` in place if the chip can, and copies it otherwise. It must stay alive and unchanged until the buffer
  // is destroyed.
  Buffer borrow(const void* data, const Shape& shape, size_t chip = 0, Loan loan = Loan::kToRead) const;
  bool can_borrow(const void* data) const;

  // Compiles StableHLO text. PJRT cannot tell a program's parameters, so the caller states them, as they are on each
  // chip. A program that could never fit in memory is refused here.
  Executable compile(std::string_view stablehlo, std::vector<Shape> parameters,
                     const CompileOptions& options = {}) const;
  // The same from Compilation::serialize, whose bytes the plugin trusts.
  Executable load(std::string_view serialized, std::vector<Shape> parameters) const;

 private:
  Client(const PJRT_Api& api, const Settings& settings, KeyValueStore* store);

  bool on_host() const { return platform_ == "cpu"; }
  Buffer transfer(const void* data, const Shape& shape, size_t chip, Loan loan) const;
  Executable adopt(PJRT_LoadedExecutable* loaded, std::vector<Shape> parameters) const;

  Owner owner_;
  std::string platform_;
  std::vector<PJRT_Device*> devices_;
  std::vector<Chip> chips_;
};

}  // namespace offload::runtime
