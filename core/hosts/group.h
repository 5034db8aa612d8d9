// The processes that a launcher has started together. Each is a *host*, whether or not it has a machine to itself.
//
// A *collective* is something that all hosts do together, and in the same order. Each begins with a meeting, at which
// the hosts compare what they have come for. So a host that strays gets every host an error, where MPI alone would hang
// or mix up the data. For the same reason a host that ends goes to one last meeting.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <string_view>

#include "core/ir/type.h"
#include "core/runtime/key_value_store.h"
#include "core/support/movement.h"

namespace offload::hosts {

class Mailbox;
class Mpi;

inline constexpr int64_t kNobody = -1;

inline size_t bytes_of(const ir::Type& type) {
  return static_cast<size_t>(type.count() * ((width(type.element) + 7) / 8));
}

struct Transfer {
  Movement movement = Movement::kSum;
  ir::Type type;  // of what is sent
  const void* source = nullptr;
  void* destination = nullptr;  // apart from the source
  int64_t to = kNobody;         // of an exchange
  int64_t from = kNobody;
  int64_t distance = 0;  // if it is the derivative of an earlier transfer, how many have been made since that began
};

class Group {
 public:
  // The first call waits for all hosts. One host needs no MPI. `fetched_mpi` is the library from `make mpi`.
  static Group& join(const std::filesystem::path& fetched_mpi);
  // Null before that. The group stays for the life of the process.
  static Group* joined();

  int rank() const;
  int count() const;
  // Null for one host.
  runtime::KeyValueStore* store() const;

  // Waits until all hosts are leaving. Until then, their collectives fail.
  void leave();

 private:
  friend class Turn;

  explicit Group(const std::filesystem::path& fetched_mpi);

  std::unique_ptr<Mpi> mpi_;
  std::unique_ptr<Mailbox> mailbox_;
  std::atomic<bool> is_busy_ = false;
};

// The right to take part in collectives. Two threads have no order that all hosts share, so it is an error to ask for a
// turn during another. These functions throw a runtime::Error on every host if the hosts disagree, and move nothing.
class Turn {
 public:
  // `program` is the fingerprint of the program that has the turn. With 0, the other hosts may be running any.
  explicit Turn(Group& group, int64_t program = 0);
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { group_.is_busy_ = false; }

  // A meeting with nothing after it. `purpose` completes "host 1 is at ...".
  void meet(std::string_view purpose) const;
  void make(const Transfer& transfer) const;

 private:
  Group& group_;
  int64_t program_;
};

}  // namespace offload::hosts
