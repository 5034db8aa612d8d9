#include "core/eval/heap/merge.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/values/limits.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

using enum Condition;

bool are_identical(Context& cx, const Values& a, const Values& b) {
  return std::ranges::equal(a, b, [&](const Value& x, const Value& y) { return is_identical(cx, x, y); });
}

bool is_deferred(const Value& value) { return value.as<Struct>() && value.as<Struct>()->is_deferred; }

bool can_fuse(Context& cx, const Value& a, const Value& b) {
  const auto* x = a.as<Reference>();
  const auto* y = b.as<Reference>();
  return x && y && !cx.conditions.overlap(cx.heap[x->cell].born, cx.heap[y->cell].born) &&
         is_same_shape(cx, x->cell, y->cell);
}

void fuse(Context& cx, CellId a, CellId b) {
  const CellId kept = std::max(cx.heap.resolve(a), cx.heap.resolve(b));
  const CellId lost = std::min(cx.heap.resolve(a), cx.heap.resolve(b));
  const Alternatives parts = {{cx.heap[kept].born, contents(cx, kept)}, {cx.heap[lost].born, contents(cx, lost)}};
  Cell& cell = cx.heap.edit(kept);
  cell.born = cx.conditions.either(parts[0].condition, parts[1].condition);
  cell.age = std::min(cell.age, cx.heap[lost].age);
  cell.is_shared |= cx.heap[lost].is_shared;
  cell.owners.reset();
  // Redirecting first ends the recursion where objects refer to themselves.
  cx.heap.edit(lost).fused_into = kept;
  set_contents(cx, kept, merge(cx, parts).value);
}

Value blend(Context& cx, Condition condition, const Value& yes, const Value& no) {
  if (is_identical(cx, yes, no)) return yes;
  if (yes.as<Reference>()) {
    fuse(cx, yes.as<Reference>()->cell, no.as<Reference>()->cell);
    return yes;
  }
  const Object type = type_of(cx, yes);
  if (yes.as<Dynamic>() || no.as<Dynamic>() || cx.host.info(type).category == Category::kScalar) {
    return scalar(cx, type, cx.builder.select(cx.conditions.emit(condition), lift(cx, yes), lift(cx, no)));
  }
  Values fields = fields_of(cx, yes);
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = choose(cx, condition, fields[i], field_of(cx, no, i));
  return yes.as<Struct>() ? Struct{type, std::move(fields), is_deferred(yes)}
                          : make_struct(cx, type, std::move(fields));
}

// Blends the alternatives that can be.
Value combine(Context& cx, const Alternatives& all) {
  Alternatives kinds;
  for (const auto& [condition, value] : all) {
    const Value& next = value;
    const auto like = std::ranges::find_if(kinds, [&](const Alternative& kind) {
      return is_same_kind(cx, kind.value, next) || can_fuse(cx, kind.value, next);
    });
    if (like == kinds.end()) {
      kinds.push_back({condition, value});
    } else {
      like->condition = cx.conditions.either(like->condition, condition);
      like->value = blend(cx, cx.conditions.given(condition, like->condition), value, like->value);
    }
  }
  if (kinds.size() > limits::kAlternatives) {
    refuse(cx, fmt::format("a value that can be any of more than {} different objects", limits::kAlternatives),
           "Choose between numbers or between the contents of arrays, not between objects.");
  }
  return kinds.size() == 1 ? kinds.front().value : Value(Choice{std::move(kinds)});
}

Alternatives both_sides(Context& cx, Condition condition, const Value& yes, const Value& no) {
  Alternatives all;
  for (const auto& [when, side] : {Alternative{cx.conditions.negate(condition), no}, Alternative{condition, yes}}) {
    for (const auto& [inner, value] : alternatives(side)) {
      if (const Condition part = cx.conditions.both(when, inner); part != kNever) all.push_back({part, value});
    }
  }
  return all;
}

// Of the value, or of any of its parts.
size_t most_kinds(const Value& value) {
  size_t most = 1;
  if (const auto* record = value.as<Struct>()) {
    for (const Value& field : record->fields) most = std::max(most, most_kinds(field));
  } else if (const auto* choice = value.as<Choice>()) {
    most = choice->alternatives.size();
    for (const Alternative& option : choice->alternatives) most = std::max(most, most_kinds(option.value));
  }
  return most;
}

void join(Context& cx, Alternative& all, const Alternative& path) {
  if (path.condition == kNever) return;
  all.condition = cx.conditions.either(all.condition, path.condition);
  all.value = choose(cx, cx.conditions.given(path.condition, all.condition), path.value, all.value);
}

}  // namespace

bool is_identical(Context& cx, const Value& a, const Value& b) {
  if (a.object()) return b.object() && cx.host.is_identical(a.object(), b.object());
  if (const auto* x = a.as<Dynamic>()) {
    const auto* y = b.as<Dynamic>();
    return y && x->id == y->id && x->type == y->type;
  }
  if (const auto* x = a.as<Reference>()) {
    const auto* y = b.as<Reference>();
    return y && cx.heap.resolve(x->cell) == cx.heap.resolve(y->cell);
  }
  if (const auto* x = a.as<Struct>()) {
    const auto* y = b.as<Struct>();
    return x == y ||
           (y && x->type == y->type && x->is_deferred == y->is_deferred && are_identical(cx, x->fields, y->fields));
  }
  if (const auto* x = a.as<Choice>()) {
    const auto* y = b.as<Choice>();
    const auto same = [&](const Alternative& p, const Alternative& q) {
      return p.condition == q.condition && is_identical(cx, p.value, q.value);
    };
    return x == y || (y && std::ranges::equal(x->alternatives, y->alternatives, same));
  }
  return b.as<Undefined>() != nullptr;
}

