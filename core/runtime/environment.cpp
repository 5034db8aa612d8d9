#include "core/runtime/environment.h"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <string_view>
#include <vector>

namespace offload::runtime {

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

Variables set_variables(const Variables& variables) {
  static auto& lists = *new std::deque<std::vector<char*>>;
  static auto& entries = *new std::deque<std::string>;
  static std::mutex mutex;

  const std::scoped_lock lock(mutex);
  std::vector<char*>& list = lists.emplace_back();
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!variables.contains(std::string(text.substr(0, text.find('='))))) list.push_back(*entry);
  }
  Variables before;
  for (const auto& [name, value] : variables) {
    before[name] = variable(name);
    if (value) list.push_back(entries.emplace_back(name + "=" + *value).data());
  }
  list.push_back(nullptr);
  std::atomic_ref(environ).store(list.data());
  return before;
}

}  // namespace offload::runtime
