#include "core/cli/device_checks.h"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <numeric>
#include <vector>

#include "core/backend/executable.h"
#include "core/cli/timing.h"
#include "core/ir/builder.h"

namespace offload::cli {
namespace {

using backend::Array;
using backend::Device;
using Words = std::vector<int64_t>;

void require(bool holds, const std::string& failure) {
  if (!holds) throw runtime::Error(failure);
}

Words counting(size_t length, int64_t first) {
  Words words(length);
  std::iota(words.begin(), words.end(), first);
  return words;
}

Array upload(const Device& device, const Words& words) {
  return Array::upload(device, {backend::shape_of({ir::Element::kI64, {std::ssize(words)}})}, words.data());
}

Words download(const Array& array) {
  Words words(array.shape().bytes() / sizeof(int64_t));
  array.download(words.data());
  return words;
}

std::string check_transfers(const Device& device) {
  std::string speeds;
  for (const size_t length : std::array<size_t, 5>{0, 1, 1001, 1 << 25, 1 << 25}) {
    Words words = counting(length, 7);
    const Stopwatch watch;
    const Array array = upload(device, words);
    array.tile(0).await();
    const double sent = watch.seconds();
    std::memset(words.data(), 0, length * sizeof(int64_t));
    const Stopwatch again;
    array.download(words.data());
    const double gigabytes = 1e-9 * static_cast<double>(array.shape().bytes());
    speeds = fmt::format("{:.1f} GB/s there, {:.1f} GB/s back", gigabytes / sent, gigabytes / again.seconds());
    require(words == counting(length, 7), fmt::format("an array of {} integers came back changed", length));
  }
  return speeds;
}

std::string check_donation(const Device& device) {
  constexpr size_t kLength = 1 << 20;
  constexpr int kUpdates = 100;
  ir::Builder b;
  const ir::ValueId next = b.apply(ir::Function::kAdd, {b.input({ir::Element::kI64, {kLength}}), b.integer(1)});
  const backend::Boundary boundary{.parameters = {{.reused_by = 0}}};
  const backend::Executable increment(device, backend::lower(std::move(b).finish({next}), device, {}, boundary));
  require(increment.compilation().memory().reused == kLength * sizeof(int64_t), "the result has memory of its own");

  const auto step = [&](const Array& array, bool may_reuse) {
    return std::move(increment.run(std::array{&array}, {may_reuse}).front());
  };
  const Array kept = upload(device, counting(kLength, 0));
  Array updated = step(kept, /*may_reuse=*/false);
  for (int i = 1; i < kUpdates; ++i) updated = step(updated, /*may_reuse=*/true);
  require(download(updated) == counting(kLength, kUpdates), "updates in place gave the wrong result");
  require(download(kept) == counting(kLength, 0), "an array that was not donated changed");
  return fmt::format("{} updates in place", kUpdates);
}

// Makes arrays of `bytes` on the device until one does not fit, or `most` do. Returns how many, and frees them.
int64_t fill(const Device& device, int64_t bytes, int64_t most) {
  constexpr double kLongestRefusal = 2;  // seconds
  ir::Builder b;
  const ir::ValueId filled = b.broadcast(b.input({ir::Element::kI64, {1}}), {1, bytes / 8});
  const backend::Module module = backend::lower(std::move(b).finish({filled}), device);
  const Array seed = upload(device, {1});
  std::vector<Array> arrays;
  Stopwatch watch;
  try {
    const backend::Executable executable(device, module);
    while (std::ssize(arrays) < most) {
      watch = {};
      Array array = std::move(executable.run(std::array{&seed}).front());
      backend::synchronize();
      arrays.push_back(std::move(array));
    }
  } catch (const runtime::OutOfMemory&) {
    require(watch.seconds() < kLongestRefusal, fmt::format("running out of memory took {:.0f} s", watch.seconds()));
  }
  return std::ssize(arrays);
}

std::string check_memory(const Device& device) {
  constexpr int64_t kPieces = 32;
  const int64_t memory = device.chip().memory;
  if (memory == 0) return "the plugin states no size";
  require(fill(device, 2 * memory, 1) == 0, "an array of twice the memory was not refused");
  if (device.platform().kind() == "cpu") return "too large an array is refused";

  const int64_t pieces = fill(device, memory / kPieces, kPieces + 1);
  require(pieces >= kPieces * 9 / 10, fmt::format("only {} parts in {} of the memory could be used", pieces, kPieces));
  require(fill(device, memory / 4 * 3, 1) == 1, "the memory of freed arrays could not hold a larger one");
  return fmt::format("refused after {:.1f} GiB, and then reused",
                     static_cast<double>(pieces * memory) / kPieces / runtime::kGiB);
}

}  // namespace

std::span<const DeviceCheck> device_checks() {
  static constexpr auto kChecks = std::to_array<DeviceCheck>(
      {{"transfers", check_transfers}, {"donation", check_donation}, {"running out of memory", check_memory}});
  return kChecks;
}

}  // namespace offload::cli
