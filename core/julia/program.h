// A Julia call, compiled.
#pragma once

#include <optional>

#include "core/backend/executable.h"
#include "core/driver/driver.h"
#include "core/eval/values/budget.h"
#include "core/eval/values/request.h"
#include "core/julia/host.h"
#include "core/julia/progress.h"

namespace offload::julia {

class Program {
 public:
  // Translates a call to StableHLO. Throws an eval::Refusal for what cannot be. Without a device, it is for the one
  // that the call's arrays are on, or else the default.
  Program(Roots& roots, Host& host, std::span<const Object> call, const backend::Device* device,
          backend::Options options, eval::Budget& budget, eval::Request request);

  // Has XLA and LLVM compile it. Neither can be stopped, so if the wait is interrupted they finish unheeded.
  void load();

  const driver::Computation& structured() const { return structured_; }
  const driver::Translation& translation() const { return translation_; }
  const signature::Signature& signature() const { return translation_.arrays.signature; }
  const backend::Device& device() const { return *device_; }
  const backend::Executable& executable() const { return executable_.value(); }
  // The Julia objects that it refers to, which its owner must keep alive.
  Objects references() const;

 private:
  const Clock::time_point start_ = Clock::now();
  const backend::Device* device_;
  driver::Computation structured_;
  driver::Translation translation_;
  std::optional<backend::Executable> executable_;
};

}  // namespace offload::julia
