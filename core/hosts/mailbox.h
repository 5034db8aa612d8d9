// What hosts tell each other in the background: that they are alive, and the entries of a table that they share.
#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/hosts/mpi.h"
#include "core/runtime/key_value_store.h"

namespace offload::hosts {

// It has a thread of its own, which ends the job if it has not heard from some host for `patience`. Not every launcher
// does that for a process that dies, and none does for one that hangs or is cut off.
class Mailbox : public runtime::KeyValueStore {
 public:
  using Seconds = std::chrono::duration<double>;

  Mailbox(Mpi& mpi, Seconds patience);

  void put(std::string_view key, std::string_view value) override;
  std::optional<std::string> get(std::string_view key, std::chrono::milliseconds patience) override;

  // Returns once every host has closed its own, and no letter is under way.
  void close();

 private:
  // The first byte of a letter. That of an entry is followed by the key's length, the key and the value.
  enum class Subject : char { kAlive, kEntry, kFarewell };

  struct Letter {
    std::shared_ptr<std::string> text;
    Mpi::Request request{};
  };

  struct Peer {
    int rank = 0;
    std::optional<Letter> arriving = {};
    Seconds silence = {};
    bool has_closed = false;
  };

  void serve();
  // These need the lock.
  void post(Subject subject, std::string_view body = {});
  void collect(Peer& peer);
  void read(Peer& peer, std::string_view letter);
  void note_silence(Peer& peer, Seconds elapsed);

  Mpi& mpi_;
  const Seconds patience_;
  std::mutex mutex_;
  std::condition_variable has_new_entry_;
  std::map<std::string, std::string, std::less<>> table_;
  std::vector<Peer> peers_;
  std::list<Letter> leaving_;
  bool is_closed_ = false;
  std::thread thread_;
};

}  // namespace offload::hosts
