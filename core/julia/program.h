// The whole way from a Julia call to an executable, and from a later call to its result.
#pragma once

#include <optional>
#include <string>

#include "core/backend/executable.h"
#include "core/eval/values/interface.h"
#include "core/julia/bind.h"
#include "core/julia/device.h"
#include "core/julia/host.h"
#include "core/julia/rebuild.h"

namespace offload::julia {

// What the user may want to know of a translation.
struct Note {
  std::string topic;  // "specialized", "map", "loop" or "kernel"
  std::string text;   // an input's path, or a kernel's name
  ir::Place place = {};
};

class Program {
 public:
  // Translates a call to StableHLO. Throws an eval::Refusal for what cannot be. Without a device, it is for the one
  // that the call's arrays are on, or else the default.
  Program(Roots& roots, Host& host, std::span<const Object> call, const backend::Device* device,
          const backend::Options& options);

  // Has XLA compile it.
  void load();

  // After transforms::prepare, with a parameter for each of the interface's.
  const ir::Graph& graph() const { return graph_; }
  const eval::Interface& interface() const { return interface_; }
  const backend::Options& options() const { return options_; }
  const backend::Device& device() const { return *device_; }
  const std::string& stablehlo() const { return module_.stablehlo; }
  const backend::Executable& executable() const { return executable_.value(); }
  const std::vector<Note>& notes() const { return notes_; }
  const std::vector<backend::KernelCall>& kernels() const { return module_.kernels; }
  // The Julia objects that it refers to, which its owner must keep alive.
  Objects references() const;

  // Throws a Mismatch if an array is on another device, or sharded otherwise, than the program was compiled for.
  // Returns null if the run gave up, and has had no effect.
  Object run(Roots& roots, const std::vector<Bound>& inputs, Purpose purpose) const;

 private:
  eval::Interface interface_;
  ir::Graph graph_;
  backend::Options options_;
  const backend::Device* device_;
  backend::Module module_;
  std::vector<Note> notes_;
  std::optional<backend::Executable> executable_;
};

}  // namespace offload::julia
