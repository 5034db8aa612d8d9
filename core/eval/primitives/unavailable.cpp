#include "core/eval/primitives/unavailable.h"

#include <utility>

#include "core/eval/values/objects.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::eval {
namespace {

constexpr const char* kTarget = "unavailable";

}  // namespace

Value unavailable(Context& cx, std::string construct, std::string hint) {
  const ir::CustomCall marker{kTarget, {{"refusal", std::ssize(cx.unavailable)}}, {{ir::Element::kI64, {}}}};
  cx.unavailable.push_back({std::move(construct), std::move(hint), cx.stack, {}});
  return scalar(cx, cx.known.int_type, cx.builder.add(marker));
}

ir::Graph without_unavailable(const Context& cx, ir::Graph graph) {
  if (cx.unavailable.empty()) return graph;
  graph = transforms::remove_dead_code(std::move(graph));
  for (const ir::Op& op : ir::find_ops<ir::CustomCall>(graph, graph.main)) {
    const ir::CustomCall& call = *op.as<ir::CustomCall>();
    if (call.target == kTarget) throw Refusal(cx.unavailable[static_cast<size_t>(call.options[0].second)]);
  }
  return graph;
}

}  // namespace offload::eval
