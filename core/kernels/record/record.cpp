#include "core/kernels/record/record.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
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

  std::vector<Timing> timings;
  std::mutex mutex;
  std::condition_variable changed;
  std::atomic<std::uint32_t> changes = 0;
  std::optional<Record> waiting;
  std::vector<Record> kept;
  std::size_t bytes = 0;  // of those
  std::uint32_t made = 0;
  std::uint32_t answered = 0;
  std::unordered_map<std::uint32_t, std::string> answers;  // that have any bytes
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

std::size_t bytes_in(const Array& array) {
  const std::size_t each = static_cast<std::size_t>(width(array.element) + 7) / 8;
  return std::accumulate(array.dimensions.begin(), array.dimensions.end(), each, std::multiplies<>());
}

Record record_of(std::size_t effect, const Call& call) {
  Record made{effect, {}};
  for (const Array& operand : std::span(call.operands).subspan(2))
    made.bytes.append(static_cast<const char*>(operand.data), bytes_in(operand));
  return made;
}

// Returns whether the host has not failed on it. A token that has been used adds nothing, and gets the same answer.
bool submit(std::int64_t token, const Call& call) {
  const std::shared_ptr<Log::State> log = find_log(token);
  if (!log) return true;
  const std::size_t effect = decode_attribute(call, "effect", SIZE_MAX >> 1);
  const Log::Timing timing = log->timings.at(effect);
  const auto number = static_cast<std::uint32_t>(token);
  std::unique_lock lock(log->mutex);
  if (number == log->made) {
    ++log->made;
    if (timing == Log::Timing::kAtOnce) log->waiting = record_of(effect, call), log->notify();
    if (timing == Log::Timing::kAfterwards) {
      log->bytes += sizeof(Record) + log->kept.emplace_back(record_of(effect, call)).bytes.size();
      if (log->bytes > kMostRecordedBytes) throw std::length_error("one call has more than 2 GiB of values to print");
    }
  }
  if (timing == Log::Timing::kAtOnce) log->await(lock, [&] { return log->answered > number || log->is_closed; });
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

void fetch_answer(const Call& call, const Workers& /*workers*/) {
  require(call.operands.size() == 1 && call.operands[0].element == Element::kI64, "needs a token");
  const std::int64_t token = *static_cast<const std::int64_t*>(call.operands[0].data) & ~kFailed;
  const std::span result(static_cast<char*>(call.result().data), bytes_in(call.result()));
  std::ranges::fill(result, 0);
  const std::shared_ptr<Log::State> log = find_log(token);
  if (!log) return;
  const std::scoped_lock lock(log->mutex);
  const auto found = log->answers.find(static_cast<std::uint32_t>(token) - 1);
  if (found != log->answers.end()) found->second.copy(result.data(), result.size());
}

void read_clock(const Call& call, const Workers& /*workers*/) {
  const auto is_word = [](const Array& array) { return array.element == Element::kI64 && array.dimensions.empty(); };
  require(call.operands.size() == 1 && is_word(call.operands[0]) && call.results.size() == 2 &&
              std::ranges::all_of(call.results, is_word),
          "needs a token, and gives two words");
  const std::chrono::nanoseconds now = decode_flag(call, "wall") ? std::chrono::system_clock::now().time_since_epoch()
                                                                 : std::chrono::steady_clock::now().time_since_epoch();
  *static_cast<std::int64_t*>(call.results[0].data) = *static_cast<const std::int64_t*>(call.operands[0].data);
  *static_cast<std::int64_t*>(call.results[1].data) = now.count();
}

}  // namespace

constinit const Descriptor kRecord = {.target = ir::Record::kTarget, .select = nullptr, .run = record};
constinit const Descriptor kAnswer = {.target = ir::Record::kAnswerTarget, .select = nullptr, .run = fetch_answer};
constinit const Descriptor kClock = {.target = ir::Record::kClockTarget, .select = nullptr, .run = read_clock};

Log::Log(std::int64_t token, std::vector<Timing> timings)
    : run_(token >> kCountBits), state_(std::make_shared<State>()) {
  state_->timings = std::move(timings);
  const std::scoped_lock lock(logs().mutex);
  logs().by_run[run_] = state_;
}

Log::~Log() {
  const std::scoped_lock lock(logs().mutex);
  logs().by_run.erase(run_);
}

std::optional<Record> Log::next() {
  std::unique_lock lock(state_->mutex);
  state_->await(lock, [&] { return state_->waiting || state_->is_closed; });
  return std::exchange(state_->waiting, std::nullopt);
}

// The program makes no other record meanwhile.
void Log::answer(std::optional<std::string> bytes) {
  const std::scoped_lock lock(state_->mutex);
  if (!bytes) state_->failed.insert(state_->made - 1);
  if (bytes && !bytes->empty()) state_->answers.emplace(state_->made - 1, *std::move(bytes));
  state_->answered = state_->made;
  state_->notify();
}

std::vector<Record> Log::take_kept() {
  const std::scoped_lock lock(state_->mutex);
  return std::exchange(state_->kept, {});
}

void Log::close() {
  const std::scoped_lock lock(state_->mutex);
  state_->is_closed = true;
  state_->notify();
}

}  // namespace offload::kernels
