#include "core/saved/runner.h"

#include <algorithm>

#include "core/ir/rewriter.h"
#include "core/saved/computation.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::saved {
namespace {

// Outputs are whole arrays, so nothing needs to know which of their elements were written.
ir::Graph without_footprints(const Program& program, const ir::Graph& graph) {
  ir::Builder b;
  ir::Values results = ir::inline_graph(b, graph, b.inputs(graph.types(graph.main.parameters)));
  for (const Node& node : program.nodes) {
    for (const size_t list : node.footprint.results) results[list] = b.zeros({ir::Element::kI1, {0}});
  }
  return transforms::remove_dead_code(std::move(b).finish(std::move(results)));
}

}  // namespace

backend::Module lower(const Program& program, const backend::Device& device) {
  const std::optional<ir::Graph> graph = graph_of(program, device);
  if (!graph) return stored_module(program, device);
  const ir::Graph arrays = backend::lower_structure(without_footprints(program, *graph), device, options_of(program));
  return backend::lower(arrays, device, options_of(program));
}

const Bytes& Results::input(size_t index) const {
  if (!inputs_.at(index)) throw Error("an output needs an input that was not given");
  return *inputs_[index];
}

Bytes Results::fetch(const Source& source) {
  if (source.kind == Source::Kind::kInput) return input(source.index);
  std::optional<Bytes>& fetched = fetched_.at(source.index);
  if (!fetched) {
    formats::Block block(arrays_[source.index].shape().bytes());
    arrays_[source.index].download(block.data());
    fetched = std::move(block).finish();
  }
  return *fetched;
}

Runner::Runner(const Program& program, const backend::Device& device, const backend::Module& lowered)
    : program_(program),
      executable_(device, lowered),
      kept_(program.inputs.size()),
      resident_(program.parameters.size()) {
  if (!program.ir && !program.library_ir) check_results(program, executable_);
}

void Runner::keep(Contents contents) {
  std::ranges::fill(resident_, std::nullopt);
  kept_ = std::move(contents);
  for (size_t i = 0; i < resident_.size(); ++i) {
    if (const auto& input = kept_.at(program_.parameters[i].input)) resident_[i] = send(i, *input);
  }
}

Results Runner::run(Contents others) const {
  others.resize(kept_.size());
  std::vector<std::optional<backend::Array>> sent(resident_.size());
  std::vector<const backend::Array*> arguments;
  for (size_t i = 0; i < resident_.size(); ++i) {
    const size_t input = program_.parameters[i].input;
    if (!resident_[i] && !others[input]) throw Error(program_.inputs[input].name + " was not given");
    arguments.push_back(resident_[i] ? &*resident_[i] : &sent[i].emplace(send(i, *others[input])));
  }
  std::vector<backend::Array> results = executable_.run(arguments);
  for (size_t i = 0; i < others.size(); ++i) {
    if (kept_[i]) others[i] = kept_[i];
  }
  return {std::move(others), std::move(results)};
}

backend::Array Runner::send(size_t parameter, const Bytes& input) const {
  const auto& [index, offset, type] = program_.parameters[parameter];
  const char* data = input.slice(offset, byte_count(type)).data();
  return backend::Array::borrow(executable_.device(), executable_.parameters()[parameter], data);
}

}  // namespace offload::saved
