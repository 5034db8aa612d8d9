#include "core/backend/device.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>

#include "core/backend/plugins.h"
#include "core/backend/queue.h"

namespace offload::backend {
namespace {

// In bytes. For less, asking how much memory is free would take a noticeable part of a call.
constexpr int64_t kLargeAllocation = int64_t{1} << 16;

std::vector<std::string> usable_plugins() {
  std::vector<std::string> names;
  for (const char* name : {"tpu", "cuda"}) {
    if (has_plugin(name) && has_hardware(name)) names.emplace_back(name);
  }
  names.emplace_back("cpu");
  return names;
}

void check_chips(const Platform& platform, const std::vector<size_t>& chips) {
  if (chips.empty()) throw runtime::Error("no device was given");
  for (const size_t chip : chips) {
    if (chip >= platform.chips().size()) {
      throw runtime::Error(fmt::format("there is no device {0}:{1}: the last is {0}:{2}", platform.name().plugin, chip,
                                       platform.chips().size() - 1));
    }
    if (std::ranges::count(chips, chip) > 1) throw runtime::Error("a device was given twice");
  }
}

}  // namespace

Device::Device(const Platform& platform, std::vector<size_t> chips) : platform_(platform), chips_(std::move(chips)) {
  for (size_t place = 0; place < chips_.size(); ++place) {
    if (platform.chips()[chips_[place]].is_local) local_places_.push_back(place);
  }
}

const Device& Device::of(const Platform& platform, const std::vector<size_t>& chips) {
  static auto& known = *new std::map<std::pair<const Platform*, std::vector<size_t>>, std::unique_ptr<Device>>;
  static std::mutex mutex;

  check_chips(platform, chips);
  const std::scoped_lock lock(mutex);
  std::unique_ptr<Device>& device = known[{&platform, chips}];
  if (!device) device.reset(new Device(platform, chips));
  return *device;
}

const Device& Device::open(std::string_view name) {
  if (const size_t colon = name.rfind(':'); colon != std::string_view::npos) {
    size_t chip = 0;
    const auto [end, failure] = std::from_chars(name.data() + colon + 1, name.data() + name.size(), chip);
    if (failure == std::errc() && end == name.data() + name.size())
      return of(Platform::open({std::string(name.substr(0, colon))}), {chip});
  }
  const Platform& platform = Platform::open({std::string(name)});
  return of(platform, {platform.first_local_chip()});
}

const Device& Device::best() {
  const char* named = std::getenv("OFFLOAD_DEVICE");
  return open(named && *named ? named : usable_plugins().front());
}

std::vector<const Device*> Device::available() {
  std::vector<const Device*> devices;
  for (const std::string& plugin : usable_plugins()) {
    try {
      const Platform& platform = Platform::open({plugin});
      for (size_t chip = 0; chip < platform.chips().size(); ++chip) {
        if (platform.chips()[chip].is_local) devices.push_back(&of(platform, {chip}));
      }
    } catch (const runtime::Error&) {
      if (plugin == "cpu" && devices.empty()) throw;
    }
  }
  return devices;
}

// Every host comes to the meeting before each run, so none can be left out.
void Device::require_reach() const {
  if (!spans_hosts()) return;
  std::set<int64_t> absent;
  for (const runtime::Chip& chip : platform_.chips()) absent.insert(chip.host);
  for (const size_t chip : chips_) absent.erase(platform_.chips()[chip].host);
  if (absent.empty()) return;
  throw runtime::Error(fmt::format(
      "{} is not this host's. Use only this host's devices, or a mesh that has devices of every host.", name()));
}

void Device::require_room(int64_t bytes) const {
  const auto free_memory = [&](size_t chip) { return platform_.client().free_memory(chip).value_or(bytes); };
  for (const size_t place : local_places_) {
    const size_t chip = chips_[place];
    if (bytes < kLargeAllocation || free_memory(chip) >= bytes) continue;
    wait_for_queue();  // Runs hold their temporaries.
    if (const int64_t left = free_memory(chip); left < bytes) {
      throw runtime::OutOfMemory(fmt::format("{:.2f} GiB are needed, and {} has {:.2f} GiB free",
                                             static_cast<double>(bytes) / runtime::kGiB, name(),
                                             static_cast<double>(left) / runtime::kGiB));
    }
  }
}

std::string Device::name() const {
  const PlatformName& where = platform_.name();
  std::string text = fmt::format("{}:{}", where.plugin, fmt::join(chips_, ","));
  if (!where.topology.empty()) text += " of " + where.topology;
  if (where.cpu_chips > 1) text += fmt::format(" of {}", where.cpu_chips);
  return text;
}

}  // namespace offload::backend
