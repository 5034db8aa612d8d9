#include "core/kernels/collective/collective.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

#include "core/hosts/group.h"

namespace offload::kernels {
namespace {

// The most that one run keeps.
constexpr std::size_t kMostKeptBytes = std::size_t{1} << 31;

// A collective at its place in a run.
struct Step {
  hosts::Transfer transfer;
  std::span<char> result;
  std::int64_t token = 0;
  std::size_t kept_for = 0;
  std::int64_t epoch = 0;
};

}  // namespace

class Conversation::State {
 public:
  State(std::int64_t program, bool is_trial) : turn_(*hosts::Group::joined(), program), is_trial_(is_trial) {}

  bool is_trial() const { return is_trial_; }

  // Each chain of tokens counts up from 0, so whichever is ahead makes the transfers, in order.
  void take(const Step& step) {
    const std::scoped_lock lock(mutex_);
    if (step.token != made_) return recall(step);
    turn_.make(step.transfer);
    ++made_;
    if (step.kept_for != 0) keep(step);
  }

 private:
  struct Kept {
    std::int64_t epoch = 0;
    std::unordered_map<std::int64_t, std::string> results;  // by token
    std::size_t bytes = 0;
  };

  void keep(const Step& step) {
    Kept& kept = kept_[step.kept_for];
    if (kept.epoch != step.epoch) {
      bytes_ -= kept.bytes;
      kept = {step.epoch, {}};
    }
    kept.results.try_emplace(step.token, step.result.data(), step.result.size());
    kept.bytes += step.result.size();
    bytes_ += step.result.size();
    if (bytes_ <= kMostKeptBytes) return;
    throw std::length_error(
        "a derivative needs more than 2 GiB of what other hosts have sent. Take it over fewer steps.");
  }

  void recall(const Step& step) {
    const auto& results = kept_[step.kept_for].results;
    const auto found = results.find(step.token);
    require(found != results.end() && found->second.size() == step.result.size(), "a collective is out of order");
    std::ranges::copy(found->second, step.result.begin());
  }

  const hosts::Turn turn_;
  const bool is_trial_;
  std::mutex mutex_;
  std::int64_t made_ = 0;
  std::unordered_map<std::size_t, Kept> kept_;  // by serial
  std::size_t bytes_ = 0;
};

namespace {

// There is at most one, since it holds the turn. Never destroyed, because XLA's threads may outlive this library's
// statics.
std::atomic<std::weak_ptr<Conversation::State>>& current_conversation() {
  static auto& current = *new std::atomic<std::weak_ptr<Conversation::State>>;
  return current;
}

std::int64_t decode_integer(const Array& scalar) {
  require(scalar.element == Element::kI64 && scalar.dimensions.empty(), "needs a 64-bit integer");
  return *static_cast<const std::int64_t*>(scalar.data);
}

ir::Type type_of(const Array& array) { return {array.element, {array.dimensions.rbegin(), array.dimensions.rend()}}; }

Step decode_step(const Call& call) {
  require_counts(call, 7, 0, 2, 2);
  const std::int64_t token = decode_integer(call.operands[0]);
  const Array& source = call.operands[5];
  const ir::Type result = type_of(call.result());
  return {.transfer = {decode_choice(call, "movement", Movement::kExchange), type_of(source), source.data,
                       call.result().data, decode_integer(call.operands[3]), decode_integer(call.operands[4]),
                       token - decode_integer(call.operands[2])},
          .result = {static_cast<char*>(call.result().data), hosts::bytes_of(result)},
          .token = token,
          .kept_for = decode_attribute(call, "kept_for", SIZE_MAX >> 1),
          .epoch = decode_integer(call.operands[6])};
}

void communicate(const Call& call, const Workers& /*workers*/) {
  const Step step = decode_step(call);
  const bool happens = *static_cast<const bool*>(call.operands[1].data);
  const std::shared_ptr<Conversation::State> conversation = current_conversation().load().lock();
  require(conversation != nullptr, "a program that communicates with other hosts can be run only by a call");
  if (happens && !conversation->is_trial()) {
    conversation->take(step);
  } else {
    std::ranges::fill(step.result, 0);
  }
  *static_cast<std::int64_t*>(call.results[1].data) = step.token + (happens ? 1 : 0);
}

}  // namespace

constinit const Descriptor kCollective = {.target = "offload_collective", .select = nullptr, .run = communicate};

Conversation::Conversation(std::int64_t program, bool is_trial) : state_(std::make_shared<State>(program, is_trial)) {
  current_conversation() = state_;
}

}  // namespace offload::kernels
