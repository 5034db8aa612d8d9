// The IR's scalar ops as LLVM's instructions, on scalars and on vectors alike.
//
// The IR's ops are total, and LLVM's are not. Nothing here has undefined behaviour, or gives poison.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/targets/cpu/codegen/assembly.h"

namespace offload::cpu {

class Arithmetic {
 public:
  // Computes a function that has no instruction, of floats of 32 or 64 bits.
  using Library = std::function<Value(ir::Function, const std::vector<Value>&)>;

  Arithmetic(Routine& out, Library library) : out_(out), library_(std::move(library)) {}

  // A scalar among vectors stands for each of their lanes.
  Value apply(ir::Function function, std::vector<Value> in);
  Value operator()(ir::Function function, const auto&... in) { return apply(function, {in...}); }
  Value convert(const Value& x, ir::Element to, bool is_unsigned);
  Value bitcast(const Value& x, ir::Element to);

  Value splat(const Value& x, int lanes);
  // 0, stride, 2 * stride, ...
  static Value steps(ir::Element element, int64_t stride, int lanes);
  Value lane(const Value& x, const Value& number);
  // Lane i of the result is lane from[i] of x, or zero for a negative number.
  Value shuffle(const Value& x, std::span<const int> from);
  // All the lanes, of which there are a power of two, folded into one.
  Value fold(ir::Function function, Value x);
  Value any(const Value& flags);
  Value count(const Value& flags);

  Value call(std::string_view function, const std::vector<Value>& in);

 private:
  Value on_floats(ir::Function function, const std::vector<Value>& in);
  Value on_integers(ir::Function function, const std::vector<Value>& in);
  Value divide(ir::Function function, const Value& x, const Value& y);
  Value divide_each(ir::Function function, const Value& x, const Value& y);
  Value binary(std::string_view instruction, const Value& x, const Value& y);
  Value compare(std::string_view instruction, const Value& x, const Value& y);
  Value cast(std::string_view instruction, const Value& x, ir::Element to);
  Value widen(const Value& x);
  Value narrow(Value x, ir::Element to);

  Routine& out_;
  Library library_;
};

}  // namespace offload::cpu
