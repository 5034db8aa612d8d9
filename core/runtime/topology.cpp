#include "core/runtime/topology.h"

#include "core/runtime/pjrt.h"

namespace offload::runtime {

Topology::Topology(const Plugin& plugin, std::string_view name, const Settings& settings) {
  const PJRT_Api& api = plugin.api();
  const std::vector<PJRT_NamedValue> values = pjrt::named_values(settings);
  const auto made = OFFLOAD_PJRT_CALL(api, PJRT_TopologyDescription_Create, .topology_name = name.data(),
                                      .topology_name_size = name.size(), .create_options = values.data(),
                                      .num_options = values.size());
  handle_ = {made.topology, Owner{.api = &api}};

  const auto named = OFFLOAD_PJRT_CALL(api, PJRT_TopologyDescription_PlatformName, .topology = handle_.get());
  platform_ = {named.platform_name, named.platform_name_size};
  const auto found = OFFLOAD_PJRT_CALL(api, PJRT_TopologyDescription_GetDeviceDescriptions, .topology = handle_.get());
  for (PJRT_DeviceDescription* description : std::span(found.descriptions, found.num_descriptions)) {
    chips_.push_back(pjrt::describe(api, description));
  }
}

Compilation Topology::compile(std::string_view stablehlo, const CompileOptions& options) const {
  const Owner& owner = handle_.get_deleter();
  const PJRT_Program program = pjrt::program_of(stablehlo);
  const std::string proto = serialize(options);
  const auto compiled = OFFLOAD_PJRT_CALL(*owner.api, PJRT_Compile, .topology = handle_.get(), .program = &program,
                                          .compile_options = proto.data(), .compile_options_size = proto.size());
  return Compilation({compiled.executable, owner});
}

}  // namespace offload::runtime
