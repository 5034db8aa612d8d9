// What the evaluator knows of a Julia value. Values are immutable and cheap to copy.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "core/eval/values/condition.h"
#include "core/eval/values/object.h"
#include "core/ir/graph.h"

namespace offload::eval {

enum class CellId : uint32_t {};

// An unassigned variable, field or element; also the result of a call that does not return.
struct Undefined {};

// Known in full, and with nothing mutable in it. Whatever can be held this way is.
struct Static {
  Object object = nullptr;
};

// A scalar that is computed at run time.
struct Dynamic {
  Object type = nullptr;
  ir::ValueId id{};
};

// A mutable object.
struct Reference {
  CellId cell{};
};

struct Struct;
struct Choice;

class Value {
 public:
  Value() = default;
  Value(Static known) : node_(known) {}
  Value(Dynamic scalar) : node_(scalar) {}
  Value(Reference reference) : node_(reference) {}
  Value(Struct record);
  Value(Choice choice);

  // Null unless the value is a T.
  template <class T>
  const T* as() const {
    if constexpr (std::is_same_v<T, Struct> || std::is_same_v<T, Choice>) {
      const auto* shared = get_if<std::shared_ptr<const T>>(&node_);
      return shared ? shared->get() : nullptr;
    } else {
      return get_if<T>(&node_);
    }
  }

  // The object, or null unless it is Static.
  Object object() const { return as<Static>() ? as<Static>()->object : nullptr; }

 private:
  std::variant<Undefined, Static, Dynamic, Reference, std::shared_ptr<const Struct>, std::shared_ptr<const Choice>>
      node_;
};

using Values = std::vector<Value>;

// An immutable object with some part that is not static.
struct Struct {
  Object type = nullptr;
  Values fields;
  // If so, the fields are a function and its arguments, and the object is what that call will return on the host.
  bool is_deferred = false;
};

struct Alternative {
  Condition condition = Condition::kAlways;
  Value value;
};

using Alternatives = std::vector<Alternative>;

// One of several values, none of them a Choice. Exactly one of the conditions holds.
struct Choice {
  Alternatives alternatives;
};

inline Value::Value(Struct record) : node_(std::make_shared<const Struct>(std::move(record))) {}
inline Value::Value(Choice choice) : node_(std::make_shared<const Choice>(std::move(choice))) {}

inline Alternatives alternatives(const Value& value) {
  const auto* choice = value.as<Choice>();
  return choice ? choice->alternatives : Alternatives{{Condition::kAlways, value}};
}

}  // namespace offload::eval
