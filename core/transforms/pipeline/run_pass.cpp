#include "core/transforms/pipeline/run_pass.h"

#include <fmt/format.h>

#include <cstdlib>
#include <optional>
#include <utility>

#include "core/interpreter/equivalence.h"
#include "core/ir/text.h"
#include "core/ir/verifier.h"
#include "core/support/progress.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::transforms {

ir::Graph finish_stage(std::string_view stage, ir::Graph graph) {
  ir::verify(graph);
  ir::Graph clean = remove_dead_code(std::move(graph));
  if (std::getenv("OFFLOAD_PRINT_IR")) fmt::print(stderr, "# after {}\n{}", stage, ir::print(clean));
  return clean;
}

void run(std::string_view name, const std::function<ir::Graph(ir::Graph)>& pass, ir::Graph& graph) {
  const Activity activity(name);
  const std::optional<ir::Graph> before = std::getenv("OFFLOAD_CHECK_PASSES") ? std::optional(graph) : std::nullopt;
  graph = finish_stage(name, pass(std::move(graph)));
  if (before) interpreter::check_equivalent(*before, graph, name);
}

}  // namespace offload::transforms
