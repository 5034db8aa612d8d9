#include "core/kernels/sort/sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace offload::kernels {
namespace {

// What sorting takes for each key, in multiply-adds.
constexpr double kCostPerKey = 16;

// A column of so many keys is worth cutting into a piece for each worker.
constexpr size_t kLeastShared = size_t{1} << 16;

// One in so many keys, or fewer, are a few.
constexpr size_t kKeysPerFew = 256;

// Puts the smallest `count` keys before the others.
template <class Key>
void split(std::span<Key> keys, size_t count) {
  if (count > 0 && count < keys.size()) hwy::VQSelect(keys.data(), keys.size(), count, hwy::SortAscending());
}

template <class Key>
void sort_all(std::span<Key> keys, const Workers& workers) {
  const auto sort = [](std::span<Key> piece) { hwy::VQSort(piece.data(), piece.size(), hwy::SortAscending()); };
  if (workers.count() == 1 || keys.size() < kLeastShared) return sort(keys);
  size_t pieces = 1;
  const auto piece = [&](size_t i, size_t of) {
    return keys.subspan(keys.size() * i / of, keys.size() * (i + 1) / of - keys.size() * i / of);
  };
  for (; pieces < workers.count() && keys.size() >= pieces * kLeastShared; pieces *= 2) {
    workers.for_each(pieces,
                     [&](size_t i, size_t /*worker*/) { split(piece(i, pieces), piece(2 * i, 2 * pieces).size()); });
  }
  workers.for_each(pieces, [&](size_t i, size_t /*worker*/) { sort(piece(i, pieces)); });
}

template <class Key>
void sort_places(std::span<Key> keys, const Sorting& s, const Workers& workers) {
  split(keys, s.first);
  split(keys.subspan(s.first), s.count);
  sort_all(keys.subspan(s.first, s.count), workers);
}

template <class Key>
void sort_keys(const Sorting& s, size_t column, const Workers& workers) {
  const Key* const keys = static_cast<const Key*>(s.keys) + column * s.length;
  const std::span output(static_cast<Key*>(s.output) + column * s.length, s.length);
  if (keys != output.data()) std::ranges::copy(keys, keys + s.length, output.begin());
  sort_places(output, s, workers);
}

// One pass finds the few smallest keys, since nearly all others are above the largest of those so far.
template <class Key>
void find_smallest(std::span<const Key> keys, std::span<uint64_t> positions, size_t count) {
  std::vector<std::pair<Key, size_t>> heap(count);
  for (size_t i = 0; i < count; ++i) heap[i] = {keys[i], i};
  std::ranges::make_heap(heap);
  for (auto next = keys.begin() + std::ssize(heap);; ++next) {
    next = std::find_if(next, keys.end(), [bar = heap.front().first](Key key) { return key < bar; });
    if (next == keys.end()) break;
    std::ranges::pop_heap(heap);
    heap.back() = {*next, next - keys.begin()};
    std::ranges::push_heap(heap);
  }
  // Taken in the order of their positions, each is still in its first place when it is moved to the front.
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(heap, {}, &std::pair<Key, size_t>::second);
  for (size_t i = 0; i < count; ++i) std::swap(positions[i], positions[heap[i].second]);
  std::ranges::sort(heap);
  std::ranges::transform(heap, positions.begin(), &std::pair<Key, size_t>::second);
}

// Each position goes into the low bits of a word, below as much of its key as there is room for. Keys that differ only
// in the bits that were cut off are then put in order among themselves.
template <class Key>
void sort_positions(const Sorting& s, size_t column, const Workers& workers) {
  const std::span keys(static_cast<const Key*>(s.keys) + column * s.length, s.length);
  const std::span words(static_cast<uint64_t*>(s.output) + column * s.length, s.length);
  const size_t leading = s.first + s.count;
  if (leading > 0 && leading * kKeysPerFew <= s.length) return find_smallest(keys, words, leading);
  const auto position_bits = static_cast<int>(std::bit_width(s.length));
  const uint64_t position_mask = (uint64_t{1} << position_bits) - 1;
  Key least = keys[0], most = keys[0];
  for (const Key key : keys) least = std::min(least, key), most = std::max(most, key);
  const auto above_least = [&](Key key) { return static_cast<uint64_t>(key) - static_cast<uint64_t>(least); };
  const int cut = std::max(0, static_cast<int>(std::bit_width(above_least(most))) + position_bits - 64);
  for (size_t i = 0; i < s.length; ++i) words[i] = (above_least(keys[i]) >> cut << position_bits) | i;
  sort_places(words, s, workers);

  if (cut > 0 && s.count > 0) {
    const auto prefix = [&](uint64_t word) { return word >> position_bits; };
    const auto whole = [&](uint64_t word) { return std::pair(keys[word & position_mask], word); };
    // Those beside the exact places may tie with the ones at their ends.
    const std::span places = words.subspan(s.first, s.count);
    const uint64_t low = prefix(places.front()), high = prefix(places.back());
    auto run = std::partition(words.begin(), places.begin(), [&](uint64_t word) { return prefix(word) != low; });
    const auto end = std::partition(places.end(), words.end(), [&](uint64_t word) { return prefix(word) == high; });
    while ((run = std::ranges::adjacent_find(run, end, {}, prefix)) != end) {
      const auto next = std::find_if(run, end, [&](uint64_t word) { return prefix(word) != prefix(*run); });
      if (!std::ranges::is_sorted(run, next, {}, whole)) std::ranges::sort(run, next, {}, whole);
      run = next;
    }
  }
  for (uint64_t& word : words) word &= position_mask;
}

}  // namespace

void sort_columns(const Sorting& s, const Workers& workers) {
  const auto sort_column = s.gives_positions ? (s.is_wide ? sort_positions<int64_t> : sort_positions<int32_t>)
                                             : (s.is_wide ? sort_keys<int64_t> : sort_keys<int32_t>);
  if (s.columns == 1) return sort_column(s, 0, workers);
  const Workers some = workers.limited_to(kCostPerKey * static_cast<double>(s.length * s.columns));
  const size_t tasks = std::min(s.columns, 8 * some.count());
  some.for_each(tasks, [&](size_t task, size_t /*worker*/) {
    for (size_t j = s.columns * task / tasks; j < s.columns * (task + 1) / tasks; ++j) sort_column(s, j, Workers());
  });
}

}  // namespace offload::kernels
