// Finding PJRT plugins, and the hardware that they drive.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/runtime/plugin.h"

namespace offload::backend {

// Each takes "cpu", "cuda" or "tpu", and loads nothing.
bool has_hardware(std::string_view name);
bool has_plugin(std::string_view name);
bool is_known_plugin(std::string_view name);

// `name` is one of those, or else the path of a plugin.
std::shared_ptr<runtime::Plugin> load_plugin(const std::string& name);

}  // namespace offload::backend
