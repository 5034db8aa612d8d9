// Bounds on one compilation, so that it ends with an answer. docs/reference/limits.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace offload::eval::limits {

constexpr int64_t kSteps = 50'000'000;  // statements evaluated
constexpr size_t kOps = 4'000'000;      // IR ops built, discarded ones included
constexpr size_t kConditionSteps = 30'000'000;
constexpr size_t kCallDepth = 10'000;
constexpr size_t kRecursionUnderBranches = 64;   // nested calls of one method, each under a further run-time branch
constexpr size_t kAlternatives = 256;            // values of different kinds that one variable may hold
constexpr int64_t kUnrolledIterations = 20'000;  // of a loop that has no run-time exit
constexpr int64_t kUnrolledIterationsWithExit = 256;    // of one that has
constexpr int64_t kBoxedElements = 1'000'000;           // of an array that does not hold plain data
constexpr int64_t kElements = int64_t{1} << 40;         // of any other
constexpr int64_t kVaryingElements = int64_t{1} << 28;  // of an input of varying size, at its largest
constexpr int64_t kSplattedItems = 10'000;

// At run time.
constexpr int64_t kRoom = int64_t{1} << 28;            // elements of an array whose length has no static bound
constexpr int64_t kRoomOfOneRun = int64_t{1} << 24;    // the same, if the program cannot be run again with more
constexpr int64_t kRecursionDepth = int64_t{1} << 20;  // nested calls of one method

}  // namespace offload::eval::limits
