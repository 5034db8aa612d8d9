// The part of PJRT's FFI extension that registers handlers. The plugin implements it but ships no header for it, so
// these types mirror the binary layout that OpenXLA's pjrt_c_api_ffi_extension.h defines. Private to core/runtime.

#pragma once

#include <pjrt_c_api.h>

#include <cstddef>
#include <cstdint>

namespace offload::runtime::pjrt {

struct RegisterHandlerArgs {
  size_t struct_size = offsetof(RegisterHandlerArgs, traits) + sizeof(traits);
  const char* name;
  size_t name_size;
  void* handler;
  const char* platform;
  size_t platform_size;
  uint32_t traits;
};

struct FfiExtension {
  PJRT_Extension_Base base;
  void* unused_functions[2];
  PJRT_Error* (*register_handler)(RegisterHandlerArgs*);
};

}  // namespace offload::runtime::pjrt
