#pragma once

#include <string>
#include <vector>

#include "core/eval/values/code.h"
#include "core/ir/graph.h"

namespace offload::eval {

struct CallSite {
  const Code* code = nullptr;
  size_t pc = 0;
};

// Thrown for valid Julia that cannot be compiled.
struct Refusal {
  std::string construct;        // what it is, in the user's terms
  std::string hint;             // what to do about it
  std::vector<CallSite> stack;  // outermost first
  // Run-time values that led here. If one depends only on integer inputs, specialising on those may avoid it.
  ir::Values suspects;
  bool is_final = false;  // a limit on the whole evaluation: trying another way cannot help
};

}  // namespace offload::eval
