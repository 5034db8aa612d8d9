#include "core/saved/runner.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/backend/float64.h"
#include "core/backend/write_back.h"
#include "core/ir/text.h"

namespace offload::saved {
namespace {

ir::Types parameter_types(const Program& program) {
  ir::Types types;
  for (const Parameter& parameter : program.parameters) types.push_back(parameter.type);
  return types;
}

// What transforms::prepare leaves. In particular it has no kernel, whose options nothing here could check.
bool is_prepared(const ir::Op& op) {
  using namespace ir;
  return !(op.as<CustomCall>() || op.as<Kernel>() || op.as<Map>() || op.as<Load>() || op.as<Store>() ||
           op.as<Variable>() || op.as<StopGradient>() || op.as<CustomGradient>());
}

// The input that has a storage's elements before the call. The tables of a dictionary have none.
std::optional<size_t> input_of(const Node& storage) {
  const bool is_input = storage.data.size() == 1 && storage.data[0].source.kind == Source::Kind::kInput;
  return is_input ? std::optional(storage.data[0].source.index) : std::nullopt;
}

}  // namespace

ir::Graph graph_of(const Program& program) {
  try {
    ir::Graph graph = ir::parse(program.ir.value().view);
    if (graph.types(graph.main.parameters) != parameter_types(program) ||
        graph.types(graph.main.yields) != program.results) {
      throw ir::Error("its parameters or results are not those of the manifest");
    }
    for (size_t i = 0; i < graph.op_count(); ++i) {
      const ir::Op& op = graph.op(static_cast<ir::OpId>(i));
      if (!is_prepared(op)) throw ir::Error(fmt::format("it has the op {}", name(op.kind)));
    }
    return graph;
  } catch (const ir::Error& error) {
    throw Error(fmt::format("the program's IR is not valid: {}", error.what()));
  }
}

backend::Module lower(const Program& program, const backend::Device& device) {
  const backend::Options options{.kernels = program.uses_kernels,
                                 .precision = program.precision,
                                 .accepts_emulation = !program.needs_float64.value_or(true)};
  if (program.ir) return backend::lower(graph_of(program), device, options);
  const bool gives_float64 = std::ranges::count(program.results, ir::Element::kF64, &ir::Type::element) > 0;
  if (program.needs_float64.value_or(gives_float64)) backend::require_float64(device.platform().kind(), {});
  backend::Module module{std::string(program.stablehlo.view)};
  if (module.stablehlo.find("custom_call") != std::string::npos) throw Error("the program's StableHLO is not portable");
  for (const ir::Type& type : parameter_types(program)) module.parameters.push_back({backend::shape_of(type)});
  return module;
}

Contents with_originals(const Program& program, Contents inputs) {
  for (const Node& node : program.nodes) {
    const std::optional<size_t> input =
        node.new_data && node.footprint.needs_original() ? input_of(node) : std::nullopt;
    if (input && inputs.at(*input)) inputs[*input] = backend::copy_original(node.footprint, inputs[*input]->view);
  }
  return inputs;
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

void Results::copy(const Source& source, std::span<char> destination) const {
  const bool is_input = source.kind == Source::Kind::kInput;
  const size_t size = is_input ? input(source.index).size() : arrays_.at(source.index).shape().bytes();
  if (size != destination.size()) {
    throw Error(fmt::format("an output of {} bytes cannot fill {}", size, destination.size()));
  }
  if (!is_input) return arrays_[source.index].download(destination.data());
  input(source.index).view.copy(destination.data(), input(source.index).size());
}

void Results::write_back(const Node& storage, std::span<char> destination) const {
  const Source& source = storage.new_data.value().source;
  const std::optional<size_t> before = input_of(storage);
  const bool fits = before && source.kind == Source::Kind::kResult && input(*before).size() == destination.size() &&
                    arrays_[source.index].shape().bytes() == destination.size();
  if (!fits) return copy(source, destination);
  backend::write_back({&storage.footprint, source.index, storage.length, destination.data(), input(*before).data()},
                      arrays_);
}

Runner::Runner(const Program& program, const backend::Device& device, const backend::Module& lowered)
    : program_(program),
      executable_(device, lowered),
      kept_(program.inputs.size()),
      resident_(program.parameters.size()) {
  if (!std::ranges::equal(executable_.results(), program.results, {}, &backend::Layout::shape, backend::shape_of)) {
    throw Error("the program's results are not those of its manifest");
  }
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
