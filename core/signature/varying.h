// The arrays whose sizes a program is to leave open.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace offload::signature {

// The lengths that one dimension may have.
struct Lengths {
  int64_t least = 0;
  int64_t most = 0;
  int64_t tie = 0;  // unless it is 0, the dimensions that share it have one length in each call
};

// By the path of an Array of plain data, with an entry for each dimension.
using Varying = std::map<std::string, std::vector<Lengths>>;

}  // namespace offload::signature
