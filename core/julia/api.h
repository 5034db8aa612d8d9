// Safe use of julia.h from C++. A Julia exception is a longjmp, so whatever can throw one goes through `call`.
#pragma once

#include <julia.h>

#include <exception>
#include <initializer_list>
#include <span>
#include <string>

#include "core/signature/binder.h"

namespace offload::julia {

using signature::Bound, signature::Elements, signature::Mismatch, signature::Object, signature::Objects;

inline jl_value_t* raw(Object object) { return reinterpret_cast<jl_value_t*>(object); }
inline jl_datatype_t* datatype(Object type) { return reinterpret_cast<jl_datatype_t*>(type); }
inline Object handle(void* pointer) { return static_cast<Object>(pointer); }
inline Object type_of(Object value) { return handle(jl_typeof(raw(value))); }

// A Julia exception on its way to the entry point, which returns it for Julia to throw. It is rooted.
struct Thrown {
  Object exception = nullptr;
  Object frames = nullptr;  // if compiled code threw it, the user's calls; see `throw_within` in src/backtraces.jl
};

// The package's functions and types that the core uses. src/callback_table.jl passes them in, by these names.
struct Callbacks {
  Object lookup, lowered, source_lines, edge_methods, binding, global_value, describe_type, builtin_name, show, poll;
  Object unwrapped_type, device_array, device_value, on_device, seal, unwrap, host_copy, settle, new_memory, new_ref,
      store;
  Object compile_error, device_error, out_of_memory, internal_error, failure, input_path, mismatch;
  Object unfinished, compare_saved_type, compare_saved_value, saved_atom, saved_exception, string_function;
  Object definition_call;
  Object routine_definition;
  Object packed_objects, from_home, link_home, refresh_from_home;
  Object in_place_of_c;
  Object all;  // the NamedTuple itself, which also has the objects of eval::Known

  static void install(Object named_tuple);
};

const Callbacks& callbacks();
Object named_field(Object named_tuple, const char* name);

// Keeps objects alive, in a Vector{Any} that Julia holds. Everything that makes an object goes through here.
class Roots {
 public:
  // Lets go of the objects that are kept during its life.
  class Scope {
   public:
    explicit Scope(Roots& roots) : vector_(roots.vector_), count_(jl_array_nrows(vector_)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    // An exception on its way out is among them.
    ~Scope() {
      if (std::uncaught_exceptions() == 0) jl_array_del_end(vector_, jl_array_nrows(vector_) - count_);
    }

   private:
    jl_array_t* vector_;
    size_t count_;
  };

  explicit Roots(Object vector) : vector_(reinterpret_cast<jl_array_t*>(vector)) {}

  Object keep(void* object);

  // In the latest world. Throws Thrown.
  Object call(Object function, std::span<const Object> arguments);
  Object call(Object function, std::initializer_list<Object> arguments) { return call(function, std::span(arguments)); }

  Object integer(int64_t value) { return keep(jl_box_int64(value)); }
  Object string(std::string_view text) { return keep(jl_pchar_to_string(text.data(), text.size())); }
  Object from_bytes(Object type, const void* bytes) { return keep(jl_new_bits(raw(type), bytes)); }
  Object list(std::span<const Object> items);    // a SimpleVector
  Object vector(std::span<const Object> items);  // a Vector{Any}, whose elements are undefined for null items

  // Fields and elements are null where undefined. A 128-bit primitive has two Int64 fields.
  Object construct(Object immutable_type, std::span<const Object> fields);
  Object field(Object value, size_t index);
  Object element(Object array_or_memory, size_t index);
  // What an OnDevice holds, or any other value itself.
  Object unwrap(Object value);

 private:
  jl_array_t* vector_;
};

Elements elements_of(Object array_or_memory);
std::span<const int64_t> size_of(Object array);
// Whether a DataType is one of those that make up OnDevice.
bool is_wrapper_type(Object type);
std::string text_of(Object string_or_symbol);

// Lets the collector run while this thread is in XLA. Nothing may touch Julia until the end of the scope.
class CollectorFree {
 public:
  CollectorFree();
  CollectorFree(const CollectorFree&) = delete;
  CollectorFree& operator=(const CollectorFree&) = delete;
  ~CollectorFree();

 private:
  jl_ptls_t thread_;
  int8_t before_;
};

}  // namespace offload::julia
