#include "core/runtime/compilation.h"

#include <memory>

#include "core/runtime/pjrt.h"
#include "core/runtime/types/error.h"
#include "core/runtime/types/sharding_proto.h"

namespace offload::runtime {

std::vector<Shape> Compilation::result_shapes() const {
  const auto types = OFFLOAD_PJRT_CALL(api(), PJRT_Executable_OutputElementTypes, .executable = handle_.get());
  const auto sizes = OFFLOAD_PJRT_CALL(api(), PJRT_Executable_OutputDimensions, .executable = handle_.get());

  std::vector<Shape> shapes;
  const int64_t* dims = sizes.dims;  // Those of all results, end to end.
  for (size_t i = 0; i < types.num_output_types; ++i) {
    shapes.push_back({pjrt::to_element_type(types.output_types[i]), {dims, dims + sizes.dim_sizes[i]}});
    dims += sizes.dim_sizes[i];
  }
  return shapes;
}

std::string Compilation::optimized_program() const {
  PJRT_Program program{.struct_size = PJRT_Program_STRUCT_SIZE};
  const auto query = [&] {
    OFFLOAD_PJRT_CALL(api(), PJRT_Executable_OptimizedProgram, .executable = handle_.get(), .program = &program);
  };
  query();  // for the size
  std::string bytes(program.code_size, '\0');
  program.code = bytes.data();
  query();
  if (std::string_view(program.format, program.format_size) != "hlo_with_config") {
    throw Error("this PJRT plugin does not show its optimised program");
  }
  return bytes;
}

std::vector<Sharding> Compilation::result_shardings() const {
  return decode_result_shardings(optimized_program(), result_shapes().size());
}

Launches Compilation::launches() const { return count_launches(optimized_program()); }

MemoryUse Compilation::memory() const {
  const auto stats = OFFLOAD_PJRT_CALL(api(), PJRT_Executable_GetCompiledMemoryStats, .executable = handle_.get());
  return {stats.generated_code_size_in_bytes, stats.argument_size_in_bytes, stats.output_size_in_bytes,
          stats.alias_size_in_bytes, stats.temp_size_in_bytes};
}

std::map<std::string, double> Compilation::costs() const {
  auto args = OFFLOAD_PJRT_ARGS(PJRT_Executable_GetCostAnalysis, .executable = handle_.get());
  if (PJRT_Error* unsupported = api().PJRT_Executable_GetCostAnalysis(&args)) {
    pjrt::discard(api(), unsupported);
    return {};
  }
  std::map<std::string, double> costs;
  for (const PJRT_NamedValue& item : std::span(args.properties, args.num_properties)) {
    if (item.type == PJRT_NamedValue_kFloat) costs[std::string(pjrt::name_of(item))] = item.float_value;
  }
  return costs;
}

std::string Compilation::serialize() const {
  const auto made = OFFLOAD_PJRT_CALL(api(), PJRT_Executable_Serialize, .executable = handle_.get());
  const std::unique_ptr<PJRT_SerializedExecutable, decltype(made.serialized_executable_deleter)> backing(
      made.serialized_executable, made.serialized_executable_deleter);
  return {made.serialized_bytes, made.serialized_bytes_size};
}

}  // namespace offload::runtime
