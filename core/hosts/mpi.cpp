#include "core/hosts/mpi.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "core/runtime/environment.h"
#include "core/runtime/types/error.h"

namespace offload::hosts {
namespace {

constexpr int kThreadSerialized = 2;
constexpr std::chrono::seconds kLongestAbort(3);

// Room for either library's MPI_Status.
using Status = std::array<int64_t, 8>;

// A library has to come from the same MPI as the launcher, or each process would take itself for the only one.
std::vector<std::string> library_candidates(const std::filesystem::path& fetched) {
  if (const auto named = runtime::variable("OFFLOAD_MPI_LIBRARY"); named && !named->empty()) return {*named};
  if (runtime::variable("OMPI_COMM_WORLD_SIZE")) return {"libmpi.so.40"};
  std::error_code ignored;
  return {std::filesystem::weakly_canonical(fetched, ignored), "libmpi.so.12", "libmpich.so.12", "libmpi.so.40"};
}

void* load_mpi(const std::filesystem::path& fetched) {
  std::string reasons;
  for (const std::string& candidate : library_candidates(fetched)) {
    if (void* library = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL)) return library;
    reasons += fmt::format("\n  {}", dlerror());
  }
  throw runtime::Error(
      "several hosts need MPI, and no library of it could be loaded. Run `make mpi` in Offload's folder, or set "
      "OFFLOAD_MPI_LIBRARY to the libmpi.so that goes with your launcher." +
      reasons);
}

// Julia stops its threads for the collector by way of SIGSEGV, which MPI's transports would take for a crash.
class KeptFaultHandler {
 public:
  KeptFaultHandler() { sigaction(SIGSEGV, nullptr, &before_); }
  KeptFaultHandler(const KeptFaultHandler&) = delete;
  KeptFaultHandler& operator=(const KeptFaultHandler&) = delete;
  ~KeptFaultHandler() { sigaction(SIGSEGV, &before_, nullptr); }

 private:
  struct sigaction before_{};
};

// UCX would otherwise handle signals, and patch the allocator while other threads are in it.
void keep_ucx_unobtrusive() {
  runtime::Variables settings = {{"UCX_ERROR_SIGNALS", ""}, {"UCX_MEM_EVENTS", "no"}, {"UCX_MEMTYPE_CACHE", "no"}};
  std::erase_if(settings, [](const auto& entry) { return runtime::variable(entry.first).has_value(); });
  runtime::set_variables(settings);
}

}  // namespace

int launched_count() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const std::string text = runtime::variable(name).value_or("");
    int count = 0;
    std::from_chars(text.data(), text.data() + text.size(), count);
    if (count > 0) return count;
  }
  return 1;
}

template <class... Args>
void Mpi::call(const char* name, Args... args) {
  const std::scoped_lock lock(mutex_);
  void*& function = functions_[name];
  if (!function) function = dlsym(library_, name);
  if (!function) throw runtime::Error(fmt::format("the MPI library has no {}. It needs to implement MPI 3.", name));
  if (const int code = reinterpret_cast<int (*)(Args...)>(function)(args...))
    throw runtime::Error(fmt::format("{} failed with the code {}", name, code));
}

template <class... Args>
Mpi::Request Mpi::start(const char* name, Args... args) {
  Request request{};
  call(name, args..., world_, &request);
  return request;
}

Mpi::Mpi(const std::filesystem::path& fetched) {
  const KeptFaultHandler handler;
  keep_ucx_unobtrusive();
  library_ = load_mpi(fetched);
  is_open_mpi_ = dlsym(library_, "ompi_mpi_comm_world") != nullptr;
  byte_ = constant(0x4c00010d, "ompi_mpi_byte");
  sum_ = constant(0x58000003, "ompi_mpi_op_sum");

  int is_started = 0;
  call("MPI_Initialized", &is_started);
  if (is_started != 0) throw runtime::Error("other code in this process has started MPI, and Offload cannot share it");
  int threading = 0;
  call("MPI_Init_thread", nullptr, nullptr, kThreadSerialized, &threading);
  if (threading < kThreadSerialized) throw runtime::Error("the MPI library was built without support for threads");
  world_ = constant(0x44000000, "ompi_mpi_comm_world");
  call("MPI_Comm_rank", world_, &rank_);
  call("MPI_Comm_size", world_, &count_);
  if (count_ != launched_count()) {
    throw runtime::Error(
        fmt::format("{} processes were launched, but MPI has found {}. Use the mpiexec that goes with the MPI library, "
                    "or set OFFLOAD_MPI_LIBRARY. Under Slurm, give srun the option --mpi=pmi2 or --mpi=pmix.",
                    launched_count(), count_));
  }
}

Mpi::Handle Mpi::constant(Handle in_mpich, const char* in_open_mpi) const {
  return is_open_mpi_ ? reinterpret_cast<Handle>(dlsym(library_, in_open_mpi)) : in_mpich;
}

// Unsigned integers wrap around, as Julia's do.
Mpi::Handle Mpi::summed_type(ir::Element element) const {
  using enum ir::Element;
  if (element == kI8) return constant(0x4c00013b, "ompi_mpi_uint8_t");
  if (element == kI32) return constant(0x4c00043d, "ompi_mpi_uint32_t");
  if (element == kI64) return constant(0x4c00083e, "ompi_mpi_uint64_t");
  if (element == kF32) return constant(0x4c00040a, "ompi_mpi_float");
  if (element == kF64) return constant(0x4c00080b, "ompi_mpi_double");
  throw ir::Error(fmt::format("MPI cannot add elements of {}", name(element)));
}

Mpi::Request Mpi::sum(const void* from, void* to, int elements, ir::Element element) {
  return start("MPI_Iallreduce", from, to, elements, summed_type(element), sum_);
}

Mpi::Request Mpi::share_sum(const void* from, void* to, int elements_each, ir::Element element) {
  return start("MPI_Ireduce_scatter_block", from, to, elements_each, summed_type(element), sum_);
}

Mpi::Request Mpi::gather(const void* from, void* to, int bytes_each) {
  return start("MPI_Iallgather", from, bytes_each, byte_, to, bytes_each, byte_);
}

Mpi::Request Mpi::send(Channel channel, int host, const void* from, int bytes) {
  return start("MPI_Isend", from, bytes, byte_, host, static_cast<int>(channel));
}

Mpi::Request Mpi::receive(Channel channel, int host, void* to, int bytes) {
  return start("MPI_Irecv", to, bytes, byte_, host, static_cast<int>(channel));
}

bool Mpi::is_done(Request& request) {
  int flag = 0;
  Status status{};
  call("MPI_Test", &request, &flag, &status);
  return flag != 0;
}

std::optional<int> Mpi::probe(Channel channel, int host) {
  int flag = 0;
  Status status{};
  call("MPI_Iprobe", host, static_cast<int>(channel), world_, &flag, &status);
  if (flag == 0) return std::nullopt;
  int bytes = 0;
  call("MPI_Get_count", &status, byte_, &bytes);
  return bytes;
}

void Mpi::finalize() { call("MPI_Finalize"); }

void Mpi::abort() {
  std::thread([] { std::this_thread::sleep_for(kLongestAbort), std::_Exit(EXIT_FAILURE); }).detach();
  call("MPI_Abort", world_, EXIT_FAILURE);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace offload::hosts
