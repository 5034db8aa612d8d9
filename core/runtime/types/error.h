#pragma once

#include <stdexcept>

namespace offload::runtime {

// Every failure of the runtime, whether the plugin reported it or a check on this side prevented it.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A program or an array does not fit in a chip's memory.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace offload::runtime
