#include "core/jit/run.h"

#include <algorithm>
#include <cstring>
#include <exception>
#include <optional>
#include <vector>

#include "core/jit/code.h"
#include "core/kernels/ffi.h"
#include "core/kernels/list.h"
#include "core/kernels/support/subnormals.h"
#include "core/kernels/timings.h"

namespace offload::jit {
namespace {

namespace ffi = ::xla::ffi;
using kernels::Workers;

// Waking a thread costs about as much as a few tasks. It pays for a loop of this many, or if more loops follow.
constexpr int64_t kTasksWorthWaking = 12;

constexpr int64_t kCopyPiece = int64_t{1} << 17;

constinit const std::atomic<int> kNever = 0;
constinit std::atomic<const std::atomic<int>*> watched = &kNever;

kernels::Call decode_call(const char* names, const int64_t* numbers, void* const* buffers) {
  const int64_t operands = *numbers++;
  const int64_t results = *numbers++;
  const int64_t attributes = *numbers++;
  kernels::Call call;
  for (int64_t i = 0; i < operands + results; ++i) {
    const auto element = static_cast<ir::Element>(*numbers++);
    const std::span shape(numbers + 1, static_cast<size_t>(*numbers));
    numbers += 1 + shape.size();
    (i < operands ? call.operands : call.results).push_back({buffers[i], {shape.rbegin(), shape.rend()}, element});
  }
  for (int64_t i = 0; i < attributes; ++i) call.attributes.emplace(names += std::strlen(names) + 1, *numbers++);
  return call;
}

// One run of an entry.
class Execution : public Runtime {
 public:
  Execution(int64_t code, const Workers& workers, bool is_interruptible) : code_(code), workers_(workers) {
    run_tasks = method<&Execution::share>;
    call_kernel = method<&Execution::call>;
    copy = method<&Execution::copy_block>;
    settle = method<&Execution::settle_blocks>;
    is_stopped = is_interruptible ? watched.load() : &kNever;
    if (kernels::is_timing()) enter_site = method<&Execution::time>, time(0);
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
    if (*is_stopped != 0) throw std::runtime_error("it was interrupted");
  }

 private:
  template <auto kMethod, class Result, class... Args>
  static Result method(Runtime* runtime, Args... args) noexcept {
    return (static_cast<Execution*>(runtime)->*kMethod)(args...);
  }

  void time(int64_t site) {
    stopwatch_.reset();
    stopwatch_.emplace(kernels::Timings::Kind{kTarget, {}, {}, {code_, site_ = site}});
  }

  void share(Task task, const void* captures, int64_t tasks, int64_t weight, int64_t most_workers) {
    tasks_so_far_ += tasks * (weight - 1);
    for_each(tasks, most_workers, [&](size_t i, size_t worker) {
      task(this, captures, static_cast<int64_t>(i), static_cast<int64_t>(worker));
    });
  }

  void for_each(int64_t tasks, int64_t most_workers, const auto& body) {
    tasks_so_far_ += tasks;
    if (tasks == 1 || tasks_so_far_ < kTasksWorthWaking) {
      for (int64_t i = 0; i < tasks; ++i) body(static_cast<size_t>(i), 0);
    } else {
      workers_.at_most(static_cast<size_t>(most_workers)).for_each_in_runs(static_cast<size_t>(tasks), body);
    }
  }

  bool call(const char* names, const int64_t* numbers, void* const* buffers) {
    try {
      const auto* kernel = std::ranges::find(kernels::kKernels, std::string_view(names), &kernels::Descriptor::target);
      stopwatch_.reset();
      kernels::run_timed(**kernel, decode_call(names, numbers, buffers), workers_);
      if (enter_site) time(site_);
      return true;
    } catch (...) {
      failure_ = std::current_exception();
      return false;
    }
  }

  void copy_block(void* to, const void* from, int64_t bytes) {
    for_each((bytes + kCopyPiece - 1) / kCopyPiece, kMostTasks, [&](size_t piece, size_t /*worker*/) {
      const int64_t start = static_cast<int64_t>(piece) * kCopyPiece;
      std::memcpy(static_cast<char*>(to) + start, static_cast<const char*>(from) + start,
                  static_cast<size_t>(std::min(kCopyPiece, bytes - start)));
    });
  }

  void settle_blocks(int64_t count, void** from, void* const* to, const int64_t* bytes) {
    for (int64_t i = 0; i < count; ++i) {
      if (from[i] == to[i]) continue;
      void** const tenant = std::find(from + i + 1, from + count, to[i]);
      if (tenant == from + count) {
        copy_block(to[i], from[i], bytes[i]);
      } else {
        std::swap_ranges(static_cast<char*>(to[i]), static_cast<char*>(to[i]) + bytes[i], static_cast<char*>(from[i]));
        *tenant = from[i];
      }
    }
  }

  int64_t code_;
  const Workers& workers_;
  int64_t site_ = 0;
  std::optional<kernels::Stopwatch> stopwatch_;
  int64_t tasks_so_far_ = 0;
  std::exception_ptr failure_;
};

ffi::Error execute(ffi::ThreadPool pool, ffi::RunId id, ffi::RemainingArgs operands, ffi::RemainingRets results,
                   int64_t code) {
  return kernels::reporting_errors(kTarget, [&] {
    std::vector<void*> buffers;
    buffers.reserve(operands.size() + results.size());
    for (size_t i = 0; i < operands.size(); ++i) buffers.push_back(operands.get<ffi::AnyBuffer>(i)->untyped_data());
    for (size_t i = 0; i < results.size(); ++i)
      buffers.push_back(results.get<ffi::AnyBuffer>(i).value()->untyped_data());
    run(code, buffers.data(), kernels::workers_of(pool), id.run_id == kInterruptibleRun);
  });
}

}  // namespace

void run(int64_t fingerprint, void* const* buffers, const Workers& workers, bool is_interruptible) {
  const Entry entry = find_entry(fingerprint);
  if (!entry) throw std::invalid_argument("its code is not loaded");
  const kernels::KeepSubnormals scope;
  Execution execution(fingerprint, workers, is_interruptible);
  entry(&execution, buffers);
  execution.rethrow();
}

void watch(const std::atomic<int>& flag) { watched = &flag; }

void* handler() {
  XLA_FFI_Handler* function = [](XLA_FFI_CallFrame* frame) {
    // Never destroyed, because XLA's threads may outlive this library's statics.
    static const auto* const binding = ffi::Ffi::Bind()
                                           .Ctx<ffi::ThreadPool>()
                                           .Ctx<ffi::RunId>()
                                           .RemainingArgs()
                                           .RemainingRets()
                                           .Attr<int64_t>(std::string(kCodeAttribute))
                                           .To(execute)
                                           .release();
    return binding->Call(frame);
  };
  return reinterpret_cast<void*>(function);
}

}  // namespace offload::jit
