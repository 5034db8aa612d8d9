// The C functions that start the core, compile and run.
#include <algorithm>
#include <array>
#include <memory>

#include "core/analysis/work.h"
#include "core/driver/notes.h"
#include "core/eval/values/refusal.h"
#include "core/jit/run.h"
#include "core/julia/device.h"
#include "core/julia/exports.h"
#include "core/julia/program.h"
#include "core/julia/run.h"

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

// From a vector of the package's VaryingDimensions, in which those of each array are in order.
signature::Varying varying_of(Roots& roots, Object dimensions) {
  signature::Varying varying;
  for (const Object dimension : items(dimensions)) {
    const auto number = [&](size_t field) { return jl_unbox_int64(raw(roots.field(dimension, field))); };
    varying[text_of(roots.field(dimension, 0))].push_back({number(1), number(2), number(3)});
  }
  return varying;
}

void list_ops(Roots& roots, const ir::Graph& graph, const ir::Region& region, const Objects& around, Objects& rows) {
  for (const ir::OpId id : region.ops) {
    const ir::Op& op = graph.op(id);
    const std::string_view name = ir::name(op.kind);
    Objects path = around;
    path.push_back(handle(jl_symbol_n(name.data(), name.size())));
    Objects types;
    for (const ir::Type& type : graph.types(ir::concat(op.operands, op.results)))
      types.push_back(roots.string(to_string(type)));
    rows.push_back(roots.list(Objects{path.back(), roots.vector(around), roots.vector(types)}));
    list_ops(roots, graph, op.body, path, rows);
  }
}

}  // namespace

// As in src/executable.jl.
struct Bill {
  int64_t allowance = -1;
  bool is_familiar = false;
  int64_t spent = 0;
  double work = 0;
  bool is_over = false;
  bool blames_loop = false;
};

// `interrupt` is set from Ctrl-C until Julia throws, which it does only once the core has returned.
OFFLOAD_EXPORT Object offload_julia_initialize(Object vector, Object functions, const std::atomic<int>* interrupt) {
  return guarded(vector, [&](Roots& /*roots*/) {
    Callbacks::install(functions);
    jit::watch(*interrupt);
    Progress::watch(*interrupt);
    return nothing();
  });
}

// Returns a pointer to the program, the objects to keep alive with it, an estimate of its work, whether it is for one
// CPU device, and its room.
OFFLOAD_EXPORT Object offload_julia_translate(Object vector, Object call, Object assumptions, Object device,
                                              Object options, Object varying, int64_t least_room, Bill* bill) {
  return guarded(vector, [&](Roots& roots) {
    Host host(roots, assumptions);
    eval::Budget budget(bill->allowance < 0 ? std::nullopt : std::optional(bill->allowance), bill->is_familiar);
    try {
      auto program =
          std::make_unique<Program>(roots, host, items(call), device == nothing() ? nullptr : &device_named(device),
                                    options_of(options), budget, eval::Request{varying_of(roots, varying), least_room});
      bill->spent = budget.spent();
      const Object references = roots.list(program->references());
      const Object work = roots.keep(jl_box_float64(analysis::estimate_work(program->translation().arrays.graph)));
      const Object is_on_cpu = boolean(program->device().is_one_cpu());
      const Object room = roots.integer(program->signature().room);
      return roots.list(Objects{roots.keep(jl_box_voidpointer(program.release())), references, work, is_on_cpu, room});
    } catch (const eval::Refusal& refusal) {
      *bill = {bill->allowance,
               bill->is_familiar,
               budget.spent(),
               budget.work(),
               refusal.excess == eval::Refusal::Excess::kOverBudget,
               refusal.is_explained};
      throw Thrown{translate(roots, refusal)};  // here, since the refusal points into the host
    }
  });
}

OFFLOAD_EXPORT void offload_julia_free(Program* program) { free_unless_exiting(program); }

OFFLOAD_EXPORT Object offload_julia_stablehlo(Object vector, const Program* program) {
  return guarded(vector, [&](Roots& roots) { return roots.string(program->translation().module.stablehlo); });
}

// Returns the fields of an Operation for each op that XLA or the code generator is given.
OFFLOAD_EXPORT Object offload_julia_operations(Object vector, const Program* program, bool has_kernels) {
  return guarded(vector, [&](Roots& roots) {
    const ir::Graph graph =
        backend::pipeline_for(program->device())
            .optimize(program->translation().arrays.graph, {.has_kernels = has_kernels, .generates_code = false});
    Objects rows;
    list_ops(roots, graph, graph.main, {}, rows);
    return roots.list(rows);
  });
}

