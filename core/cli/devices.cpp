#include <fmt/format.h>

#include "core/backend/device.h"
#include "core/cli/commands.h"

namespace offload::cli {

Report devices(const Options& /*options*/) {
  using runtime::kGiB;
  const backend::Device& best = backend::Device::best();
  std::vector<const backend::Device*> found = backend::Device::available();
  std::erase(found, &best);
  found.insert(found.begin(), &best);

  Report report;
  Json::Array listed;
  for (const backend::Device* device : found) {
    const runtime::Chip& chip = device->chip();
    report.text +=
        fmt::format("{:8} {}{}\n", device->name(), chip.kind,
                    chip.memory > 0 ? fmt::format(", {:.1f} GiB", static_cast<double>(chip.memory) / kGiB) : "");
    listed.emplace_back(Json::Object{{"name", device->name()}, {"kind", chip.kind}, {"memory_bytes", chip.memory}});
  }
  report.json = {{"devices", std::move(listed)}};
  return report;
}

}  // namespace offload::cli
