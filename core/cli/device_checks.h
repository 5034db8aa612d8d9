// Checks of a device's runtime, which no saved program can make.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/backend/device.h"

namespace offload::cli {

struct DeviceCheck {
  std::string_view name;
  std::string (*run)(const backend::Device& device);  // returns what it measured, and throws if the check fails
};

// The last one fills an accelerator's memory.
std::span<const DeviceCheck> device_checks();

}  // namespace offload::cli
