#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/eval/values/code.h"
#include "core/eval/values/heap.h"
#include "core/eval/values/value.h"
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
  enum class Excess : uint8_t { kNone, kOverLimit, kOverBudget };
  Excess excess = Excess::kNone;  // whether it only says that the evaluation has grown too long, and not why
  bool is_explained = false;      // a loop has been blamed for that
  // If it is for a position among objects, the depth of the IR loop whose iterations change that position.
  int walk_depth = 0;
  std::optional<CellId> walked = std::nullopt;  // the Memory that holds those objects, if one does
  // If it is for a value that has to be static, the depth of the innermost IR region that changes that value.
  int static_depth = 0;
  // If room would do instead, the site of the object that needs it, or kNone for a new array; see room.h.
  std::optional<Site> room = std::nullopt;
};

inline Refusal over_budget(std::vector<CallSite> stack) {
  return {"code that takes so long to compile for so little array work",
          "`Offload.compile` has no budget, and compiles it however long that takes.",
          std::move(stack),
          {},
          true,
          Refusal::Excess::kOverBudget};
}

}  // namespace offload::eval
