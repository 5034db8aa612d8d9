// Writing LLVM's assembly language. Mutable state is kept in variables, of which LLVM makes registers.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/ir/ops.h"

namespace offload::cpu {

// A scalar, or a vector of `lanes` of them. It prints with its type, as an instruction's operands do.
struct Value {
  std::string name;
  ir::Element element = ir::Element::kI64;
  int lanes = 1;

  std::string type() const;
};

inline std::string format_as(const Value& value) { return value.type() + " " + value.name; }

// Floats of 16 bits are integers to LLVM.
std::string type_name(ir::Element element, int lanes = 1);
Value constant(ir::Element element, int64_t bits, int lanes = 1);
// For a constant i1.
inline std::optional<bool> known_flag(const Value& x) {
  return x.name == "true" || x.name == "false" ? std::optional(x.name == "true") : std::nullopt;
}
// For a constant integer, which may be in each lane.
std::optional<int64_t> known_integer(const Value& x);
inline Value integer(int64_t value) { return constant(ir::Element::kI64, value); }

// An i1 takes a byte of memory.
inline ir::Element in_memory(ir::Element element) { return element == ir::Element::kI1 ? ir::Element::kI8 : element; }
inline int64_t bytes_of(ir::Element element) { return width(in_memory(element)) / 8; }
inline int64_t bytes_of(const ir::Type& type) { return type.count() * bytes_of(type.element); }

// The body of one function.
class Routine {
 public:
  // A place on the stack for a Value like `like`, whose name is the address.
  struct Variable {
    Value like;
  };

  // An instruction with no result, and one with a result, whose name is returned.
  template <class... Args>
  void write(fmt::format_string<Args...> text, Args&&... args) {
    *out_ += "  ";
    fmt::format_to(std::back_inserter(*out_), text, std::forward<Args>(args)...);
    *out_ += '\n';
  }
  template <class... Args>
  std::string assign(fmt::format_string<Args...> text, Args&&... args) {
    std::string name = fresh_name();
    write("{} = {}", name, fmt::format(text, std::forward<Args>(args)...));
    return name;
  }

  // What `emit` writes goes at the start of the function, where it is known everywhere.
  template <class Emit>
  auto in_prologue(const Emit& emit) {
    std::string* const before = std::exchange(out_, &prologue_);
    auto result = emit();
    out_ = before;
    return result;
  }

  std::string fresh_name() { return fmt::format("%v{}", names_++); }
  // On the stack.
  std::string allocate(int64_t bytes) { return allocate(bytes, fresh_name()); }
  std::string allocate(int64_t bytes, std::string name);
  std::string offset(const std::string& address, const Value& bytes);
  std::string load_pointer(const std::string& address) { return assign("load ptr, ptr {}", address); }

  Variable variable(const Value& first);
  Value get(const Variable& variable);
  void set(const Variable& variable, const Value& value) { write("store {}, ptr {}", value, variable.like.name); }

  enum class Odds : uint8_t { kUnknown, kLikely, kUnlikely };
  void branch(const Value& condition, const std::function<void()>& taken, const std::function<void()>& otherwise = {},
              Odds odds = Odds::kUnknown);
  // Runs `iteration` if `enters`, and again as long as it returns true.
  void repeat(const Value& enters, const std::function<Value()>& iteration, bool may_unroll = true);
  void return_if(const Value& condition);

  // The annotation of an access to some memory. Those to different `group`s do not overlap.
  std::string alias_tag(size_t group);

  std::string text() const { return prologue_ + body_; }

 private:
  std::string label() { return fmt::format("b{}", names_++); }
  void start(const std::string& block) { body_ += block + ":\n"; }

  std::string prologue_;
  std::string body_;
  std::string* out_ = &body_;
  int names_ = 0;
  std::map<size_t, size_t> tags_;
};

// A whole source.
class Assembly {
 public:
  enum class Inlining : uint8_t { kAlways, kNever };

  // These return the name. What is equal to an earlier definition gets that one's.
  std::string define(std::string_view result, std::string_view parameters, const Routine& body, Inlining inlining);
  std::string table(ir::Element element, std::span<const int64_t> bits);
  std::string strings(std::span<const std::string> each);

  void declare(std::string declaration) { declarations_.insert(std::move(declaration)); }

  // With `entry` as its public function.
  std::string finish(const Routine& entry) const;

 private:
  std::string name_of(std::string before, std::string after);

  std::string text_;
  std::map<std::string, std::string> names_;
  std::set<std::string> declarations_;
};

}  // namespace offload::cpu
