// Values and all the objects that they reach, less their IR values. It is the same for any two calls that a method
// cannot tell apart while it is evaluated, and it can be made again with other IR values and new objects.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/eval/values/context.h"

namespace offload::eval {

struct Abstraction {
  struct Node {
    enum class Kind : uint8_t { kKnown, kNumbers, kConstant, kStruct, kDeferred, kObject, kChoice };

    Kind kind = Kind::kKnown;
    Object object = nullptr;  // null if that is undefined, or else its type
    size_t number = 0;        // of an object, or the id of an IR constant
    std::vector<Node> parts = {};
  };
  struct Shape {
    Object type = nullptr;
    int64_t length = 0;
    std::optional<Objects> members;  // of its columns
    bool is_callers = false;         // an input, which an exception refers to and does not copy
    Node contents;
  };

  std::vector<Node> roots;
  std::vector<Shape> objects;  // without those that were numbered beforehand
};

bool is_same(Context& cx, const Abstraction& a, const Abstraction& b);

// Values taken apart.
struct Abstracted {
  Abstraction abstraction;
  ir::Values numbers;
  std::vector<CellId> objects;  // by their numbers
};

// Nothing if they reach too much, or something that a callee could do less with once it is abstract: a Choice, an
// integer that is not static, or an input that is no array.
std::optional<Abstracted> abstract_arguments(Context& cx, const Values& arguments);
// The `known` objects get the first numbers, and are not looked into.
Abstracted abstract_results(Context& cx, const Values& results, std::vector<CellId> known);

// Makes the values, with `numbers` for their IR values. Appends the new objects to those known.
Values instantiate(Context& cx, const Abstraction& abstraction, std::span<const ir::ValueId> numbers,
                   std::vector<CellId>& known);

}  // namespace offload::eval
