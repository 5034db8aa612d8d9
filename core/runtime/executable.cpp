#include "core/runtime/executable.h"

#include <fmt/format.h>

#include <utility>

#include "core/runtime/pjrt.h"

namespace offload::runtime {
namespace {

Compilation compilation_of(const Handle<PJRT_LoadedExecutable>& loaded) {
  const Owner& owner = loaded.get_deleter();
  return Compilation(
      {OFFLOAD_PJRT_CALL(*owner.api, PJRT_LoadedExecutable_GetExecutable, .loaded_executable = loaded.get()).executable,
       owner});
}

size_t count_chips(const Handle<PJRT_LoadedExecutable>& loaded) {
  const PJRT_Api& api = *loaded.get_deleter().api;
  return OFFLOAD_PJRT_CALL(api, PJRT_LoadedExecutable_AddressableDevices, .executable = loaded.get())
      .num_addressable_devices;
}

}  // namespace

void Completion::await() const {
  for (const Handle<PJRT_Event>& event : events_) {
    OFFLOAD_PJRT_CALL(*event.get_deleter().api, PJRT_Event_Await, .event = event.get());
  }
}

Executable::Executable(Handle<PJRT_LoadedExecutable> handle, std::vector<Shape> parameters)
    : handle_(std::move(handle)),
      compilation_(compilation_of(handle_)),
      chip_count_(count_chips(handle_)),
      parameters_(std::move(parameters)),
      results_(compilation_.result_shapes()) {}

// The CPU plugin compares only sizes in bytes, and would compute garbage from anything else that is wrong.
void Executable::check_arguments(std::span<const Buffer* const> arguments) const {
  if (arguments.size() != parameters_.size() * chip_count_) {
    throw Error(
        fmt::format("the program takes {} arguments, not {}", parameters_.size() * chip_count_, arguments.size()));
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Buffer* argument = arguments[i];
    const Shape& parameter = parameters_[i % parameters_.size()];
    if (argument == nullptr || argument->handle_.get_deleter().client != handle_.get_deleter().client) {
      throw Error(fmt::format("argument {} is not a buffer on the program's device", i));
    }
    if (argument->shape() != parameter) {
      throw Error(fmt::format("argument {} must be {}, not {}", i, to_string(parameter), to_string(argument->shape())));
    }
  }
}

Executable::Launch Executable::launch(std::span<const Buffer* const> arguments, std::span<const int64_t> spared,
                                      int id) const {
  check_arguments(arguments);
  const Owner& owner = handle_.get_deleter();

  // All memory is allocated before the launch, so that nothing can throw while the outputs have no owner or while the
  // device still reads borrowed arguments.
  Launch launch;
  launch.results.reserve(results_.size() * chip_count_);
  std::vector<PJRT_Buffer*> inputs(arguments.size());
  std::vector<PJRT_Buffer*> outputs(results_.size() * chip_count_);
  std::vector<PJRT_Buffer**> lists(2 * chip_count_);
  std::vector<PJRT_Event*> events(chip_count_);
  for (size_t i = 0; i < arguments.size(); ++i) inputs[i] = arguments[i]->handle_.get();
  for (size_t chip = 0; chip < chip_count_; ++chip) {
    lists[chip] = inputs.data() + chip * parameters_.size();
    lists[chip_count_ + chip] = outputs.data() + chip * results_.size();
    for (const Shape& shape : results_) launch.results.push_back({Handle<PJRT_Buffer>(nullptr, owner), shape});
    launch.completion.events_.emplace_back(nullptr, owner);
  }

  PJRT_ExecuteOptions options{.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE,
                              .launch_id = id,
                              .non_donatable_input_indices = spared.data(),
                              .num_non_donatable_input_indices = spared.size()};
  OFFLOAD_PJRT_CALL(*owner.api, PJRT_LoadedExecutable_Execute, .executable = handle_.get(), .options = &options,
                    .argument_lists = lists.data(), .num_devices = chip_count_, .num_args = parameters_.size(),
                    .output_lists = lists.data() + chip_count_, .device_complete_events = events.data());
  for (size_t i = 0; i < outputs.size(); ++i) launch.results[i].handle_.reset(outputs[i]);
  for (size_t chip = 0; chip < chip_count_; ++chip) launch.completion.events_[chip].reset(events[chip]);
  return launch;
}

std::vector<Buffer> Executable::run(std::span<const Buffer* const> arguments) const {
  Launch started = launch(arguments);
  started.completion.await();
  return std::move(started.results);
}

}  // namespace offload::runtime
