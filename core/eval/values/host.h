// Julia, as the evaluator sees it. Every answer is for one fixed world, and every Object stays alive with the Host.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/eval/values/code.h"
#include "core/eval/values/object.h"
#include "core/ir/type.h"

namespace offload::eval {

// How the evaluator holds the values of a concrete type.
enum class Category : uint8_t {
  kOpaque,     // always static: types, modules, Symbols, Strings, singletons
  kScalar,     // a primitive type with an IR element
  kWide,       // a 128-bit primitive type, held as two Int64 fields, low half first
  kStruct,     // immutable
  kMemoryRef,  // held as two fields: an Int offset from 0, and the Memory
  kMutable,    // a heap cell with fields; Array is one
  kMemory,     // a heap cell with elements
};

struct Field {
  Object name = nullptr;  // null in a Tuple
  Object type = nullptr;
  int64_t offset = 0;
  bool is_const = false;
  bool is_structure = false;  // it describes the object's layout, as a Dict's slots do, so it is never an input
};

struct TypeInfo {
  Category category = Category::kOpaque;
  ir::Element element = ir::Element::kI1;  // of a kScalar
  std::vector<Field> fields;
  Object eltype = nullptr;    // of a kMemory
  Objects members;            // of a kMemory: the types in an element type that is plain data, or a Union of such
  Object ref_type = nullptr;  // of a kMemory: its MemoryRef
  Object instance = nullptr;
  int64_t size = 0;  // in bytes, as an array's element
  bool is_bits = false;
  bool is_tuple = false;  // or named tuple
  bool is_array = false;  // Base.Array
  bool is_abstract_array = false;
  bool is_kind = false;  // its values are types
  bool is_builtin = false;

  bool is_aggregate() const {
    return category == Category::kWide || category == Category::kStruct || category == Category::kMemoryRef;
  }
  bool is_cell() const { return category == Category::kMutable || category == Category::kMemory; }
};

// What dispatch knows of an argument: its type, or itself if it is a type.
struct DispatchKey {
  Object object = nullptr;
  bool is_value = false;
  bool operator==(const DispatchKey&) const = default;
};

// A method, specialised for one call signature.
struct Target {
  Object method = nullptr;
  Object signature = nullptr;
  Objects static_parameters;  // null where one is undefined
  bool is_foldable = false;   // declared safe to run at compile time
  std::string primitive;      // its name, if it is one of Offload.Primitives
  // The rule that replaces the method. It is a method of `rule` that takes `rule_owner` before the function and its
  // arguments.
  const Target* rule = nullptr;
  Object rule_owner = nullptr;
  bool is_narrow = false;  // a method of Julia's own, called on floats that are all narrower than Float64
};

struct Binding {
  Object value = nullptr;  // null if it has none
  bool is_const = false;
};

// The elements of an Array or a Memory.
struct Storage {
  const void* data = nullptr;
  int64_t length = 0;
};

// Objects that the evaluator names itself.
struct Known {
  Object nothing, true_value, false_value;
  Object bool_type, int_type, uint_type, any_type, symbol_type, module_type, task_type;
  Object argument_error, bounds_error, divide_error, error_exception, field_error, method_error, type_error;
  Object undef_ref_error, undef_var_error, gave_up, raised;
  Object shown_state, as_of;   // see src/shown_state.jl
  Object identity_table_type;  // an IdDict or an IdSet
  Object rule, derivative_rule, derivative_owner;
  Object takes_shortcuts, special_answer, flag_type;                 // see shortcuts.h
  Object repeat_iterations, next_iteration, wide_intrinsic, rehash;  // functions among the rules
  Object enter;                                                      // enter(f, keywords, arguments...) makes that call
  Object rules;                                                      // the module
  Object outgrown;                                                   // the GaveUp for want of room
  Object pack;                                                       // see homes.h
};

// Thrown for an exception in Julia code that the evaluator asked to run.
struct HostException {
  Object exception = nullptr;
};

class Host {
 public:
  virtual ~Host() = default;

  virtual const Known& known() const = 0;
  virtual uint64_t world() const = 0;
  // Throws if the user has asked to stop.
  virtual void poll() = 0;

  virtual Object type_of(Object value) = 0;
  virtual const TypeInfo& info(Object concrete_type) = 0;
  virtual bool is_concrete(Object type) = 0;
  virtual Object tuple_type(std::span<const Object> types) = 0;
  virtual bool is_subtype(Object type, Object of) = 0;
  virtual bool is_instance(Object value, Object of) = 0;
  virtual bool is_identical(Object a, Object b) = 0;

  virtual Object box(Object scalar_type, int64_t bits) = 0;
  virtual int64_t unbox(Object scalar) = 0;  // in canonical bits
  virtual Object construct(Object immutable_type, std::span<const Object> fields) = 0;
  virtual Object field(Object value, size_t index) = 0;  // null if undefined
  virtual Storage storage(Object array_or_memory) = 0;
  virtual Object element(Object array_or_memory, int64_t index) = 0;  // null if undefined
  virtual Object symbol(std::string_view name) = 0;
  virtual Object string(std::string_view text) = 0;
  virtual std::string builtin_name(Object builtin) = 0;
  virtual std::string show(Object value) = 0;  // as `print` would

  // An input as the compiled function sees it, and its type: with each OnDevice{T} replaced by a T.
  virtual Object unwrap(Object input) = 0;
  virtual Object unwrapped_type(Object input) = 0;

  // Runs a function natively. The answers of these are among the things that a compiled program assumes.
  virtual Object call(Object function, std::span<const Object> arguments) = 0;
  // The same with no such assumption.
  virtual Object call_once(Object function, Object argument) = 0;
  virtual Binding binding(Object module, Object name) = 0;
  // Null if no method, or no single one, matches. `declared` is the signature given to `invoke`, or null.
  virtual const Target* resolve(std::span<const DispatchKey> call, Object declared) = 0;

  // Runs the method's generator, if it has one, which may throw a HostException.
  virtual const Code& code(const Target& target) = 0;
};

}  // namespace offload::eval
