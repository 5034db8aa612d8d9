#include "core/eval/control/counters.h"

#include <algorithm>

#include "core/eval/heap/merge.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

using Path = std::span<const size_t>;

// None unless it is an immutable object.
Values parts_of(Context& cx, const Value& value) {
  const bool is_plain = value.object() || (value.as<Struct>() && !value.as<Struct>()->is_deferred);
  return is_plain && info_of(cx, value).category == Category::kStruct ? fields_of(cx, value) : Values{};
}

std::optional<ir::ValueId> integer_at(Context& cx, const Values& values, Path path) {
  if (path[0] >= values.size()) return std::nullopt;
  const Value value = narrow(cx, values[path[0]]);
  if (path.size() > 1) return integer_at(cx, parts_of(cx, value), path.subspan(1));
  const bool is_integer = (value.object() || value.as<Dynamic>()) && type_of(cx, value) == cx.known.int_type;
  return is_integer ? std::optional(lift(cx, value)) : std::nullopt;
}

void set_at(Context& cx, Values& values, Path path, const Value& leaf) {
  Value& value = values[path[0]];
  if (path.size() == 1) {
    value = leaf;
    return;
  }
  value = narrow(cx, value);
  Values fields = parts_of(cx, value);
  set_at(cx, fields, path.subspan(1), leaf);
  value = make_struct(cx, type_of(cx, value), std::move(fields));
}

}  // namespace

Counters::Counters(Context& cx, const Values& first, const Values& second) : cx_(cx) {
  std::vector<size_t> path;
  find(first, second, path);
}

void Counters::find(const Values& first, const Values& second, std::vector<size_t>& path) {
  for (size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
    if (is_identical(cx_, first[i], second[i])) continue;
    path.push_back(i);
    const std::optional<int64_t> from = static_integer(cx_, first[i]);
    const std::optional<int64_t> to = static_integer(cx_, second[i]);
    if (from && to) counters_.push_back({path, ir::Affine{*to, {}}.plus({*from, {}}, -1).constant});
    find(parts_of(cx_, first[i]), parts_of(cx_, second[i]), path);
    path.pop_back();
  }
}

std::optional<ir::Affine> Counters::expected(const Counter& counter, const Values& start,
                                             ir::ValueId iterations) const {
  const ir::IntegerFacts& facts = cx_.builder.facts();
  const std::optional<ir::ValueId> first = integer_at(cx_, start, counter.path);
  return first ? std::optional(facts.affine(*first).plus(facts.affine(iterations), counter.step)) : std::nullopt;
}

Values Counters::advanced(Values values, const Values& start, ir::ValueId iterations) const {
  for (const Counter& counter : counters_) {
    const std::optional<ir::Affine> form = expected(counter, start, iterations);
    if (form && integer_at(cx_, values, counter.path))
      set_at(cx_, values, counter.path, scalar(cx_, cx_.known.int_type, cx_.builder.sum(*form)));
  }
  return values;
}

bool Counters::confirm(const Values& values, const Values& start, ir::ValueId iterations) {
  const auto is_astray = [&](const Counter& counter) {
    const std::optional<ir::ValueId> found = integer_at(cx_, values, counter.path);
    return !found || cx_.builder.facts().affine(*found) != expected(counter, start, iterations);
  };
  return std::erase_if(counters_, is_astray) == 0;
}

}  // namespace offload::eval
