// The C functions behind Offload.load.
#include <memory>

#include "core/formats/safetensors.h"
#include "core/julia/exports.h"
#include "core/julia/json.h"
#include "core/julia/loaded/loaded_program.h"

namespace offload::julia {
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
OFFLOAD_EXPORT Object offload_julia_open(Object vector, Object path, Object make_object) {
  return guarded(vector, [&](Roots& roots) {
    std::unique_ptr<LoadedProgram> loaded;
    {
      const std::string file = text_of(path);
      const CollectorFree scope;
      loaded = std::make_unique<LoadedProgram>(file);
    }
    const Object manifest = from_json(roots, loaded->file().manifest, make_object);
    return roots.list(Objects{roots.keep(jl_box_voidpointer(loaded.release())), manifest});
  });
}

OFFLOAD_EXPORT void offload_julia_close(LoadedProgram* loaded) { free_unless_exiting(loaded); }

// Compiles it and sends its weights. `weights` is the path of a safetensors file, or has an item for each input. The
// package keeps `references` alive with the program, and has begun it with the members of a Resolved.
OFFLOAD_EXPORT Object offload_julia_start(Object vector, LoadedProgram* loaded, Object device_name, Object weights,
                                          Object references) {
  return guarded(vector, [&](Roots& /*roots*/) {
    saved::Program& program = loaded->file();
    const backend::Device& device = device_named(device_name);
    const bool is_file = jl_is_string(raw(weights));
    const std::string path = is_file ? text_of(weights) : "";
    const saved::Contents given = is_file ? saved::Contents() : contents_of(program, weights);
    saved::Contents held;
    {
      const CollectorFree scope;
      for (size_t i = 0; i < given.size(); ++i) {
        if (given[i]) program.inputs[i].contents = formats::copy_of(given[i]->view);
      }
      saved::Binding binding(program);
      if (is_file) give_weights(binding, path);
      held = binding.held();
    }
    const Resolved resolved{items(references)[0], items(references)[1], items(references)[2]};
    Roots kept(references);
    loaded->start(kept, resolved, std::move(held), device);
    return nothing();
  });
}

OFFLOAD_EXPORT Object offload_julia_run_loaded(Object vector, const LoadedProgram* loaded, Object call) {
  return guarded(vector, [&](Roots& roots) { return loaded->run(roots, items(call)); });
}

}  // namespace offload::julia
