#include "core/hosts/group.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <limits>
#include <thread>
#include <utility>
#include <vector>

#include "core/hosts/mailbox.h"
#include "core/hosts/meeting.h"
#include "core/hosts/mpi.h"
#include "core/runtime/environment.h"
#include "core/runtime/types/error.h"

namespace offload::hosts {
namespace {

// A host that waits for longer than this at a meeting sleeps between its looks, and so leaves its core to others.
constexpr std::chrono::milliseconds kEagerWait(2);
constexpr std::chrono::microseconds kNap(100);

// As a multiple of that with a host that has joined. Hosts may take long to start, and to load their packages.
constexpr int kPatienceToJoin = 15;

constinit std::atomic<Group*> the_group = nullptr;

Mailbox::Seconds patience_with_hosts() {
  const std::string text = runtime::variable("OFFLOAD_HOST_TIMEOUT").value_or("20");
  double seconds = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), seconds).ptr == text.data() + text.size() && seconds >= 1)
    return Mailbox::Seconds(seconds);
  throw runtime::Error(fmt::format(R"(OFFLOAD_HOST_TIMEOUT must be 1 or more seconds, but is "{}")", text));
}

// MPI waits for ever for a host that has ended without joining, and cannot be called back.
std::unique_ptr<Mpi> start_mpi(const std::filesystem::path& fetched, Mailbox::Seconds patience) {
  std::promise<void> is_over;  // when it is destroyed
  std::thread([end = is_over.get_future(), patience] {
    if (end.wait_for(patience) != std::future_status::timeout) return;
    const std::string message = fmt::format(
        "ERROR: Offload has waited {:g} s for every host to call join_hosts, and ends the job.\n", patience.count());
    static_cast<void>(std::fputs(message.c_str(), stderr));
    std::_Exit(EXIT_FAILURE);
  }).detach();
  return std::make_unique<Mpi>(fetched);
}

// MPI moves data only while it is being called.
void drive(Mpi& mpi, Mpi::Request request) {
  while (!mpi.is_done(request)) std::this_thread::yield();
}

// Those of all hosts, by rank. `mpi` is null for one host.
std::vector<Intent> gather_intents(Mpi* mpi, const Intent& own) {
  if (!mpi) return {own};
  std::vector<Intent> all(static_cast<size_t>(mpi->count()));
  Mpi::Request request = mpi->gather(&own, all.data(), sizeof(Intent));
  const auto eager_until = std::chrono::steady_clock::now() + kEagerWait;
  while (!mpi->is_done(request))
    std::chrono::steady_clock::now() < eager_until ? std::this_thread::yield() : std::this_thread::sleep_for(kNap);
  return all;
}

int as_count(auto count) {
  if (std::cmp_less_equal(count, std::numeric_limits<int>::max())) return static_cast<int>(count);
  throw runtime::Error("an array is too large for one call of MPI. Send it in parts of less than 2 GiB.");
}

void exchange(Mpi& mpi, const Transfer& transfer) {
  const int bytes = as_count(bytes_of(transfer.type));
  std::vector<Mpi::Request> requests;
  if (transfer.from != kNobody)
    requests.push_back(mpi.receive(Mpi::Channel::kData, static_cast<int>(transfer.from), transfer.destination, bytes));
  if (transfer.to != kNobody)
    requests.push_back(mpi.send(Mpi::Channel::kData, static_cast<int>(transfer.to), transfer.source, bytes));
  for (const Mpi::Request request : requests) drive(mpi, request);
}

void move_data(Mpi& mpi, const Transfer& transfer) {
  const auto& [movement, type, source, destination, to, from, distance] = transfer;
  switch (movement) {
    case Movement::kSum:
      return drive(mpi, mpi.sum(source, destination, as_count(type.count()), type.element));
    case Movement::kGather:
      return drive(mpi, mpi.gather(source, destination, as_count(bytes_of(type))));
    case Movement::kShareSum:
      return drive(mpi, mpi.share_sum(source, destination, as_count(type.count() / mpi.count()), type.element));
    case Movement::kExchange:
      return exchange(mpi, transfer);
  }
}

}  // namespace

Group::Group(const std::filesystem::path& fetched_mpi) {
  if (launched_count() == 1) return;
  const Mailbox::Seconds patience = patience_with_hosts();
  mpi_ = start_mpi(fetched_mpi, kPatienceToJoin * patience);
  mailbox_ = std::make_unique<Mailbox>(*mpi_, patience);
}

Group& Group::join(const std::filesystem::path& fetched_mpi) {
  // Never destroyed: a plugin's threads use the store until the process is gone.
  static auto* const group = new Group(fetched_mpi);
  return *(the_group = group);
}

Group* Group::joined() { return the_group; }

int Group::rank() const { return mpi_ ? mpi_->rank() : 0; }
int Group::count() const { return mpi_ ? mpi_->count() : 1; }
runtime::KeyValueStore* Group::store() const { return mailbox_.get(); }

// The last turn never ends. If another thread is in a collective, the other hosts find this one lost.
void Group::leave() {
  if (!mpi_ || is_busy_.exchange(true)) return;
  const Intent own = Intent::to_leave();
  for (bool are_all_leaving = false; !are_all_leaving;)
    are_all_leaving = std::ranges::count(gather_intents(mpi_.get(), own), own) == count();
  mailbox_->close();
  mpi_->finalize();
}

Turn::Turn(Group& group, int64_t program) : group_(group), program_(program) {
  if (!group.is_busy_.exchange(true)) return;
  throw runtime::Error(
      "two calls that communicate with other hosts are running at once, so the hosts cannot agree on their order. "
      "Make all such calls from one task.");
}

void Turn::meet(std::string_view purpose) const {
  require_agreement(gather_intents(group_.mpi_.get(), Intent::of(purpose, program_)));
}

void Turn::make(const Transfer& transfer) const {
  for (const int64_t host : {transfer.to, transfer.from}) {
    if (host < kNobody || host >= group_.count()) throw ir::Error(fmt::format("there is no host {}", host));
  }
  require_agreement(gather_intents(group_.mpi_.get(), Intent::of(transfer, program_)));
  const size_t bytes = bytes_of(transfer.type);
  if (bytes == 0) return;
  const bool gets_nothing = transfer.movement == Movement::kExchange && transfer.from == kNobody;
  if (gets_nothing) std::memset(transfer.destination, 0, bytes);
  if (group_.mpi_) return move_data(*group_.mpi_, transfer);
  if (!gets_nothing) std::memcpy(transfer.destination, transfer.source, bytes);
}

}  // namespace offload::hosts