bool is_same_kind(Context& cx, const Value& a, const Value& b) {
  if (a.as<Undefined>() || b.as<Undefined>() || a.as<Reference>() || b.as<Reference>()) return is_identical(cx, a, b);
  // The runtime looks for these among the constants that a program throws.
  if (a.object() && type_of(cx, a) == cx.known.gave_up) return is_identical(cx, a, b);
  if (type_of(cx, a) != type_of(cx, b) || is_deferred(a) != is_deferred(b)) return false;
  if (a.as<Struct>() && b.as<Struct>()) return field_count(cx, a) == field_count(cx, b);
  if (a.as<Dynamic>() || b.as<Dynamic>()) return true;
  return info_of(cx, a).category != Category::kOpaque || is_identical(cx, a, b);
}

bool is_same_shape(Context& cx, CellId a, CellId b) {
  const Cell& x = look(cx, a);
  const Cell& y = look(cx, b);
  if (x.type != y.type || x.length != y.length || x.columns.has_value() != y.columns.has_value()) return false;
  if (x.proxy_level != y.proxy_level || x.has_home != y.has_home || x.has_room() != y.has_room()) return false;
  if (x.is_shared != y.is_shared && !cx.decisions.pooled.empty()) return false;
  if (x.columns) return x.columns->members == y.columns->members;
  const TypeInfo& info = cx.host.info(x.type);
  for (size_t i = 0; info.is_abstract_array && i < info.fields.size() && info.category == Category::kMutable; ++i) {
    const Object type = info.fields[i].type;
    if (!cx.host.is_concrete(type) || !cx.host.info(type).is_bits) continue;
    const Value p = narrow(cx, x.slots[i], relevant(cx, x));
    const Value q = narrow(cx, y.slots[i], relevant(cx, y));
    if ((p.object() || q.object()) && !is_identical(cx, p, q)) return false;
  }
  return true;
}

Condition when_defined(Context& cx, const Value& value) {
  for (const auto& [condition, option] : alternatives(value)) {
    if (option.as<Undefined>()) return cx.conditions.negate(condition);
  }
  return Condition::kAlways;
}

Value choose(Context& cx, Condition condition, const Value& yes, const Value& no) {
  if (condition == kAlways || is_identical(cx, yes, no)) return yes;
  return condition == kNever ? no : combine(cx, both_sides(cx, condition, yes, no));
}

Value choose_lazily(Context& cx, Condition condition, const Value& yes, const Value& no) {
  if (condition == kAlways || is_identical(cx, yes, no)) return yes;
  return condition == kNever ? no : Value(Choice{both_sides(cx, condition, yes, no)});
}

Alternative merge(Context& cx, const Alternatives& paths) {
  Alternative all{kNever, {}};
  for (const Alternative& path : paths) join(cx, all, path);
  return all;
}

Alternative merge_some(Context& cx, std::span<const Alternative>& paths) {
  constexpr size_t kMostKinds = 16;
  Alternative all{kNever, {}};
  for (; !paths.empty() && most_kinds(all.value) < kMostKinds; paths = paths.subspan(1)) join(cx, all, paths.front());
  return all;
}

Value narrow(Context& cx, const Value& value, Condition known) {
  const auto* choice = value.as<Choice>();
  if (!choice) return value;
  Alternatives possible;
  Condition rest = kAlways;
  for (const auto& [condition, alternative] : choice->alternatives) {
    if (!cx.conditions.overlap(condition, known)) continue;
    possible.push_back({cx.conditions.both(rest, cx.conditions.given(condition, known)), alternative});
    rest = cx.conditions.without(rest, possible.back().condition);
  }
  if (possible.empty()) return choice->alternatives.front().value;
  possible.back().condition = cx.conditions.either(possible.back().condition, rest);
  return combine(cx, possible);
}

Value split(Context& cx, const Value& value, const std::function<Value(const Value&)>& use) {
  const Value narrowed = narrow(cx, value);
  if (!narrowed.as<Choice>()) return use(narrowed);
  const Condition before = cx.guard;
  const size_t thrown = cx.thrown.size();
  Alternatives outcomes;
  for (const auto& [condition, alternative] : narrowed.as<Choice>()->alternatives) {
    cx.guard = cx.conditions.both(before, condition);
    if (!cx.is_reachable()) continue;
    Value result = use(alternative);
    outcomes.push_back({cx.guard, std::move(result)});
  }
  Alternative merged = merge(cx, outcomes);
  cx.guard = merged.condition;
  flatten_guard(cx, thrown);
  return std::move(merged.value);
}

Value split(Context& cx, Values values, const std::function<Value(const Values&)>& use) {
  const auto open = std::ranges::find_if(values, &Value::as<Choice>);
  if (open == values.end()) return use(values);
  return split(cx, Value(*open), [&](const Value& alternative) {
    *open = alternative;
    return split(cx, values, use);
  });
}

}  // namespace offload::eval
