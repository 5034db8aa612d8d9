// The few functions of MPI that hosts need, from a library that is loaded at run time. It may have the binary interface
// of MPICH, as Intel's, Cray's and MVAPICH do, or that of Open MPI.
//
// Thread-safe. After the start no call blocks, so a host that hangs cannot keep the others from noticing. A failure
// within MPI ends the process, as it does by default.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>

#include "core/ir/type.h"

namespace offload::hosts {

// How many processes mpiexec or Slurm has started together with this one. It is 1 without either.
int launched_count();

class Mpi {
 public:
  // An int in MPICH, and a pointer in Open MPI. On x86-64 either is passed as the low bytes of one of these.
  using Handle = uintptr_t;
  enum class Request : Handle {};
  // Messages in different channels never match.
  enum class Channel : uint8_t { kData, kMail };

  // Loads the library that suits the launcher, and waits for all hosts. `fetched` is the one from `make mpi`.
  explicit Mpi(const std::filesystem::path& fetched);

  int rank() const { return rank_; }
  int count() const { return count_; }

  // These start a transfer, whose memory must stay until it `is_done`. Sums count elements, and the others bytes.
  Request sum(const void* from, void* to, int elements, ir::Element element);
  Request share_sum(const void* from, void* to, int elements_each, ir::Element element);
  Request gather(const void* from, void* to, int bytes_each);
  Request send(Channel channel, int host, const void* from, int bytes);
  Request receive(Channel channel, int host, void* to, int bytes);
  // It must not be asked again once it has said yes.
  bool is_done(Request& request);
  // The size of the next message from a host, if that has come.
  std::optional<int> probe(Channel channel, int host);

  void finalize();
  // Has the launcher end every host. This one ends even if the launcher does not answer.
  [[noreturn]] void abort();

 private:
  template <class... Args>
  void call(const char* name, Args... args);
  template <class... Args>
  Request start(const char* name, Args... args);
  Handle constant(Handle in_mpich, const char* in_open_mpi) const;
  Handle summed_type(ir::Element element) const;

  std::mutex mutex_;
  void* library_ = nullptr;
  std::map<std::string_view, void*> functions_;
  bool is_open_mpi_ = false;
  Handle world_ = 0;
  Handle byte_ = 0;
  Handle sum_ = 0;
  int rank_ = 0;
  int count_ = 1;
};

}  // namespace offload::hosts
