#include "core/ir/place.h"

#include <mutex>
#include <set>

namespace offload::ir {

Place Place::at(std::string_view file, int32_t line) {
  static auto& files = *new std::set<std::string>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return {&*files.emplace(file).first, line};
}

}  // namespace offload::ir
