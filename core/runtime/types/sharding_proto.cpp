#include "core/runtime/types/sharding_proto.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "core/runtime/types/error.h"
#include "core/runtime/types/protobuf.h"

namespace offload::runtime {
namespace {

using protobuf::Reader;

// Field numbers, one line each for XLA's HloModuleProtoWithConfig, HloModuleProto, OpSharding,
// NamedShardingProto, its MeshProto, an axis of that, a dimension's sharding, an AxisRefProto, and its part of an axis.
constexpr uint64_t kModule = 1;
constexpr uint64_t kResultSharding = 12;
constexpr uint64_t kKind = 1, kGrid = 3, kChips = 4, kItems = 5, kHasCopies = 6, kIotaShape = 9, kIotaOrder = 10,
                   kNamed = 14;
constexpr uint64_t kMesh = 2, kDimensions = 3;
constexpr uint64_t kAxes = 1, kMeshChips = 2;
constexpr uint64_t kAxisSize = 2;
constexpr uint64_t kAlong = 1;
constexpr uint64_t kAxis = 1, kPart = 2;
constexpr uint64_t kSizeBefore = 1, kPartSize = 2;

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

// The form that newer plugins use: each dimension is cut along some axes of a mesh, or parts of them.
Sharding decode_named(const Reader& proto) {
  std::vector<int64_t> sizes;
  for (const Reader& axis : proto.message(kMesh).messages(kAxes)) sizes.push_back(axis.integer(kAxisSize));
  const auto size_from = [&](size_t axis) {
    return std::reduce(sizes.begin() + static_cast<ptrdiff_t>(axis), sizes.end(), int64_t{1}, std::multiplies());
  };
  std::vector<int64_t> cuts;
  std::vector<int64_t> tiles(static_cast<size_t>(size_from(0)), 0);
  const std::vector<int64_t> chips = proto.message(kMesh).integers(kMeshChips);
  for (const Reader& dimension : proto.messages(kDimensions)) {
    cuts.push_back(1);
    for (const Reader& along : dimension.messages(kAlong)) {
      const auto axis = static_cast<size_t>(along.integer(kAxis));
      const Reader part = along.message(kPart);
      const int64_t size = part.integer(kPartSize) > 0 ? part.integer(kPartSize) : sizes.at(axis);
      const int64_t stride = size_from(axis) / (std::max<int64_t>(part.integer(kSizeBefore), 1) * size);
      cuts.back() *= size;
      for (size_t i = 0; i < tiles.size(); ++i) {
        int64_t& tile = tiles.at(chips.empty() ? i : static_cast<size_t>(chips.at(i)));
        tile = tile * size + static_cast<int64_t>(i) / stride % size;
      }
    }
  }
  return Sharding::make(std::move(cuts), std::move(tiles));
}

Sharding decode_sharding(const Reader& proto) {
  if (!proto.messages(kNamed).empty()) return decode_named(proto.message(kNamed));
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

std::vector<Sharding> decode_result_shardings(std::string_view module, size_t results) {
  const Reader whole = Reader(module).message(kModule).message(kResultSharding);
  if (whole.integer(kKind) != kTuple) return {results, decode_sharding(whole)};
  std::vector<Sharding> shardings;
  for (const Reader& item : whole.messages(kItems)) shardings.push_back(decode_sharding(item));
  return shardings;
}

}  // namespace offload::runtime
