// From a graph in array form to the StableHLO for one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/backend/array.h"
#include "core/backend/packing.h"
#include "core/ir/graph.h"
#include "core/runtime/types/compile_options.h"
#include "core/targets/xla/pipeline.h"
#include "core/targets/xla/precision.h"

namespace offload::backend {

// A call of one of Offload's own kernels, for the user to see. The shapes are XLA's.
struct KernelCall {
  std::string target;
  runtime::Shape result;
  runtime::Shape second_operand;  // a scalar if there is none
  ir::Place place;
};

struct Options {
  bool kernels = true;  // Offload's own, on one CPU or GPU
  xla::Precision precision = xla::Precision::kFull;
  bool has_places = true;            // source locations
  bool accepts_emulation = false;    // of Float64, by a TPU
  ir::Definitions definitions = {};  // for a CPU
};

// How one parameter or result crosses the program's boundary, where that is not simply as the graph has it.
struct Port {
  std::optional<std::vector<int64_t>> dims = {};   // XLA's, for the same elements in the same order
  std::optional<runtime::Sharding> sharding = {};  // if not given, a parameter is replicated and XLA shards a result
  std::optional<size_t> reused_by = {};            // the result that takes over a parameter's memory
};

// Each list is empty, or has all of them.
struct Boundary {
  std::vector<Port> parameters = {};
  std::vector<Port> results = {};
  bool may_pack = false;
};

// Its parameters and results are XLA's: the packed ones.
struct Module {
  std::string stablehlo;
  std::vector<Layout> parameters = {};
  std::vector<runtime::Shape> results = {};  // needed only on several chips
  std::vector<int64_t> reused = {};          // the parameters whose memory a result takes over
  std::vector<int64_t> in_place = {};        // those of them in which it writes only the elements that it changes
  std::vector<KernelCall> kernels = {};
  std::vector<ir::Place> generated = {};                          // the loops that are GPU kernels
  std::vector<ir::Place> sequential = {};                         // the loops that take their iterations in order
  std::vector<std::string> sources = {};                          // of the code that it calls on a CPU
  std::map<std::pair<int64_t, int64_t>, xla::Shares> sites = {};  // of that code, by its fingerprint and their number
  xla::Shares xla_shares = {};                                    // of the ops that XLA compiles
  bool may_run_long = false;
  runtime::CompileOptions options = {};  // but for the chips
  runtime::Settings lavish_flags = {};   // further ones that trade memory for speed
  Packing packed_parameters = {};
  Packing packed_results = {};
};

runtime::Shape shape_of(const ir::Type& type);

const xla::Pipeline& pipeline_for(const Device& device);
// XLA cannot cut a custom call into tiles, and would have each chip do all of it.
inline bool has_kernels(const Device& device, const Options& options) {
  return options.kernels && device.chips().size() == 1;
}

// From the structured form to what `lower` takes.
ir::Graph lower_structure(ir::Graph graph, const Device& device, const Options& options);

// `graph` is in array form. Throws an Unsupported for Float64 that the device would only imitate.
Module lower(const ir::Graph& graph, const Device& device, const Options& options = {}, const Boundary& boundary = {});
// For any device: it has no custom call, and nothing that some device's compiler is known to reject.
Module lower_portably(const ir::Graph& graph, const Options& options = {}, const Boundary& boundary = {});

}  // namespace offload::backend
