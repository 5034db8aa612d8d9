#include "core/backend/host_copies.h"

#include <algorithm>
#include <cstring>
#include <future>
#include <vector>

#include "core/kernels/support/machine.h"

namespace offload::backend {
namespace {

// Less than this is moved in the time that a thread takes to start.
constexpr size_t kLeastPartBytes = size_t{2} << 20;
constexpr size_t kMostParts = 4;

}  // namespace

void in_parts(size_t items, size_t item_bytes, const std::function<void(size_t, size_t)>& move) {
  const size_t worthwhile = items * item_bytes / kLeastPartBytes;
  if (worthwhile < 2) return move(0, items);
  const size_t parts = std::min({worthwhile, kernels::usable_cores(), kMostParts});
  const size_t each = items / parts;
  // If no thread can be had, a part runs when it is waited for.
  std::vector<std::future<void>> others;
  for (size_t part = 0; part + 1 < parts; ++part) others.push_back(std::async(std::cref(move), part * each, each));
  move((parts - 1) * each, items - (parts - 1) * each);
  for (std::future<void>& other : others) other.get();
}

void copy_bytes(const char* from, char* to, size_t count) {
  if (count > 0) in_parts(count, 1, [=](size_t first, size_t part) { std::memcpy(to + first, from + first, part); });
}

}  // namespace offload::backend
