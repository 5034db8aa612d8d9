// The C functions behind Offload.load. src/saved matches the arguments, and rebuilds the results.
#include <memory>

#include "core/formats/safetensors.h"
#include "core/julia/device.h"
#include "core/julia/exports.h"
#include "core/julia/json.h"
#include "core/saved/runner.h"

namespace offload::julia {

struct LoadedProgram {
  saved::Program program;
  std::optional<saved::Runner> runner;
};

namespace {

// Borrowed from a Vector{Any} of numbers, arrays and `nothing`.
saved::Contents contents_of(const saved::Program& program, Object values) {
  saved::Contents contents;
  for (const Object value : items(values)) {
    const saved::Input& input = program.inputs.at(contents.size());
    contents.push_back(value == nothing() ? std::nullopt : std::optional(formats::Bytes{bytes_of(value)}));
    if (contents.back() && contents.back()->size() != input.bytes)
      throw formats::Error(input.name + " has the wrong size");
  }
  return contents;
}

void give_weights(saved::Binding& binding, const std::string& path) {
  formats::Safetensors file = formats::read_safetensors(path);
  formats::in_file(path, [&] {
    for (auto& [name, tensor] : file.tensors) binding.give(name, std::move(tensor));
  });
}

}  // namespace

// Returns a pointer to the program, and its manifest.
OFFLOAD_EXPORT Object offload_open(Object vector, Object path, Object make_object) {
  return guarded(vector, [&](Roots& roots) {
    auto loaded = std::make_unique<LoadedProgram>();
    {
      const std::string file = text_of(path);
      const CollectorFree scope;
      loaded->program = saved::read_program(file);
    }
    const Object manifest = from_json(roots, loaded->program.manifest, make_object);
    return roots.list(Objects{roots.keep(jl_box_voidpointer(loaded.release())), manifest});
  });
}

OFFLOAD_EXPORT void offload_close(LoadedProgram* loaded) { free_unless_exiting(loaded); }

// Compiles it and sends its weights. `weights` is the path of a safetensors file, or has an item for each input.
OFFLOAD_EXPORT Object offload_start(Object vector, LoadedProgram* loaded, Object device_name, Object weights) {
  return guarded(vector, [&](Roots& /*roots*/) {
    saved::Program& program = loaded->program;
    const backend::Device& device = device_named(device_name);
    const bool is_file = jl_is_string(raw(weights));
    const std::string path = is_file ? text_of(weights) : "";
    const saved::Contents given = is_file ? saved::Contents() : contents_of(program, weights);

    const CollectorFree scope;
    for (size_t i = 0; i < given.size(); ++i) {
      if (given[i]) program.inputs[i].contents = formats::copy_of(given[i]->view);
    }
    saved::Binding binding(program);
    if (is_file) give_weights(binding, path);
    saved::Contents held = binding.held();
    loaded->runner.emplace(program, device).keep(std::move(held));
    count(Counter::kCompilations);
    return nothing();
  });
}

// Returns a pointer to the results, which borrow from `values`.
OFFLOAD_EXPORT Object offload_call(Object vector, const LoadedProgram* loaded, Object values) {
  return guarded(vector, [&](Roots& roots) {
    const saved::Contents contents = contents_of(loaded->program, values);
    std::unique_ptr<saved::Results> results;
    {
      const CollectorFree scope;
      results = std::make_unique<saved::Results>(loaded->runner->run(with_originals(loaded->program, contents)));
    }
    for (const saved::Parameter& parameter : loaded->program.parameters) {
      if (contents[parameter.input]) count(Counter::kBytesToDevice, saved::byte_count(parameter.type));
    }
    count(Counter::kExecutions);
    return roots.keep(jl_box_voidpointer(results.release()));
  });
}

OFFLOAD_EXPORT void offload_free_results(saved::Results* results) { free_unless_exiting(results); }

// Updates the elements of the argument at a node, which has new data.
OFFLOAD_EXPORT Object offload_write_back(Object vector, const LoadedProgram* loaded, const saved::Results* results,
                                         size_t node, Object destination) {
  return guarded(vector, [&](Roots& /*roots*/) {
    const Elements elements = elements_of(destination);
    count(Counter::kBytesToHost, elements.bytes);
    const CollectorFree scope;
    results->write_back(loaded->program.nodes.at(node), {elements.data, elements.bytes});
    return nothing();
  });
}

// Copies an input or a result over the elements of an Array or a Memory.
OFFLOAD_EXPORT Object offload_fetch(Object vector, const saved::Results* results, bool is_input, size_t index,
                                    Object destination) {
  return guarded(vector, [&](Roots& /*roots*/) {
    using enum saved::Source::Kind;
    const Elements elements = elements_of(destination);
    if (!is_input) count(Counter::kBytesToHost, elements.bytes);
    const CollectorFree scope;
    results->copy({is_input ? kInput : kResult, index, {}}, {elements.data, elements.bytes});
    return nothing();
  });
}

}  // namespace offload::julia
