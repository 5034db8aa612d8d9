#include "core/kernels/record/record.h"

#include <mutex>
#include <numeric>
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

// Does nothing for a token that has been used.
void keep_record(std::int64_t token, Record record) {
  const std::scoped_lock lock(logs().mutex);
  Log& log = logs().by_run[token >> kCountBits];
  if (static_cast<std::uint32_t>(token) < log.records.size()) return;
  log.bytes += sizeof record + record.bytes.size();
  if (log.bytes > kMostRecordedBytes) throw std::length_error("one call has more than 2 GiB of values to print");
  log.records.push_back(std::move(record));
}

void record(const Call& call, const Workers& /*workers*/) {
  require(call.operands.size() >= 2 && call.operands[0].element == Element::kI64 && call.operands[1].element == Element::kI1,
          "needs a token and a flag");
  const std::int64_t token = *static_cast<const std::int64_t*>(call.operands[0].data);
  const bool happens = *static_cast<const bool*>(call.operands[1].data);
  *static_cast<std::int64_t*>(call.result().data) = token + (happens ? 1 : 0);
  if (!happens) return;
  Record made{decode_attribute(call, "effect", SIZE_MAX >> 1), {}};
  for (const Array& operand : std::span(call.operands).subspan(2)) {
    const std::size_t each = static_cast<std::size_t>(width(operand.element) + 7) / 8;
    const std::size_t bytes = std::accumulate(operand.dimensions.begin(), operand.dimensions.end(), each, std::multiplies<>());
    made.bytes.append(static_cast<const char*>(operand.data), bytes);
  }
  keep_record(token, std::move(made));
}

}  // namespace

constinit const Descriptor kRecord = {.target = ir::Record::kTarget, .select = nullptr, .run = record};

std::vector<Record> take_records(std::int64_t token) {
  const std::scoped_lock lock(logs().mutex);
  auto log = logs().by_run.extract(token >> kCountBits);
  return log ? std::move(log.mapped().records) : std::vector<Record>();
}

}  // namespace offload::kernels
