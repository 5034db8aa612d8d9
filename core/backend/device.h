#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/backend/platform.h"

namespace offload::backend {

// Where a program runs and an array lives: one of a platform's chips, or several in some order. There is one object for
// each, which stays for the life of the process, so devices are compared by address.
class Device {
 public:
  // `chips` are positions in the platform's list.
  static const Device& of(const Platform& platform, const std::vector<size_t>& chips);
  // "cpu", "cuda", "tpu" or the path of a plugin, and then perhaps a position counted from 0, as in "cuda:1".
  // Without one, it is this host's first chip.
  static const Device& open(std::string_view name);
  // The one that OFFLOAD_DEVICE names, or else the fastest that is installed and has its hardware. If that cannot
  // start, it says why instead of taking a slower one.
  static const Device& best();
  // This host's chips of each plugin that is installed, has its hardware and starts, the fastest kind first.
  static std::vector<const Device*> available();

  const Platform& platform() const { return platform_; }
  const std::vector<size_t>& chips() const { return chips_; }
  // The places among those of the chips that are this host's.
  const std::vector<size_t>& local_places() const { return local_places_; }
  bool spans_hosts() const { return local_places_.size() < chips_.size(); }
  // Throws unless it is this host's alone, or has chips of every host.
  void require_reach() const;
  bool is_one_cpu() const { return platform().kind() == "cpu" && chips().size() == 1; }
  // What they all are.
  const runtime::Chip& chip() const { return platform_.chips()[chips_[0]]; }
  // Such as "cuda:1", or "cpu:0,1,2,3".
  std::string name() const;

  // Throws OutOfMemory at once if some chip lacks that many free bytes. A plugin may wait long for them, or log pages.
  void require_room(int64_t bytes) const;

  bool operator==(const Device& other) const { return this == &other; }

 private:
  Device(const Platform& platform, std::vector<size_t> chips);

  const Platform& platform_;
  std::vector<size_t> chips_;
  std::vector<size_t> local_places_;
};

}  // namespace offload::backend
