// A TPU has no Float64. Its compiler imitates one by a pair of Float32s, with their range and about 48 bits.
#pragma once

#include <optional>
#include <string>

#include "core/formats/error.h"
#include "core/ir/graph.h"

namespace offload::backend {

// A program that the device would not compute as Julia does.
class Unsupported : public formats::Error {
 public:
  Unsupported(const std::string& what, const std::string& remedy)
      : Error("the program has " + what + ". " + remedy), construct(what), hint(remedy) {}

  std::string construct;
  std::string hint;
};

// Where a graph computes with Float64 or passes one on, if it does; the place may be unknown. Rounding one to a
// narrower float does not count, and nor do the intermediates of Julia's own functions of narrower floats.
std::optional<ir::Place> find_float64(const ir::Graph& graph);

inline bool imitates_float64(const std::string& platform_kind) { return platform_kind == "tpu"; }

// Throws an Unsupported.
[[noreturn]] void refuse_float64(ir::Place place);

}  // namespace offload::backend
