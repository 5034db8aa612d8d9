// Memory that several readers can share.
#pragma once

#include <bit>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace offload::formats {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they lie in memory");

// Throws an Error unless the `count` bytes from `offset` on are among `size`.
void check_within(size_t offset, size_t count, size_t size);

// Bytes that do not change, and whatever keeps them alive. With no owner they are borrowed.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner = nullptr;

  const char* data() const { return view.data(); }
  size_t size() const { return view.size(); }
  // Throws an Error unless it is all there.
  Bytes slice(size_t offset, size_t count) const;
};

// New memory, zeroed and aligned so that a device can use it in place.
class Block {
 public:
  static constexpr size_t kAlignment = 64;

  explicit Block(size_t size);

  char* data() { return memory_.get(); }
  Bytes finish() && { return {{memory_.get(), size_}, std::move(memory_)}; }

 private:
  std::shared_ptr<char> memory_;
  size_t size_;
};

Bytes copy_of(std::string_view bytes);

template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace offload::formats
