// The whole way from a Julia call to an executable, and from a later call to its result.
#pragma once

#include <optional>
#include <string>

#include "core/eval/interface.h"
#include "core/julia/bind.h"
#include "core/julia/host.h"
#include "core/passes/pipeline.h"
#include "core/runtime/compile_options.h"
#include "core/runtime/executable.h"

namespace offload::julia {

class Program {
 public:
  // Translates a call to StableHLO. Throws an eval::Refusal for what cannot be.
  Program(Host& host, std::span<const Object> call, const passes::Options& options);

  // Has XLA compile it.
  void load();

  const std::string& stablehlo() const { return stablehlo_; }
  const eval::Interface& interface() const { return interface_; }
  // The Julia objects that it refers to, which its owner must keep alive.
  Objects references() const;

  Object run(Roots& roots, const std::vector<Bound>& inputs, bool updates_inputs) const;

 private:
  eval::Interface interface_;
  std::string stablehlo_;
  std::vector<runtime::Shape> parameters_;
  runtime::CompileOptions options_;
  std::optional<runtime::Executable> executable_;
};

}  // namespace offload::julia
