#include "core/kernels/routines/library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>

namespace offload::kernels {

Library::Library(const char* name, const char* remedy) : handle_(dlopen(name, RTLD_LAZY | RTLD_LOCAL)) {
  if (!handle_) throw std::runtime_error(fmt::format("{} cannot be loaded. {}", name, remedy));
}

bool Library::is_loaded(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

bool Library::has(const char* symbol) const { return dlsym(handle_, symbol) != nullptr; }

void* Library::address(const std::string& symbol) const {
  void* const found = dlsym(handle_, symbol.c_str());
  if (!found) throw std::runtime_error(fmt::format("the library has no function {}", symbol));
  return found;
}

}  // namespace offload::kernels
