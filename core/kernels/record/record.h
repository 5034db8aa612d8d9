// What running programs have left for the host to print. Thread-safe.
//
// A *token* has the number of a run in its upper half, and counts that run's records in its lower half. A program may
// compute a value twice, as the forward pass of a loop's gradient does, and then brings the same token twice.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/kernels/descriptor/descriptor.h"

namespace offload::kernels {

// The most that one run can leave.
inline constexpr std::size_t kMostRecordedBytes = std::size_t{1} << 31;

struct Record {
  std::size_t effect = 0;
  std::string bytes;  // of the operands, end to end
};

// The custom call that an ir::Record becomes.
extern const Descriptor kRecord;

// Those of the run that had this token, in order.
std::vector<Record> take_records(std::int64_t token);

}  // namespace offload::kernels
