#pragma once

#include <stdexcept>

namespace offload::formats {

// A file that cannot be read or written, or whose contents are not what they should be. It is never a bug of ours.
class Error : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace offload::formats
