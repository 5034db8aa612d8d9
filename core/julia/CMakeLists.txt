add_library(offload SHARED
  api.cpp
  bind.cpp
  decode.cpp
  device.cpp
  device_entry.cpp
  entry.cpp
  exports.cpp
  host.cpp
  json.cpp
  launch.cpp
  loading.cpp
  placement.cpp
  profiling.cpp
  program.cpp
  rebuild.cpp
  safetensors.cpp
  saving.cpp
  shutdown.cpp
  unseen_memory.cpp)
target_link_libraries(offload PRIVATE
  offload_backend offload_eval offload_kernels offload_passes offload_saved julia::julia)
