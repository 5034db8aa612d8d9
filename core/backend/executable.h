#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/backend/array.h"
#include "core/backend/lower.h"
#include "core/jit/code.h"
#include "core/runtime/executable.h"

namespace offload::backend {

// A module, compiled for a device. Thread-safe.
class Executable {
 public:
  // Takes it from the disk cache if it is there, and otherwise leaves it there.
  Executable(const Device& device, const Module& module);

  const Device& device() const { return device_; }
  const std::vector<Layout>& parameters() const { return parameters_; }
  const std::vector<Layout>& results() const { return results_; }
  const runtime::Compilation& compilation() const { return loaded_ ? loaded_->compilation() : unloaded_.value(); }
  bool is_from_cache() const { return is_from_cache_; }

  // Starts the program. It waits for the end only if an argument is borrowed: the results wait when they are read.
  // Arguments whose memory the module reuses are used up if `may_reuse` and they are not borrowed.
  std::vector<Array> run(std::span<const Array* const> arguments, bool may_reuse = false) const;

 private:
  bool compile_lavishly(const Module& module, runtime::CompileOptions options);
  void compile(const Module& module, const runtime::CompileOptions& options);
  void load(const Module& module, const runtime::CompileOptions& options);

  const Device& device_;
  std::vector<Layout> parameters_;
  std::vector<Layout> results_;
  std::vector<int64_t> reused_;
  jit::Code code_;
  std::optional<runtime::Executable> loaded_;
  std::optional<runtime::Compilation> unloaded_;  // for a device that is only compiled for
  bool is_from_cache_ = false;
  int64_t allocated_ = 0;  // in bytes, by each run on each chip
};

}  // namespace offload::backend