// Returns whether it is sure to throw, on a device that can show it.
OFFLOAD_EXPORT Object offload_julia_load(Object vector, Program* program) {
  return guarded(vector, [&](Roots& /*roots*/) {
    program->load();
    return boolean(!program->signature().can_return && program->device().platform().can_run());
  });
}

// See run.h.
OFFLOAD_EXPORT Object offload_julia_run(Object vector, const Program* program, Object call, Purpose purpose,
                                        int64_t* printed) {
  return guarded(vector, [&](Roots& roots) {
    Caller caller(roots, program->signature().inputs, items(call));
    return run(roots, {program->executable(), program->signature()}, caller, purpose, *printed);
  });
}

// Throws a SignatureMismatch unless the call's objects are what the program was compiled for.
OFFLOAD_EXPORT Object offload_julia_check_call(Object vector, const Program* program, Object call) {
  return guarded(vector, [&](Roots& roots) {
    try {
      Caller(roots, program->signature().inputs, items(call)).bind();
      return nothing();
    } catch (const Mismatch& mismatch) {
      throw Thrown{exception_for(roots, program->signature(), mismatch)};
    }
  });
}

// Returns nothing unless the call suits the program in all but the sizes of arrays that could vary, and are on the
// host. Otherwise, for each dimension of those: the array's path, the dimension's number, the least and the most that
// the program takes, and the call's length.
OFFLOAD_EXPORT Object offload_julia_compare_sizes(Object vector, const Program* program, Object call) {
  return guarded(vector, [&](Roots& roots) {
    const std::vector<signature::Input>& inputs = program->signature().inputs;
    Caller caller(roots, inputs, items(call));
    std::vector<Bound> bound;
    try {
      bound = signature::bind_any_sizes(inputs, caller);
    } catch (const Mismatch&) {
      return nothing();
    }
    Objects rows;
    for (const signature::Input& input : inputs) {
      if (!input.could_vary) continue;
      const std::span<const int64_t> size = size_of(bound[input.parent].object);
      if (bound[input.parent].is_resident && !std::ranges::equal(size, input.dims)) return nothing();
      const ir::Dims& least = input.least.empty() ? input.dims : input.least;
      for (size_t d = 0; d < size.size(); ++d) {
        rows.push_back(
            roots.list(Objects{roots.string(input.path), roots.integer(static_cast<int64_t>(d) + 1),
                               roots.integer(least[d]), roots.integer(input.dims[d]), roots.integer(size[d])}));
      }
    }
    return roots.list(rows);
  });
}

// Returns the topic, the InputPath or the kernel's name, the file and the line of each.
OFFLOAD_EXPORT Object offload_julia_notes(Object vector, const Program* program) {
  constexpr std::array kTopics = {"specialized", "compared", "map", "loop", "generated", "kernel"};
  return guarded(vector, [&](Roots& roots) {
    Objects notes;
    for (const auto& [topic, place, input, kernel] : notes_on(program->structured(), program->translation())) {
      notes.push_back(roots.list(Objects{handle(jl_symbol(kTopics.at(static_cast<size_t>(topic)))),
                                         input ? path_of(roots, program->signature(), *input) : roots.string(kernel),
                                         roots.string(place ? *place.file : ""), roots.integer(place.line)}));
    }
    return roots.list(notes);
  });
}

// Returns their InputPaths.
OFFLOAD_EXPORT Object offload_julia_resized_inputs(Object vector, const Program* program) {
  return guarded(vector, [&](Roots& roots) {
    Objects paths;
    for (const size_t input : resized_inputs(program->signature()))
      paths.push_back(path_of(roots, program->signature(), input));
    return roots.list(paths);
  });
}

OFFLOAD_EXPORT Object offload_julia_program_device(Object vector, const Program* program) {
  return guarded(vector, [&](Roots& roots) { return name_of(roots, program->device()); });
}

// Returns whether the executable came from the disk cache, the memory that it needs on each chip
// (code, arguments, results, temporaries, total), XLA's counts of operations and bytes, and a GPU's kernel launches and
// waits for the host. A count that is not known is -1.
OFFLOAD_EXPORT Object offload_julia_resources(Object vector, const Program* program) {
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
