#include "core/runtime/handle.h"

#include "core/runtime/pjrt.h"

namespace offload::runtime {
namespace {

// A destructor has nobody to report a failure to.
template <typename Args>
void destroy(const PJRT_Api& api, PJRT_Error* (*function)(Args*), Args args) {
  pjrt::discard(api, function(&args));
}

}  // namespace

void Owner::operator()(PJRT_Buffer* buffer) const noexcept {
  destroy(*api, api->PJRT_Buffer_Destroy, OFFLOAD_PJRT_ARGS(PJRT_Buffer_Destroy, .buffer = buffer));
}

void Owner::operator()(PJRT_Client* connection) const noexcept {
  destroy(*api, api->PJRT_Client_Destroy, OFFLOAD_PJRT_ARGS(PJRT_Client_Destroy, .client = connection));
}

void Owner::operator()(PJRT_Event* event) const noexcept {
  destroy(*api, api->PJRT_Event_Destroy, OFFLOAD_PJRT_ARGS(PJRT_Event_Destroy, .event = event));
}

void Owner::operator()(PJRT_Executable* executable) const noexcept {
  destroy(*api, api->PJRT_Executable_Destroy, OFFLOAD_PJRT_ARGS(PJRT_Executable_Destroy, .executable = executable));
}

void Owner::operator()(PJRT_LoadedExecutable* executable) const noexcept {
  destroy(*api, api->PJRT_LoadedExecutable_Destroy,
          OFFLOAD_PJRT_ARGS(PJRT_LoadedExecutable_Destroy, .executable = executable));
}

void Owner::operator()(PJRT_TopologyDescription* topology) const noexcept {
  destroy(*api, api->PJRT_TopologyDescription_Destroy,
          OFFLOAD_PJRT_ARGS(PJRT_TopologyDescription_Destroy, .topology = topology));
}

}  // namespace offload::runtime
