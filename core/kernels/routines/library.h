// Libraries that are loaded when they are first needed.
#pragma once

#include <string>

namespace offload::kernels {

class Library {
 public:
  // The one with that name that the process has already, as Julia has its own; or else the one that the loader finds.
  // Throws std::runtime_error, with the `remedy`. It is never unloaded.
  Library(const char* name, const char* remedy);

  static bool is_loaded(const char* name);

  // Itself or in a library that it needs.
  bool has(const char* symbol) const;
  void* address(const std::string& symbol) const;
  template <class Function>
  Function* find(const std::string& symbol) const {
    return reinterpret_cast<Function*>(address(symbol));
  }

 private:
  void* handle_;
};

}  // namespace offload::kernels
