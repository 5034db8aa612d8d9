// Environment variables for a plugin to read. `setenv` may free the list that another thread is reading, so these put a
// new list in its place, and never free one.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace offload::runtime {

// By name. Nothing stands for a variable that is not set.
using Variables = std::map<std::string, std::optional<std::string>>;

std::optional<std::string> variable(const std::string& name);

// Returns what they were before.
Variables set_variables(const Variables& variables);

// Sets variables until the end of the scope.
class ScopedVariables {
 public:
  explicit ScopedVariables(const Variables& variables) : before_(set_variables(variables)) {}
  ScopedVariables(const ScopedVariables&) = delete;
  ScopedVariables& operator=(const ScopedVariables&) = delete;
  ~ScopedVariables() { set_variables(before_); }

 private:
  Variables before_;
};

}  // namespace offload::runtime
