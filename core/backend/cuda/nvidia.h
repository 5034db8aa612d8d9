// Calls into NVIDIA's libraries, which are loaded at run time and whose headers the build does not have.
#pragma once

#include <dlfcn.h>

namespace offload::backend::cuda {

// Whether the function is there, and returns 0.
template <class... Arguments>
bool call(void* library, const char* name, Arguments... arguments) {
  auto* const function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

}  // namespace offload::backend::cuda
