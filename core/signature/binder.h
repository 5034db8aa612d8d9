// Finding a call's inputs, and testing all that a program assumes of them. Every way of calling a program comes here,
// each with a Caller for its own kind of values.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/signature/signature.h"

namespace offload::signature {

// In words that follow "is" and "compiled for".
struct Difference {
  std::string found;
  std::string expected;
};

// Thrown when a program does not apply to a call.
struct Mismatch {
  enum class Kind : uint8_t { kArity, kDefined, kType, kValue, kSize, kLength, kAlias, kOverlap, kPlacement };

  Kind kind = Kind::kArity;
  std::optional<size_t> input;  // the one at fault, unless it is the call as a whole
  std::string complaint;        // a sentence about that, less its subject
  ir::Dims size = {};           // the one that was found, for a kSize

  static Mismatch of(Kind kind, size_t input, const Difference& difference);
};

struct Bound {
  Object object = nullptr;   // null if it is undefined; for an Array's storage or an extent, the Array
  bool is_resident = false;  // it is within something that keeps its arrays on the device
  bool is_wrapped = false;   // it is all that such a thing holds
};

// Those of an Array or a Memory. `data` identifies them even if they take no bytes.
struct Elements {
  char* data = nullptr;
  int64_t length = 0;
  size_t bytes = 0;
};

// Whoever holds the values of one call. Inputs are given by their positions.
class Caller {
 public:
  virtual ~Caller() = default;

  // For an input that is a root, a field or an element. A part has a `parent` that has passed its test.
  virtual Bound fetch(size_t input, const Bound& parent) = 0;
  // Nothing if the object can take the place of what is expected.
  virtual std::optional<Difference> compare_type(size_t input, Object object) = 0;
  virtual std::optional<Difference> compare_value(size_t input, Object object) = 0;
  virtual std::span<const int64_t> size_of(Object array) const = 0;
  virtual Elements elements_of(Object storage) const = 0;
  // The memory of each object that has been packed.
  virtual std::vector<Elements> packed_from(Object /*packed*/) { return {}; }
};

// One for each input. Throws a Mismatch.
std::vector<Bound> bind(std::span<const Input> inputs, Caller& caller);

// The same, except that the Arrays whose sizes could vary may have any.
std::vector<Bound> bind_any_sizes(std::span<const Input> inputs, Caller& caller);

// The same for the call that the inputs were found in, with no tests and no side effects: what a function makes for
// each call is left null.
std::vector<Bound> find(std::span<const Input> inputs, Caller& caller);

}  // namespace offload::signature
