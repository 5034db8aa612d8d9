// `emulated_replay BUNDLE` replays a conformance bundle on the CPU, after the passes for a GPU and with its kernels
// emulated.
#include <fmt/format.h>

#include "core/backend/plugins.h"
#include "core/cli/commands.h"
#include "core/saved/computation.h"
#include "core/targets/gpu/pipeline.h"
#include "core/targets/xla/emit.h"
#include "test/core/gpu/emulator.h"

namespace offload {
namespace {

backend::Module lower_for_emulation(const saved::Program& program, const backend::Device& /*device*/) {
  const ir::Graph graph = gpu::kPipeline.optimize(
      gpu::kPipeline.lower_structure(saved::graph_of(program, /*has_libraries=*/false).value(), /*has_kernels=*/true),
      {});
  const auto launcher = [](const ir::Kernel& kernel) {
    return gpu::emulated_launcher(*backend::load_plugin("cpu"), kernel);
  };
  backend::Module module{xla::emit(graph, {.counts_loops = true, .launcher = launcher})};
  for (const ir::Type& type : graph.types(graph.main.parameters))
    module.parameters.push_back({backend::shape_of(type)});
  fmt::print("{} kernels in ", ir::find_ops<ir::Kernel>(graph, graph.main).size());
  return module;
}

}  // namespace
}  // namespace offload

int main(int /*count*/, char** words) {
  offload::cli::Options options;
  options.path = words[1];
  options.device = "cpu";
  options.runs = 1;
  fmt::print("{}", offload::cli::replay_with(options, offload::lower_for_emulation).text);
}
