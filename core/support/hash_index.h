// Finds items by their hashes, where what they are compared by is kept elsewhere. It is one flat array, since a node
// for each item would be most of what a pass allocates.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace offload {

template <class Item>
class HashIndex {
 public:
  std::optional<Item> find(uint64_t hash, const auto& matches) const {
    const uint32_t tag = tag_of(hash);
    for (size_t at = tag; !slots_.empty() && slot(at).tag != 0; ++at) {
      if (slot(at).tag == tag && matches(slot(at).item)) return slot(at).item;
    }
    return std::nullopt;
  }

  void insert(uint64_t hash, Item item) {
    if (2 * ++count_ > slots_.size()) {
      for (const Slot& old : std::exchange(slots_, std::vector<Slot>(std::max(2 * slots_.size(), kFirstSize)))) {
        if (old.tag != 0) put(old);
      }
    }
    put({tag_of(hash), item});
  }

 private:
  static constexpr size_t kFirstSize = 64;

  struct Slot {
    uint32_t tag = 0;  // if it is empty
    Item item{};
  };

  static uint32_t tag_of(uint64_t hash) { return static_cast<uint32_t>((hash * 0x9e3779b97f4a7c15) >> 32) | 1U << 31; }
  const Slot& slot(size_t at) const { return slots_[at & (slots_.size() - 1)]; }

  void put(const Slot& added) {
    size_t at = added.tag;
    while (slot(at).tag != 0) ++at;
    slots_[at & (slots_.size() - 1)] = added;
  }

  std::vector<Slot> slots_;
  size_t count_ = 0;
};

}  // namespace offload
