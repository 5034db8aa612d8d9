#include "core/backend/write_back.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "core/backend/host_copies.h"
#include "core/runtime/large_blocks.h"

namespace offload::backend {
namespace {

// Items are taken in blocks of this many, which as a rule are written whole or not at all.
constexpr size_t kBlock = 128;
// Whole blocks are copied together, but while they are still in the nearest caches.
constexpr size_t kLongestRun = 16 * kBlock;
// Such as the border of a grid leaves.
constexpr size_t kFewGaps = 4;

template <size_t kBytes>
using Fixed = std::integral_constant<size_t, kBytes>;

// Calls `use` with a size in bytes, as a constant if it is a common one, so that a copy of an item is one instruction.
void with_size(size_t size, const auto& use) {
  switch (size) {
    case 1:
      return use(Fixed<1>());
    case 2:
      return use(Fixed<2>());
    case 4:
      return use(Fixed<4>());
    case 8:
      return use(Fixed<8>());
    default:
      return use(size);
  }
}

// For the block from `first` on, of which `written` items are, but not all. `copy` takes a first item and a count.
void copy_from_block(size_t first, size_t written, auto copy, auto is_written) {
  if (written + kFewGaps >= kBlock) {
    size_t start = first;
    for (size_t i = first; i < first + kBlock; ++i) {
      if (is_written(i)) continue;
      copy(start, i - start);
      start = i + 1;
    }
    return copy(start, first + kBlock - start);
  }
  // Listing them first takes no branch on flags that may well be random.
  std::array<uint8_t, kBlock> positions{};
  for (size_t i = 0, listed = 0; i < kBlock; ++i) {
    positions[listed] = static_cast<uint8_t>(i);
    listed += is_written(first + i) ? 1U : 0U;
  }
  for (const size_t i : std::span(positions).first(written)) copy(first + i, 1);
}

void copy_part_where(const char* from, char* to, size_t first, size_t end, auto size, auto is_written) {
  const auto copy = [=](size_t start, size_t items) {
    std::memcpy(to + start * size, from + start * size, items * size);
  };
  size_t run = first;  // the first item of the whole blocks that wait to be copied together
  for (; first + kBlock <= end; first += kBlock) {
    uint32_t written = 0;
    for (size_t i = 0; i < kBlock; ++i) written += is_written(first + i) ? 1U : 0U;
    const bool is_whole = written == kBlock;
    if (is_whole && first - run < kLongestRun) continue;
    if (run < first) copy(run, first - run);
    run = is_whole ? first : first + kBlock;
    if (written > 0 && !is_whole) copy_from_block(first, written, copy, is_written);
  }
  copy(run, first - run);
  for (; first < end; ++first) {
    if (is_written(first)) copy(first, 1);
  }
}

void copy_where(const char* from, char* to, size_t count, auto size, auto is_written) {
  in_parts(count, size,
           [=](size_t first, size_t items) { copy_part_where(from, to, first, first + items, size, is_written); });
}

void copy_changes(const Update& update, const Array& contents) {
  const bool is_bytewise = update.footprint->kind == signature::Footprint::Kind::kChangedBytes;
  const size_t unit = is_bytewise ? 1 : runtime::Shape{contents.shape().element, {}}.bytes();
  contents.read([&](const char* fresh) {
    with_size(unit, [&](auto size) {
      const auto differs = [=, old = update.original](size_t i) {
        return std::memcmp(fresh + i * size, old + i * size, size) != 0;
      };
      copy_where(fresh, update.destination, update.bytes / size, size, differs);
    });
  });
}

// Whether a list names every element, or none. In those cases the contents are fetched straight into the array, or not
// at all. It may also say `kSome` of either.
enum class Extent : uint8_t { kNone, kSome, kAll };

Extent extent_of(const runtime::Shape& shape, const char* list, size_t length) {
  if (shape.element == runtime::ElementType::kPred) {
    return std::memchr(list, 0, length) ? Extent::kSome : Extent::kAll;
  }
  if (!shape.dims.empty()) return Extent::kSome;
  const auto count = formats::load<int64_t>(list);
  return count <= 0 ? Extent::kNone : static_cast<size_t>(count) < length ? Extent::kSome : Extent::kAll;
}

void copy_listed(const Update& update, const runtime::Shape& shape, const char* list, const char* fresh, auto size) {
  if (shape.element == runtime::ElementType::kPred) {
    return copy_where(fresh, update.destination, update.length, size, [=](size_t i) { return list[i] != 0; });
  }
  if (shape.dims.empty()) return copy_bytes(fresh, update.destination, formats::load<size_t>(list) * size);
  for (const char* end = list + shape.bytes(); list != end; list += sizeof(size_t)) {
    const auto i = formats::load<size_t>(list);
    if (i < update.length) std::memcpy(update.destination + i * size, fresh + i * size, size);
  }
}

void apply_patch(const Update& update, const Array& list, const Array& patch) {
  const size_t count = list.shape().bytes() / sizeof(size_t);
  list.read([&](const char* positions) {
    patch.read([&](const char* fresh) {
      with_size(patch.shape().bytes() / count, [&](auto size) {
        for (size_t k = 0; k < count; ++k) {
          const auto i = formats::load<size_t>(positions + k * sizeof(size_t));
          if (i < update.length) std::memcpy(update.destination + i * size, fresh + k * size, size);
        }
      });
    });
  });
}

}  // namespace

formats::Bytes copy_original(const signature::Footprint& footprint, std::string_view elements) {
  const std::shared_ptr<char> copy = runtime::allocate_for_call(formats::Block::kAlignment, elements.size());
  copy_bytes(elements.data(), copy.get(), elements.size());
  const size_t stride = footprint.is_padding.size();
  for (size_t byte = 0; byte < stride; ++byte) {
    for (size_t i = byte; footprint.is_padding[byte] && i < elements.size(); i += stride) copy.get()[i] = 0;
  }
  return {{copy.get(), elements.size()}, copy};
}

void write_back(const Update& update, std::span<const Array> results) {
  if (const std::vector<size_t>& patches = update.footprint->patches; !patches.empty()) {
    for (size_t k = 0; k < patches.size(); ++k) {
      apply_patch(update, results[update.footprint->results[k]], results[patches[k]]);
    }
    return;
  }
  const Array& contents = results[update.result];
  if (update.footprint->kind == signature::Footprint::Kind::kAll || contents.shape().bytes() == 0) {
    return contents.download(update.destination);
  }
  if (update.footprint->needs_original()) return copy_changes(update, contents);
  for (const size_t result : update.footprint->results) {
    const runtime::Shape& shape = results[result].shape();
    results[result].read([&](const char* list) {
      const Extent extent = extent_of(shape, list, update.length);
      if (extent == Extent::kAll) contents.download(update.destination);
      if (extent != Extent::kSome) return;
      contents.read([&](const char* fresh) {
        with_size(contents.shape().bytes() / update.length,
                  [&](auto size) { copy_listed(update, shape, list, fresh, size); });
      });
    });
  }
}

}  // namespace offload::backend
