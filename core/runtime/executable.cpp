#include "core/runtime/executable.h"

#include <fmt/format.h>
#include <sys/sysinfo.h>

#include <utility>

#include "core/runtime/pjrt.h"

namespace offload::runtime {
namespace {

std::vector<Shape> result_shapes(const PJRT_Api& api, PJRT_Executable* program) {
  const auto types = OFFLOAD_PJRT_CALL(api, PJRT_Executable_OutputElementTypes, .executable = program);
  const auto sizes = OFFLOAD_PJRT_CALL(api, PJRT_Executable_OutputDimensions, .executable = program);

  std::vector<Shape> shapes;
  const int64_t* dims = sizes.dims;  // Those of all results, end to end.
  for (size_t i = 0; i < types.num_output_types; ++i) {
    shapes.push_back({pjrt::to_element_type(types.output_types[i]), {dims, dims + sizes.dim_sizes[i]}});
    dims += sizes.dim_sizes[i];
  }
  return shapes;
}

// Where the kernel overcommits freely, an impossible allocation succeeds and the process is killed when it is used.
void check_fits_host_memory(const PJRT_Api& api, PJRT_Executable* program) {
  const auto stats = OFFLOAD_PJRT_CALL(api, PJRT_Executable_GetCompiledMemoryStats, .executable = program);
  struct sysinfo host{};
  if (sysinfo(&host) != 0) return;

  constexpr double kGiB = 1 << 30;
  const double needed = static_cast<double>(stats.temp_size_in_bytes) + static_cast<double>(stats.output_size_in_bytes);
  const double installed = static_cast<double>(host.totalram + host.totalswap) * host.mem_unit;
  if (needed > installed) {
    throw Error(fmt::format("the program needs {:.1f} GiB of memory, and this machine has {:.1f} GiB", needed / kGiB,
                            installed / kGiB));
  }
}

}  // namespace

Executable::Executable(Handle<PJRT_LoadedExecutable> handle, std::vector<Shape> parameters, bool on_host)
    : handle_(std::move(handle)), parameters_(std::move(parameters)) {
  const Owner& owner = handle_.get_deleter();
  const Handle<PJRT_Executable> program(
      OFFLOAD_PJRT_CALL(*owner.api, PJRT_LoadedExecutable_GetExecutable, .loaded_executable = handle_.get()).executable,
      owner);
  if (on_host) check_fits_host_memory(*owner.api, program.get());
  results_ = result_shapes(*owner.api, program.get());
}

// The CPU plugin compares only sizes in bytes, and would compute garbage from anything else that is wrong.
void Executable::check_arguments(std::span<const Buffer* const> arguments) const {
  if (arguments.size() != parameters_.size()) {
    throw Error(fmt::format("the program takes {} arguments, not {}", parameters_.size(), arguments.size()));
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Buffer* argument = arguments[i];
    if (argument == nullptr || argument->handle_.get_deleter().client != handle_.get_deleter().client) {
      throw Error(fmt::format("argument {} is not a buffer on the program's device", i));
    }
    if (argument->shape() != parameters_[i]) {
      throw Error(
          fmt::format("argument {} must be {}, not {}", i, to_string(parameters_[i]), to_string(argument->shape())));
    }
  }
}

std::vector<Buffer> Executable::run(std::span<const Buffer* const> arguments) const {
  check_arguments(arguments);
  const Owner& owner = handle_.get_deleter();

  // All memory is allocated before the launch, so that nothing can throw while the outputs have no owner or while the
  // device still reads borrowed arguments.
  std::vector<Buffer> results;
  results.reserve(results_.size());
  for (const Shape& shape : results_) results.push_back({Handle<PJRT_Buffer>(nullptr, owner), shape});

  std::vector<PJRT_Buffer*> buffers(arguments.size() + results.size());
  PJRT_Buffer** const inputs = buffers.data();
  PJRT_Buffer** const outputs = inputs + arguments.size();
  for (size_t i = 0; i < arguments.size(); ++i) inputs[i] = arguments[i]->handle_.get();

  PJRT_ExecuteOptions options{.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE};
  PJRT_Event* completion = nullptr;
  OFFLOAD_PJRT_CALL(*owner.api, PJRT_LoadedExecutable_Execute, .executable = handle_.get(), .options = &options,
                    .argument_lists = &inputs, .num_devices = 1, .num_args = arguments.size(), .output_lists = &outputs,
                    .device_complete_events = &completion);
  for (size_t i = 0; i < results.size(); ++i) results[i].handle_.reset(outputs[i]);

  pjrt::await(*owner.api, completion);
  return results;
}

}  // namespace offload::runtime
