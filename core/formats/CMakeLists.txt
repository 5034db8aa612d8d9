offload_add_component(offload_formats PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
