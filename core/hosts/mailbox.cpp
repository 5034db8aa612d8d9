#include "core/hosts/mailbox.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <utility>

namespace offload::hosts {
namespace {

constexpr std::chrono::milliseconds kBetweenRounds(10);

// How often a host says that it is alive, within the time that the others wait for that.
constexpr int kBeats = 10;

// A longer round means that this host was suspended itself, as the others may have been.
constexpr Mailbox::Seconds kLongestRound(0.5);

}  // namespace

Mailbox::Mailbox(Mpi& mpi, Seconds patience) : mpi_(mpi), patience_(patience) {
  for (int rank = 0; rank < mpi.count(); ++rank) {
    if (rank != mpi.rank()) peers_.push_back({rank});
  }
  thread_ = std::thread(&Mailbox::serve, this);
}

void Mailbox::put(std::string_view key, std::string_view value) {
  const size_t length = key.size();
  const std::string_view prefix(reinterpret_cast<const char*>(&length), sizeof(length));
  const std::scoped_lock lock(mutex_);
  table_[std::string(key)] = value;
  has_new_entry_.notify_all();
  post(Subject::kEntry, std::string(prefix).append(key).append(value));
}

std::optional<std::string> Mailbox::get(std::string_view key, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!has_new_entry_.wait_for(lock, patience, [&] { return table_.contains(key); })) return std::nullopt;
  return table_.find(key)->second;
}

void Mailbox::close() {
  {
    const std::scoped_lock lock(mutex_);
    post(Subject::kFarewell);
    is_closed_ = true;
  }
  thread_.join();
}

void Mailbox::serve() {
  Seconds since_beat{};
  for (auto last = std::chrono::steady_clock::now();;) {
    std::this_thread::sleep_for(kBetweenRounds);
    const auto now = std::chrono::steady_clock::now();
    const Seconds elapsed = std::min<Seconds>(now - std::exchange(last, now), kLongestRound);

    const std::scoped_lock lock(mutex_);
    if (since_beat += elapsed; since_beat > patience_ / kBeats) {
      post(Subject::kAlive);
      since_beat = {};
    }
    for (Peer& peer : peers_) {
      collect(peer);
      note_silence(peer, elapsed);
    }
    leaving_.remove_if([&](Letter& letter) { return mpi_.is_done(letter.request); });
    if (is_closed_ && leaving_.empty() && std::ranges::all_of(peers_, &Peer::has_closed)) return;
  }
}

void Mailbox::post(Subject subject, std::string_view body) {
  if (is_closed_) return;
  const auto text = std::make_shared<std::string>(static_cast<char>(subject) + std::string(body));
  for (const Peer& peer : peers_) {
    leaving_.push_back({text, mpi_.send(Mpi::Channel::kMail, peer.rank, text->data(), static_cast<int>(text->size()))});
  }
}

void Mailbox::collect(Peer& peer) {
  while (true) {
    if (!peer.arriving) {
      const std::optional<int> bytes = mpi_.probe(Mpi::Channel::kMail, peer.rank);
      if (!bytes) return;
      const auto text = std::make_shared<std::string>(static_cast<size_t>(*bytes), '\0');
      peer.arriving = {text, mpi_.receive(Mpi::Channel::kMail, peer.rank, text->data(), *bytes)};
    }
    if (!mpi_.is_done(peer.arriving->request)) return;
    read(peer, *peer.arriving->text);
    peer.arriving.reset();
  }
}

void Mailbox::read(Peer& peer, std::string_view letter) {
  const auto subject = static_cast<Subject>(letter.front());
  peer.silence = {};
  peer.has_closed |= subject == Subject::kFarewell;
  if (subject != Subject::kEntry) return;
  size_t length = 0;
  std::memcpy(&length, &letter[1], sizeof(length));
  const std::string_view entry = letter.substr(1 + sizeof(length));
  table_[std::string(entry.substr(0, length))] = entry.substr(length);
  has_new_entry_.notify_all();
}

// Whatever waits for the lost host cannot be called back, in MPI or on a device, so there is nothing to throw to.
void Mailbox::note_silence(Peer& peer, Seconds elapsed) {
  peer.silence += elapsed;
  if (peer.has_closed || peer.silence < patience_) return;
  const std::string message =
      fmt::format("ERROR: Offload has lost host {}: host {} has not heard from it for {:g} s, and ends the job.\n",
                  peer.rank, mpi_.rank(), patience_.count());
  static_cast<void>(std::fputs(message.c_str(), stderr));  // The launcher may be gone too.
  mpi_.abort();
}

}  // namespace offload::hosts
