offload_add_component(offload_hosts PUBLIC offload_ir offload_runtime
  PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
