// How a running program has the host print, or make some other call and answer. Thread-safe.
//
// A *token* has the number of a run in its upper half, and counts that run's records in its lower half. It is negative
// after a record that the host has failed on. A program may compute a value twice, as the forward pass of a loop's
// gradient does, and then brings the same token twice.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/kernels/descriptor/descriptor.h"

namespace offload::kernels {

// The most that one run can leave for later.
inline constexpr std::size_t kMostRecordedBytes = std::size_t{1} << 31;

struct Record {
  std::size_t effect = 0;
  std::string bytes;  // of the operands, end to end
};

// The custom call that an ir::Record becomes.
extern const Descriptor kRecord;
// The one that fetches an answer. It gives zeros for a record that has none.
extern const Descriptor kAnswer;
// The one that reads the clock behind Julia's `time_ns`, or with the option "wall" the one behind `time`.
extern const Descriptor kClock;

// The records of the run that starts from a token.
class Log {
 public:
  enum class Timing : std::uint8_t {
    kAtOnce,      // the program waits at each record until the host has dealt with it
    kAfterwards,  // they are kept
    kNever,
  };

  // `timings` has one for each effect.
  Log(std::int64_t token, std::vector<Timing> timings);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

  // Waits for the next record that the program is waiting at, of which there is none once the log is closed. Each is
  // followed by an `answer`, which is nothing if the host has failed.
  std::optional<Record> next();
  void answer(std::optional<std::string> bytes);
  // The records that have been kept for afterwards.
  std::vector<Record> take_kept();
  // Says that the run has ended.
  void close();

  struct State;

 private:
  std::int64_t run_;
  std::shared_ptr<State> state_;
};

}  // namespace offload::kernels
