// How a call's objects meet a graph: what must hold of them, which become its parameters, and how its results become
// objects again. It is plain data, which the caller interprets on every call.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/type.h"
#include "core/signature/footprint.h"

namespace offload::signature {

// A value of the caller's, which only its Caller looks inside; see binder.h.
using Object = struct OpaqueObject*;
using Objects = std::vector<Object>;

// One object that the function reaches. Inputs are listed parents first.
struct Input {
  enum class Source : uint8_t {
    kArgument,  // number `index` of the function, its keywords and its arguments
    kGlobal,    // `name` in the module `root`
    kConstant,  // `root` itself
    kCall,      // what the function `root` returns. The function `name`, if any, gets it back after the run
    kField,     // number `index` of `parent`, which may have a `name`
    kElement,   // number `index` of `parent`
    kStorage,   // the elements of the Array `parent`
    kSize,      // its size
    kExtent,    // number `index` in the size `parent`, if that varies
    kPacked,    // what the function `root` makes of the objects in the Array or Memory `parent`
  };
  enum class Check : uint8_t {
    kAny,
    kUndefined,
    kIdentical,  // to `expected`
    kType,       // `expected`
    kObject,     // of the type `expected`, and mutable
    kStorage,    // `length` elements; for a Memory, of the type `expected`
    kSize,       // `dims`, which `expected` is too; or, if it varies, any from `least` to `dims`
    kAlias,      // the same object, the same elements or the same extent as input `alias`
  };

  Source source = Source::kArgument;
  size_t parent = 0;
  size_t index = 0;
  Object root = nullptr;
  Object name = nullptr;
  Object scope = nullptr;  // of a global, constant or not, its module

  Check check = Check::kUndefined;
  Object expected = nullptr;
  int64_t length = 0;
  ir::Dims dims;
  ir::Dims least;  // empty unless it is a size that varies
  size_t alias = 0;
  // It is written or its identity is tested, so it may not share memory with another input that was distinct from it.
  bool is_exclusive = false;
  bool is_specialized = false;  // it is a number whose value had to be known
  bool could_vary = false;      // it is the size of an Array of plain data
  bool is_padded = false;  // it is the elements of an Array whose size varies, and zeros follow them up to `length`

  std::string path;  // in the user's terms

  bool is_part() const { return source >= Source::kField; }
};

// How to make an object once the graph has run. Where a loaded program's process may lack a type, here and in a Mutable
// there is a function in its place; see src/saved/loading/stand_ins.jl.
struct Recipe {
  enum class Kind : uint8_t {
    kUndefined,
    kConstant,   // `object`
    kScalar,     // of the type `object`, from result `index`
    kStruct,     // of the type `object`, with `parts` as fields
    kMemoryRef,  // parts: an offset and a Memory
    kMutable,    // Signature::mutables[index]
    kCall,       // parts: a function and its arguments
    kChoice,     // the part whose number is result `index`
    kThrow,      // parts: the exception and, unless the program is a loaded one, the number of its trace
  };

  Kind kind = Kind::kUndefined;
  Object object = nullptr;
  size_t index = 0;
  std::vector<Recipe> parts = {};
};

// A mutable object as the call leaves it.
struct Mutable {
  // For a Memory of plain data: a result that holds elements of `type`, laid out as in Julia.
  struct Data {
    Object type = nullptr;
    size_t result = 0;
  };

  Object type = nullptr;
  std::optional<size_t> input;                   // it exists already, and is updated if anything below is given
  int64_t length = 0;                            // of a Memory
  std::vector<std::pair<size_t, Recipe>> slots;  // fields or elements, by position
  std::vector<Data> data;
  std::optional<size_t> tags;  // with several Data: an i8 result that picks one for each element
  bool is_whole = true;        // it is reached only as all the elements of Arrays, so it can stay on the device

  std::optional<ir::Dims> dims = std::nullopt;  // of an Array that is all of its Memory
  std::string_view stored = {};                 // the elements of a Memory that a saved program holds

  // Of a Memory that has room for `length` elements, the result that says how many it has.
  std::optional<size_t> extent = std::nullopt;
  // Where in a pool the object is, or `nothing` if it is as the rest of this says.
  Recipe home = {};

  // Of an input. Other threads may be writing the rest of it, so only what the call has written is copied back.
  Footprint footprint = {};              // within `data`
  std::vector<size_t> slot_inputs = {};  // what each of `slots` held before; one that still does is left alone
};

// A call that the host makes each time that the graph records its operands.
// Those take the place of results in the recipes.
struct Effect {
  enum class Kind : uint8_t {
    kText,      // printing or logging
    kCall,      // any other call that returns nothing
    kQuestion,  // the program needs the plain data that it returns
    kClock,     // no call: the program reads the clock itself
  };

  std::vector<Mutable> mutables;
  Recipe call;
  std::vector<ir::Type> operands;
  Kind kind = Kind::kText;
};

// A statement of the user's code.
struct CallFrame {
  Object method = nullptr;
  Object source = nullptr;  // its lowered code
  size_t statement = 0;
};

// The calls in which an exception is thrown, innermost first.
using Trace = std::vector<CallFrame>;

struct Signature {
  std::vector<Input> inputs;
  std::vector<size_t> parameters;  // the input behind each parameter of the graph
  std::vector<Mutable> mutables;
  Recipe outcome;
  std::vector<Trace> traces;
  bool can_return = true;
  Object gives_up = nullptr;   // the type GaveUp of src/primitives.jl, if the outcome may be to throw one
  bool may_outgrow = false;    // so that it gives up for want of room
  bool may_lack_code = false;  // or for any other reason
  int64_t room = 0;            // the elements that an array of unbounded length has room for, if there is any such
  std::vector<Effect> effects;
  size_t token = 0;          // if there are any, the input that is the first token
  int64_t conversation = 0;  // if it has collectives, the fingerprint of its graph, which hosts compare
};

// The input that is not a part, and that input `i` is within.
size_t root_of(const Signature& signature, size_t i);

// The inputs that are Arrays, and that the call resizes.
std::vector<size_t> resized_inputs(const Signature& signature);

}  // namespace offload::signature
