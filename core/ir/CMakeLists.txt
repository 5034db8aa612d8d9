offload_add_component(offload_ir PUBLIC fmt::fmt)
