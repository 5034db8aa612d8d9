offload_add_component(offload_ir HOT PUBLIC fmt::fmt)
