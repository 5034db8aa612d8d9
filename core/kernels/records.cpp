#include "core/kernels/records.h"

#include <mutex>
#include <stdexcept>
#include <unordered_map>
#include <utility>

namespace offload::kernels {
namespace {

constexpr int kCountBits = 32;

struct Log {
  std::vector<Record> records;
  std::size_t bytes = 0;
};

struct Logs {
  std::mutex mutex;
  std::unordered_map<std::int64_t, Log> by_run;
};

// Never destroyed, because XLA's threads may outlive this library's statics.
Logs& logs() {
  static Logs& instance = *new Logs;
  return instance;
}

}  // namespace

void keep_record(std::int64_t token, Record record) {
  const std::scoped_lock lock(logs().mutex);
  Log& log = logs().by_run[token >> kCountBits];
  if (static_cast<std::uint32_t>(token) < log.records.size()) return;
  log.bytes += sizeof record + record.bytes.size();
  if (log.bytes > kMostRecordedBytes) throw std::length_error("one call has more than 2 GiB of values to print");
  log.records.push_back(std::move(record));
}

std::vector<Record> take_records(std::int64_t token) {
  const std::scoped_lock lock(logs().mutex);
  auto log = logs().by_run.extract(token >> kCountBits);
  return log ? std::move(log.mapped().records) : std::vector<Record>();
}

}  // namespace offload::kernels
