// The C functions that start the core, compile and run.
#include <algorithm>
#include <memory>

#include "core/analysis/work.h"
#include "core/eval/compared_inputs.h"
#include "core/eval/values/refusal.h"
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

}  // namespace

OFFLOAD_EXPORT Object offload_initialize(Object vector, Object functions) {
  return guarded(vector, [&](Roots& /*roots*/) {
    Callbacks::install(functions);
    return nothing();
  });
}

// Returns a pointer to the program, the objects to keep alive with it, and an estimate of its work.
OFFLOAD_EXPORT Object offload_translate(Object vector, Object call, Object assumptions, Object device, Object options) {
  return guarded(vector, [&](Roots& roots) {
    Host host(roots, assumptions);
    try {
      auto program = std::make_unique<Program>(
          roots, host, items(call), device == nothing() ? nullptr : &device_named(device), options_of(options));
      const Object references = roots.list(program->references());
      const Object work = roots.keep(jl_box_float64(analysis::estimate_work(program->graph())));
      return roots.list(Objects{roots.keep(jl_box_voidpointer(program.release())), references, work});
    } catch (const eval::Refusal& refusal) {
      throw Thrown{translate(roots, refusal)};  // here, since the refusal points into the host
    }
  });
}

OFFLOAD_EXPORT void offload_free(Program* program) { free_unless_exiting(program); }

OFFLOAD_EXPORT Object offload_stablehlo(Object vector, const Program* program) {
  return guarded(vector, [&](Roots& roots) { return roots.string(program->stablehlo()); });
}

// Returns whether it is sure to throw, on a device that can show it.
OFFLOAD_EXPORT Object offload_load(Object vector, Program* program) {
  return guarded(vector, [&](Roots& /*roots*/) {
    program->load();
    return boolean(!program->interface().can_return && program->device().platform().can_run());
  });
}

// Returns the result and whether its arrays are on the device; or a String that says why the program does not apply;
// or nothing, if the run gave up.
OFFLOAD_EXPORT Object offload_run(Object vector, const Program* program, Object call, Purpose purpose) {
  return guarded(vector, [&](Roots& roots) {
    try {
      const std::vector<Bound> inputs = bind_inputs(roots, program->interface(), items(call));
      const Object result = program->run(roots, inputs, purpose);
      if (!result) return nothing();
      return roots.list(Objects{result, boolean(std::ranges::any_of(inputs, &Bound::is_resident))});
    } catch (const Mismatch& mismatch) {
      return roots.string(mismatch.reason);
    }
  });
}

// Returns a String that says why the call's objects are not what the program was compiled for, or nothing.
OFFLOAD_EXPORT Object offload_mismatch(Object vector, const Program* program, Object call) {
  return guarded(vector, [&](Roots& roots) {
    try {
      bind_inputs(roots, program->interface(), items(call));
      return nothing();
    } catch (const Mismatch& mismatch) {
      return roots.string(mismatch.reason);
    }
  });
}

// Returns the topic, the text, the file and the line of each.
OFFLOAD_EXPORT Object offload_notes(Object vector, const Program* program) {
  return guarded(vector, [&](Roots& roots) {
    Objects notes;
    std::vector<Note> all = program->notes();
    // Only those who ask pay for this analysis.
    for (const size_t input : eval::compared_inputs(program->graph(), program->interface())) {
      all.push_back({"compared", program->interface().inputs[input].path});
    }
    for (const auto& [topic, text, place] : all) {
      notes.push_back(roots.list(Objects{roots.string(topic), roots.string(text),
                                         roots.string(place ? *place.file : ""), roots.integer(place.line)}));
    }
    return roots.list(notes);
  });
}

// Returns their paths.
OFFLOAD_EXPORT Object offload_resized_inputs(Object vector, const Program* program) {
  return guarded(vector, [&](Roots& roots) {
    Objects paths;
    for (const size_t input : resized_inputs(program->interface())) {
      paths.push_back(roots.string(program->interface().inputs[input].path));
    }
    return roots.list(paths);
  });
}

OFFLOAD_EXPORT Object offload_program_device(Object vector, const Program* program) {
  return guarded(vector, [&](Roots& roots) { return name_of(roots, program->device()); });
}

// Returns whether the executable came from the disk cache, the memory that it needs on each chip
// (code, arguments, results, temporaries, total), XLA's counts of operations and bytes, and a GPU's kernel launches and
// waits for the host. A count that is not known is -1.
OFFLOAD_EXPORT Object offload_resources(Object vector, const Program* program) {
  return guarded(vector, [&](Roots& roots) {
    const backend::Executable& executable = program->executable();
    const runtime::MemoryUse use = executable.compilation().memory();
    Objects figures = {boolean(executable.is_from_cache())};
    for (const int64_t bytes : {use.code, use.arguments, use.results, use.temporaries, use.total()}) {
      figures.push_back(roots.integer(bytes));
    }
    const std::map<std::string, double> costs = executable.compilation().costs();
    for (const char* name : {"flops", "transcendentals", "bytes accessed"}) {
      figures.push_back(roots.keep(jl_box_float64(costs.contains(name) ? costs.at(name) : -1)));
    }
    const bool is_gpu = executable.device().platform().plugin().is_for_gpus();
    const auto [kernels, waits] = is_gpu ? executable.compilation().launches() : runtime::Launches{-1, -1};
    figures.insert(figures.end(), {roots.integer(kernels), roots.integer(waits)});
    return roots.list(figures);
  });
}

}  // namespace offload::julia
