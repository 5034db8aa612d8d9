#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/backend/array.h"
#include "core/backend/lower.h"
#include "core/jit/code.h"
#include "core/runtime/executable.h"

namespace offload::backend {

struct RunOptions {
  // Whether the arguments whose memory the module reuses are used up, if they may be written.
  bool may_reuse = false;
  // Whether the run fails once the flag of `jit::watch` is set. No array on the device is then used up.
  bool is_interruptible = false;
};

// A module, compiled for a device. Thread-safe.
class Executable {
 public:
  // Takes it from the disk cache if it is there, and otherwise leaves it there.
  Executable(const Device& device, const Module& module);

  const Device& device() const { return device_; }
  const std::vector<Layout>& parameters() const { return parameters_; }
  const std::vector<Layout>& results() const { return results_; }
  const runtime::Compilation& compilation() const { return loaded_ ? loaded_->compilation() : unloaded_.value(); }
  // Whether a result takes over a parameter's memory, and whether it then writes only the elements that it changes.
  bool reuses(size_t parameter) const { return is_among(parameter, reused_); }
  bool is_in_place(size_t parameter) const { return is_among(parameter, in_place_); }
  bool is_from_cache() const { return is_from_cache_; }

  // Whether it has generated code in a loop that may take longer than a user would wait.
  bool may_run_long() const { return may_run_long_; }

  // Starts the program. It waits for the end only if an argument is borrowed, or the run is interruptible. Otherwise
  // the results wait when they are read.
  std::vector<Array> run(std::span<const Array* const> arguments, RunOptions options = {}) const;

 private:
  bool is_among(size_t parameter, const std::vector<int64_t>& packed) const;
  std::vector<Array> run_packed(std::span<const Array* const> arguments, RunOptions options) const;
  bool compile_lavishly(const Module& module, runtime::CompileOptions options);
  void compile(const Module& module, const runtime::CompileOptions& options);
  void load(const Module& module, const runtime::CompileOptions& options);

  const Device& device_;
  Packing packed_parameters_;
  Packing packed_results_;
  std::vector<Layout> parameters_;
  std::vector<Layout> results_;
  // These are of the packed lists.
  std::vector<Layout> buffers_;  // of the results
  std::vector<int64_t> reused_;
  std::vector<int64_t> in_place_;
  bool may_run_long_ = false;
  jit::Code code_;
  std::optional<runtime::Executable> loaded_;
  std::optional<runtime::Compilation> unloaded_;  // for a device that is only compiled for
  bool is_from_cache_ = false;
  int64_t fingerprint_ = 0;  // which hosts compare, if it spans several
  int64_t allocated_ = 0;    // in bytes, by each run on each chip
};

}  // namespace offload::backend
