// What generated code and the library that runs it agree on.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace offload::jit {

// The custom call that runs generated code, and its attribute, which is the code's `fingerprint`.
inline constexpr std::string_view kTarget = "offload_generated";
inline constexpr std::string_view kCodeAttribute = "code";

// The name of a source's one public function, which is an Entry.
inline constexpr std::string_view kEntryName = "entry";

// A loop is cut into at most so many tasks, however many threads there are.
inline constexpr int64_t kMostTasks = 256;

// The launch id of a run that Ctrl-C may stop.
inline constexpr int kInterruptibleRun = 0x0ff10ad;

struct Runtime;

// `buffers` has the operands and then the results.
using Entry = void (*)(Runtime* runtime, void* const* buffers);
using Task = void (*)(Runtime* runtime, const void* captures, int64_t task, int64_t worker);

// Generated code finds these by their offsets.
struct Runtime {
  // Runs each task below `tasks`, on workers whose numbers are below `most_workers`. Each is likely to take
  // as long as `weight` of the shortest tasks.
  void (*run_tasks)(Runtime*, Task, const void* captures, int64_t tasks, int64_t weight,
                    int64_t most_workers) = nullptr;

  // Runs a kernel, and returns whether it succeeded. `names` has the target and then each attribute's name, each with a
  // zero byte after it. `numbers` has how many operands, results and attributes there are; then for each array its
  // ir::Element, its rank and its sizes; and then each attribute's value.
  bool (*call_kernel)(Runtime*, const char* names, const int64_t* numbers, void* const* buffers) = nullptr;

  void (*copy)(Runtime*, void* to, const void* from, int64_t bytes) = nullptr;

  // Copies each of `count` blocks to its destination, which may be where another of the same size is now.
  void (*settle)(Runtime*, int64_t count, void** from, void* const* to, const int64_t* bytes) = nullptr;

  // Says that the time from now on is that of a *site*: a long loop, or as 0 all else. Null unless a profile is taken.
  void (*enter_site)(Runtime*, int64_t site) = nullptr;

  // Once this is not zero, long loops end the function that they are in.
  const std::atomic<int>* is_stopped = nullptr;
};

}  // namespace offload::jit
