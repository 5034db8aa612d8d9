#include "core/runtime/compilation.h"

#include <memory>

#include "core/runtime/error.h"
#include "core/runtime/pjrt.h"
#include "core/runtime/protobuf.h"

namespace offload::runtime {
namespace {

using protobuf::Reader;

// Field numbers, one line each for XLA's HloModuleProtoWithConfig, HloModuleProto and OpSharding.
constexpr uint64_t kModule = 1;
constexpr uint64_t kResultSharding = 12;
constexpr uint64_t kKind = 1, kGrid = 3, kChips = 4, kItems = 5, kHasCopies = 6, kIotaShape = 9, kIotaOrder = 10;

// The values of OpSharding's kind.
constexpr int64_t kReplicated = 0, kTuple = 2, kTiled = 3;

// The numbers 0, 1, ... as a row-major array of `shape`, transposed by `order`.
std::vector<int64_t> transposed_iota(const std::vector<int64_t>& shape, const std::vector<int64_t>& order) {
  std::vector<int64_t> strides(shape.size(), 1);
  for (size_t d = shape.size(); d-- > 1;) strides[d - 1] = strides[d] * shape[d];
  std::vector<int64_t> numbers = {0};
  for (const int64_t dim : order) {
    const auto d = static_cast<size_t>(dim);
    for (const int64_t start : std::exchange(numbers, {})) {
      for (int64_t i = 0; i < shape.at(d); ++i) numbers.push_back(start + i * strides[d]);
    }
  }
  return numbers;
}

Sharding decode_sharding(const Reader& proto) {
  if (proto.integer(kKind) == kReplicated) return {};
  std::vector<int64_t> cuts = proto.integers(kGrid);
  if (proto.integer(kKind) != kTiled || cuts.empty()) throw Error("XLA sharded a result in a way that is unknown here");
  size_t copies = 1;
  if (proto.integer(kHasCopies) != 0) {
    copies = static_cast<size_t>(cuts.back());
    cuts.pop_back();
  }
  std::vector<int64_t> chips = proto.integers(kChips);
  if (chips.empty()) chips = transposed_iota(proto.integers(kIotaShape), proto.integers(kIotaOrder));
  std::vector<int64_t> tiles(chips.size());
  for (size_t i = 0; i < chips.size(); ++i) tiles.at(static_cast<size_t>(chips[i])) = static_cast<int64_t>(i / copies);
  return Sharding::make(std::move(cuts), std::move(tiles));
}

}  // namespace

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

// PJRT has no call for these, so they are read from the optimised program.
std::vector<Sharding> Compilation::result_shardings() const {
  PJRT_Program program{.struct_size = PJRT_Program_STRUCT_SIZE};
  const auto query = [&] {
    OFFLOAD_PJRT_CALL(api(), PJRT_Executable_OptimizedProgram, .executable = handle_.get(), .program = &program);
  };
  query();  // for the size
  std::string bytes(program.code_size, '\0');
  program.code = bytes.data();
  query();
  if (std::string_view(program.format, program.format_size) != "hlo_with_config") {
    throw Error("this PJRT plugin does not tell how it shards results");
  }

  const Reader whole = Reader(bytes).message(kModule).message(kResultSharding);
  if (whole.integer(kKind) != kTuple) return {result_shapes().size(), decode_sharding(whole)};
  std::vector<Sharding> shardings;
  for (const Reader& item : whole.messages(kItems)) shardings.push_back(decode_sharding(item));
  return shardings;
}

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
