#pragma once

#include <cstdint>

namespace offload {

// How an array moves among hosts, each of which gives one of the same type and size. Every movement is linear.
enum class Movement : uint8_t {
  kSum,       // each gets the sum of them all
  kGather,    // each gets them all, in the order of rank along a new last dimension
  kShareSum,  // each gets its own slice of their sum, along the last dimension; the transpose of kGather
  kExchange,  // each sends its array to at most one host, and gets that of at most one, or else zeros
};

}  // namespace offload
