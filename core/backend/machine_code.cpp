#include "core/backend/machine_code.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "core/backend/cache.h"
#include "core/jit/compiler.h"
#include "core/kernels/support/machine.h"
#include "core/support/progress.h"

namespace offload::backend {
namespace {

jit::Code load(const std::string& source, const std::optional<Cache>& cache) {
  const int64_t fingerprint = jit::fingerprint(source);
  if (jit::Code known = jit::find_code(fingerprint)) return known;
  const Cache::Key key = Cache::key({jit::describe_compiler(), source});
  std::optional<std::string> object = cache ? cache->find(key) : std::nullopt;
  if (!object) {
    object = jit::compile(source);
    if (cache) cache->store(key, [&] { return *object; });
  }
  return jit::load_code(fingerprint, *object);
}

}  // namespace

jit::Code load_machine_code(std::span<const std::string> sources) {
  const Activity activity("LLVM");
  const std::optional<Cache> cache = Cache::from_environment();
  const auto all = std::make_shared<std::vector<jit::Code>>(sources.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < sources.size(); i = next++) (*all)[i] = load(sources[i], cache);
  };
  std::vector<std::future<void>> helpers;
  for (size_t i = 1; i < std::min(sources.size(), kernels::usable_cores()); ++i)
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
  return all;
}

}  // namespace offload::backend
