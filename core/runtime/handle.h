#pragma once

#include <memory>

// Declared here so that the users of the runtime never see pjrt_c_api.h.
// NOLINTBEGIN(readability-identifier-naming)
struct PJRT_Api;
struct PJRT_Buffer;
struct PJRT_Client;
struct PJRT_Device;
struct PJRT_Event;
struct PJRT_Executable;
struct PJRT_LoadedExecutable;
struct PJRT_TopologyDescription;
// NOLINTEND(readability-identifier-naming)

namespace offload::runtime {

// The deleter for everything that a plugin makes. Holding the client here, rather than beside the handle, makes it
// outlive the object in assignments as well as in destruction. Takes no lock of ours, so a finalizer may call it.
struct Owner {
  const PJRT_Api* api = nullptr;
  std::shared_ptr<PJRT_Client> client;

  void operator()(PJRT_Buffer* buffer) const noexcept;
  void operator()(PJRT_Client* connection) const noexcept;
  void operator()(PJRT_Event* event) const noexcept;
  void operator()(PJRT_Executable* executable) const noexcept;
  void operator()(PJRT_LoadedExecutable* executable) const noexcept;
  void operator()(PJRT_TopologyDescription* topology) const noexcept;
};

template <typename T>
using Handle = std::unique_ptr<T, Owner>;

}  // namespace offload::runtime
