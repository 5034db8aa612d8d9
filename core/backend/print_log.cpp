#include "core/backend/print_log.h"

#include <xla/ffi/api/ffi.h>

#include <mutex>
#include <stdexcept>
#include <unordered_map>
#include <utility>

namespace offload::backend {
namespace {

namespace ffi = ::xla::ffi;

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

ffi::Error record(ffi::Buffer<ffi::S64> token, ffi::Buffer<ffi::PRED> happens, ffi::RemainingArgs operands,
                  ffi::ResultBuffer<ffi::S64> next, std::int64_t effect) {
  const std::int64_t number = *token.typed_data();
  const bool is_made = *happens.typed_data();
  *next->typed_data() = number + (is_made ? 1 : 0);
  try {
    Record made{static_cast<std::size_t>(effect), {}};
    for (std::size_t i = 0; is_made && i < operands.size(); ++i) {
      const ffi::AnyBuffer operand = operands.get<ffi::AnyBuffer>(i).value();
      made.bytes.append(static_cast<const char*>(operand.untyped_data()), operand.size_bytes());
    }
    if (is_made) keep_record(number, std::move(made));
    return ffi::Error::Success();
  } catch (const std::exception& error) {
    return {ffi::ErrorCode::kResourceExhausted, error.what()};
  }
}

}  // namespace

void* record_handler() {
  XLA_FFI_Handler* function = [](XLA_FFI_CallFrame* frame) {
    static const auto* const binding = ffi::Ffi::Bind()
                                           .Arg<ffi::Buffer<ffi::S64>>()
                                           .Arg<ffi::Buffer<ffi::PRED>>()
                                           .RemainingArgs()
                                           .Ret<ffi::Buffer<ffi::S64>>()
                                           .Attr<std::int64_t>("effect")
                                           .To(record)
                                           .release();
    return binding->Call(frame);
  };
  return reinterpret_cast<void*>(function);
}

std::vector<Record> take_records(std::int64_t token) {
  const std::scoped_lock lock(logs().mutex);
  auto log = logs().by_run.extract(token >> kCountBits);
  return log ? std::move(log.mapped().records) : std::vector<Record>();
}

}  // namespace offload::backend
