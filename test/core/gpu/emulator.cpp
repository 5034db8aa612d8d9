#include "test/core/gpu/emulator.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xla/ffi/api/ffi.h>

#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <vector>

#include "core/targets/gpu/codegen/kernels.h"

namespace offload::gpu {
namespace {

namespace ffi = xla::ffi;
using Launch = void (*)(void** pointers);

// A block's threads are coroutines that run from one barrier to the next. Their order changes each time, so that a
// missing barrier shows.
constexpr std::string_view kCuda = R"(
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <utility>
#define __device__
#define __global__
#define __forceinline__ static inline
#define __launch_bounds__(n)
#define __shared__ static
#define __popcll __builtin_popcountll
#define __clzll(x) ((x) ? __builtin_clzll(x) : 64)
#define __double2ll_rz(x) (fabs(x) < 0x1p63 ? (long long)(x) : 0)
#define __double2ull_rz(x) ((x) > -1 && (x) < 0x1p64 ? (unsigned long long)(x) : 0)
static struct { unsigned x; } threadIdx, blockIdx;
static ucontext_t scheduler, contexts[1024];
static bool is_done[1024];
static void** arguments;
static void __syncthreads() { swapcontext(&contexts[threadIdx.x], &scheduler); }
template <class T> static T __shfl_xor_sync(unsigned, T x, int distance) {
  static T all[1024];
  all[threadIdx.x] = x;
  __syncthreads();
  x = all[threadIdx.x ^ distance];
  __syncthreads();
  return x;
}
)";

constexpr std::string_view kLaunch = R"(
template <class... P, int... I> static void call(void (*f)(P...), std::integer_sequence<int, I...>) { f(P(arguments[I])...); }
template <class... P> static void call(void (*f)(P...)) { call(f, std::make_integer_sequence<int, sizeof...(P)>()); }
static void run_thread() { call(ENTRY); is_done[threadIdx.x] = true; }

extern "C" void launch(void** pointers) {
  constexpr size_t stack = 1 << 17;
  char* stacks = (char*)malloc(THREADS * stack);
  unsigned random = 1;
  arguments = pointers;
  for (blockIdx.x = 0; blockIdx.x < BLOCKS; ++blockIdx.x) {
    for (int i = 0; i < THREADS; ++i) {
      getcontext(&contexts[i]);
      contexts[i].uc_stack = {stacks + i * stack, 0, stack};
      contexts[i].uc_link = &scheduler;
      makecontext(&contexts[i], run_thread, 0);
      is_done[i] = false;
    }
    for (int done = 0; done < THREADS;) {
      const bool is_reversed = (random = random * 1664525 + 1013904223) >> 31;
      for (int i = 0; i < THREADS; ++i) {
        threadIdx.x = is_reversed ? THREADS - 1 - i : i;
        swapcontext(&scheduler, &contexts[threadIdx.x]);
        done += is_done[threadIdx.x];
      }
      if (done % THREADS != 0) abort();  // Some threads have passed a barrier by.
    }
  }
  free(stacks);
}
)";

Launch compile(const ir::Kernel& kernel) {
  static int serial = 0;
  const auto library = std::filesystem::temp_directory_path() / fmt::format("offload-{}-{}.so", getpid(), serial++);
  const std::string source = fmt::format("{}{}{}{}", kCuda, prelude(), kernel.source, kLaunch);
  const std::string command = fmt::format(
      "'{}' -std=c++17 -w -fPIC -shared -ffp-contract=off -DENTRY={} -DBLOCKS={} -DTHREADS={} -o '{}' -x c++ -",
      OFFLOAD_CXX, kEntry, kernel.blocks, kernel.threads, library.string());
  FILE* compiler = popen(command.c_str(), "w");  // NOLINT(bugprone-command-processor)
  std::fputs(source.c_str(), compiler);
  if (pclose(compiler) != 0) throw std::runtime_error("this does not compile:\n" + kernel.source);
  void* loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  std::filesystem::remove(library);
  return reinterpret_cast<Launch>(dlsym(loaded, "launch"));
}

ffi::Error run(ffi::RemainingArgs operands, ffi::RemainingRets results, int64_t launch) {
  std::vector<void*> pointers;
  pointers.reserve(operands.size() + results.size());
  for (size_t i = 0; i < operands.size(); ++i) pointers.push_back(operands.get<ffi::AnyBuffer>(i)->untyped_data());
  for (size_t i = 0; i < results.size(); ++i) pointers.push_back((*results.get<ffi::AnyBuffer>(i))->untyped_data());
  reinterpret_cast<Launch>(launch)(pointers.data());
  return ffi::Error::Success();
}

XLA_FFI_Error* handler(XLA_FFI_CallFrame* frame) {
  static const auto binding = ffi::Ffi::Bind().RemainingArgs().RemainingRets().Attr<int64_t>("launch").To(run);
  return binding->Call(frame);
}

}  // namespace

std::string emulated_launcher(runtime::Plugin& cpu, const ir::Kernel& kernel) {
  cpu.register_handler("emulated_kernel", reinterpret_cast<void*>(&handler));
  return fmt::format(
      R"(call_target_name = "emulated_kernel", api_version = 4 : i32, backend_config = {{launch = {} : i64}})",
      reinterpret_cast<intptr_t>(compile(kernel)));
}

}  // namespace offload::gpu
