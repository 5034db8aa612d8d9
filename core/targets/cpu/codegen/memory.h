// The vectors that one generated function works on: their addresses, and its loads and stores.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/targets/cpu/codegen/arithmetic.h"
#include "core/targets/cpu/codegen/buffers.h"
#include "core/targets/cpu/codegen/lanes.h"

namespace offload::cpu {

// One element for each lane.
struct Access {
  size_t slot = 0;
  ir::Type vector;
  Value position;  // that of the first lane, if there is a stride
  Stride stride;
  int lanes = 1;
  bool is_inside = false;  // for certain, in each lane that the mask has
  std::optional<Value> mask;
  bool is_erratic = false;  // a branch on the mask might be hard to predict
};

class Memory {
 public:
  // Where a slot points at first. It is asked once, for the prologue.
  using Locate = std::function<std::string(size_t slot)>;

  Memory(const Buffers& buffers, Routine& out, Arithmetic& math, Locate locate)
      : buffers_(buffers), out_(out), math_(math), locate_(std::move(locate)) {}

  std::string address(size_t slot) { return out_.load_pointer(variable(slot)); }

  // An element outside the vector is zero to a load, and a store leaves it out.
  Value load(Access access);
  void store(Access access, const Value& value);
  // Stores the lanes that the mask has side by side, from one position on.
  void append(Access access, const Value& value);

  // Of a scalar that is alone at an address.
  Value load(const std::string& address, ir::Element element);
  void store(const std::string& address, const Value& value);

  void copy(const std::string& to, const std::string& from, int64_t bytes);
  // `copy_large` takes the blocks that several threads may copy.
  void move(const Moves& moves, const std::function<void(const std::string&, const std::string&, int64_t)>& copy_large);

 private:
  const std::string& variable(size_t slot);
  void confine(Access& access);
  std::string pointer(const Access& access, const Value& position);
  std::string pointers(const Access& access);
  std::string tag(const Access& access) { return out_.alias_tag(buffers_.group(access.slot)); }
  Value all_lanes(const Access& access);
  Value load_near(const Access& access);
  void store_near(const Access& access, const Value& value);

  const Buffers& buffers_;
  Routine& out_;
  Arithmetic& math_;
  Locate locate_;
  std::map<size_t, std::string> variables_;  // by slot
};

}  // namespace offload::cpu
