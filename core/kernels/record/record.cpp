#include "core/kernels/record/record.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <limits>
#include <mutex>
#include <numeric>
#include <set>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "core/kernels/support/standby.h"

namespace offload::kernels {

struct Log::State {
  // The other side nearly always answers sooner than a thread wakes.
  void await(std::unique_lock<std::mutex>& lock, const auto& is_ready) {
    if (is_ready()) return;
    const std::uint32_t seen = changes;
    lock.unlock();
    poll_for(kPatience, [&] { return changes != seen; });
    lock.lock();
    changed.wait(lock, is_ready);
  }

  void notify() { ++changes, changed.notify_all(); }

  Timing timing = Timing::kNever;
  std::mutex mutex;
  std::condition_variable changed;
  std::atomic<std::uint32_t> changes = 0;
  std::deque<Record> waiting;
  std::size_t bytes = 0;
  std::uint32_t made = 0;
  std::uint32_t answered = 0;
  std::set<std::uint32_t> failed;
  bool is_closed = false;
};

namespace {

constexpr int kCountBits = 32;
constexpr std::int64_t kFailed = std::numeric_limits<std::int64_t>::min();

struct Logs {
  std::mutex mutex;
  std::unordered_map<std::int64_t, std::shared_ptr<Log::State>> by_run;
};

// Never destroyed, because XLA's threads may outlive this library's statics.
Logs& logs() {
  static Logs& instance = *new Logs;
  return instance;
}

std::shared_ptr<Log::State> find_log(std::int64_t token) {
  const std::scoped_lock lock(logs().mutex);
  const auto found = logs().by_run.find(token >> kCountBits);
  return found == logs().by_run.end() ? nullptr : found->second;
}

Record record_of(const Call& call) {
  Record made{decode_attribute(call, "effect", SIZE_MAX >> 1), {}};
  for (const Array& operand : std::span(call.operands).subspan(2)) {
    const std::size_t each = static_cast<std::size_t>(width(operand.element) + 7) / 8;
    const std::size_t bytes =
        std::accumulate(operand.dimensions.begin(), operand.dimensions.end(), each, std::multiplies<>());
    made.bytes.append(static_cast<const char*>(operand.data), bytes);
  }
  return made;
}

// Returns whether the host has not failed on it. A token that has been used adds nothing, and gets the same answer.
bool submit(std::int64_t token, const Call& call) {
  const std::shared_ptr<Log::State> log = find_log(token);
  if (!log || log->timing == Log::Timing::kNever) return true;
  const auto number = static_cast<std::uint32_t>(token);
  std::unique_lock lock(log->mutex);
  if (number == log->made) {
    log->bytes += sizeof(Record) + log->waiting.emplace_back(record_of(call)).bytes.size();
    if (log->bytes > kMostRecordedBytes) throw std::length_error("one call has more than 2 GiB of values to print");
    ++log->made;
    log->notify();
  }
  if (log->timing == Log::Timing::kAtOnce) log->await(lock, [&] { return log->answered > number || log->is_closed; });
  return !log->failed.contains(number) && !log->is_closed;
}

void record(const Call& call, const Workers& /*workers*/) {
  require(call.operands.size() >= 2 && call.operands[0].element == Element::kI64 &&
              call.operands[1].element == Element::kI1,
          "needs a token and a flag");
  std::int64_t token = *static_cast<const std::int64_t*>(call.operands[0].data) & ~kFailed;
  if (*static_cast<const bool*>(call.operands[1].data)) token = (token + 1) | (submit(token, call) ? 0 : kFailed);
  *static_cast<std::int64_t*>(call.result().data) = token;
}

}  // namespace

constinit const Descriptor kRecord = {.target = ir::Record::kTarget, .select = nullptr, .run = record};

Log::Log(std::int64_t token, Timing timing) : run_(token >> kCountBits), state_(std::make_shared<State>()) {
  state_->timing = timing;
  const std::scoped_lock lock(logs().mutex);
  logs().by_run[run_] = state_;
}

Log::~Log() {
  const std::scoped_lock lock(logs().mutex);
  logs().by_run.erase(run_);
}

std::optional<Record> Log::next() {
  std::unique_lock lock(state_->mutex);
  state_->await(lock, [&] { return !state_->waiting.empty() || state_->is_closed; });
  if (state_->waiting.empty()) return std::nullopt;
  Record first = std::move(state_->waiting.front());
  state_->waiting.pop_front();
  state_->bytes -= sizeof(Record) + first.bytes.size();
  return first;
}

void Log::answer(bool has_succeeded) {
  const std::scoped_lock lock(state_->mutex);
  if (!has_succeeded) state_->failed.insert(state_->answered);
  ++state_->answered;
  state_->notify();
}

void Log::close() {
  const std::scoped_lock lock(state_->mutex);
  state_->is_closed = true;
  state_->notify();
}

}  // namespace offload::kernels
