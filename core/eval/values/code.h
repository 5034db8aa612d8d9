// A method's lowered IR, decoded.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/eval/values/object.h"
#include "core/ir/place.h"

namespace offload::eval {

// Slots and SSA values are both *variables*: first the slots, then one for each statement.
struct Operand {
  enum class Kind : uint8_t { kVariable, kLiteral, kGlobal, kStaticParameter, kBoundscheck };

  Kind kind = Kind::kLiteral;
  size_t index = 0;
  Object object = nullptr;  // the literal, or the global's module
  Object name = nullptr;    // of the global or the static parameter
};

struct Statement {
  enum class Kind : uint8_t {
    kNothing,
    kSimd,  // says that the loop which holds it is a `@simd` loop
    kMove,
    kCall,
    kNew,
    kSplatNew,
    kIsDefined,
    kUndefine,  // `slot`
    kGoto,
    kGotoIfNot,
    kReturn,
    kEnter,         // a `try` whose handler is at `target`; the statement's variable holds what it catches
    kLeave,         // `target` enclosing `try`s
    kException,     // the one being handled
    kPopException,  // the end of the handler of the kEnter at `target`
    kUnsupported,
  };
  static constexpr size_t kNone = SIZE_MAX;

  Kind kind = Kind::kNothing;
  std::vector<Operand> operands;
  size_t target = kNone;
  size_t slot = kNone;  // assigned the result
  bool inbounds = false;
  std::string construct;  // what a kUnsupported is, in the user's terms
  ir::Place place;        // known only in the user's own code
};

struct Code {
  Object method = nullptr;
  Object source = nullptr;  // the CodeInfo, for line numbers
  std::vector<Statement> statements;
  Objects slot_names;
  size_t parameter_count = 0;  // the function itself included
  bool is_variadic = false;
  bool is_inlined = false;  // so a caller's @inbounds reaches it
  bool propagates_inbounds = false;

  size_t variable_of(size_t pc) const { return slot_names.size() + pc; }
  size_t variable_count() const { return variable_of(statements.size()); }
};

}  // namespace offload::eval
