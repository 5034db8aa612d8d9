// The C functions that start the core, compile and run.
#include <algorithm>
#include <memory>

#include "core/eval/layout.h"
#include "core/eval/refusal.h"
#include "core/julia/device.h"
#include "core/julia/exports.h"
#include "core/julia/program.h"

namespace offload::julia {
namespace {

Object translate(Roots& roots, const eval::Refusal& refusal) {
  Objects frames;
  for (const auto& [code, pc] : refusal.stack) {
    frames.push_back(roots.list(Objects{code->method, code->source, roots.integer(static_cast<int64_t>(pc) + 1)}));
  }
  return roots.call(callbacks().compile_error,
                    {roots.string(refusal.construct), roots.string(refusal.hint), roots.list(frames)});
}

runtime::Shape transfer_shape(Roots& roots, Object array) {
  Host host(roots, nullptr);
  return shape_of(eval::transfer_type(host, handle(jl_tparam0(type_of(array))), elements_of(array).length));
}

}  // namespace

OFFLOAD_EXPORT Object offload_initialize(Object vector, Object functions, Object plugin_paths) {
  return guarded(vector, [&](Roots& /*roots*/) {
    Callbacks::install(functions);
    std::vector<std::filesystem::path> paths;
    for (const Object path : items(plugin_paths)) paths.emplace_back(text_of(path));
    set_plugin_candidates(std::move(paths));
    return nothing();
  });
}

// Returns a pointer to the program, and the objects to keep alive with it.
OFFLOAD_EXPORT Object offload_translate(Object vector, Object call, Object assumptions, bool uses_kernels) {
  return guarded(vector, [&](Roots& roots) {
    Host host(roots, assumptions);
    try {
      auto program = std::make_unique<Program>(host, items(call), passes::Options{uses_kernels});
      const Object references = roots.list(program->references());
      return roots.list(Objects{roots.keep(jl_box_voidpointer(program.release())), references});
    } catch (const eval::Refusal& refusal) {
      throw Thrown{translate(roots, refusal)};  // here, since the refusal points into the host
    }
  });
}

OFFLOAD_EXPORT void offload_free(Program* program) { delete program; }

OFFLOAD_EXPORT Object offload_stablehlo(Object vector, const Program* program) {
  return guarded(vector, [&](Roots& roots) { return roots.string(program->stablehlo()); });
}

// Returns whether the program can return at all.
OFFLOAD_EXPORT Object offload_load(Object vector, Program* program) {
  return guarded(vector, [&](Roots& /*roots*/) {
    program->load();
    return boolean(program->interface().can_return);
  });
}

// Returns the result and whether its arrays are on the device; or a String that says why the program does not apply.
OFFLOAD_EXPORT Object offload_run(Object vector, const Program* program, Object call, bool updates_inputs) {
  return guarded(vector, [&](Roots& roots) {
    std::vector<Bound> inputs;
    try {
      inputs = bind_inputs(roots, program->interface(), items(call));
    } catch (const Mismatch& mismatch) {
      return roots.string(mismatch.reason);
    }
    const Object result = program->run(roots, inputs, updates_inputs);
    return roots.list(Objects{result, boolean(std::ranges::any_of(inputs, &Bound::is_resident))});
  });
}

// Sends the elements of `source` to the device. `stand_in` is a new Memory, or an Array that is a stand-in already.
OFFLOAD_EXPORT Object offload_upload(Object vector, Object stand_in, Object source) {
  return guarded(vector, [&](Roots& roots) {
    const runtime::Shape shape = transfer_shape(roots, source);
    const void* data = elements_of(source).data;
    runtime::Buffer buffer = [&] {
      const CollectorFree scope;
      return to_device(data, shape, false);
    }();
    if (jl_is_array(raw(stand_in))) {
      replace_buffer(elements_of(stand_in).data, std::move(buffer));
    } else {
      attach_buffer(stand_in, std::move(buffer));
    }
    return nothing();
  });
}

// Fetches a stand-in's elements into a Memory of its length.
OFFLOAD_EXPORT Object offload_download(Object vector, Object destination, Object stand_in) {
  return guarded(vector, [&](Roots& /*roots*/) {
    to_host(*find_buffer(elements_of(stand_in).data), elements_of(destination).data);
    return nothing();
  });
}

OFFLOAD_EXPORT bool offload_is_stand_in(Object array) { return find_buffer(elements_of(array).data) != nullptr; }

OFFLOAD_EXPORT Object offload_is_plain_data(Object vector, Object type) {
  return guarded(vector, [&](Roots& roots) { return boolean(Host(roots, nullptr).info(type).is_bits); });
}

OFFLOAD_EXPORT int64_t offload_counter(int counter) { return total(static_cast<Counter>(counter)); }

}  // namespace offload::julia
