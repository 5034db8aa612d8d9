#include "core/eval/heap/pattern.h"

#include <algorithm>

#include "core/eval/heap/merge.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

bool is_outside(Context& cx, const Value& value, int depth) {
  const auto outside = [&](ir::ValueId id) { return cx.builder.depth(id) < depth; };
  if (const auto* dynamic = value.as<Dynamic>()) return outside(dynamic->id);
  if (const auto* record = value.as<Struct>()) {
    return std::ranges::all_of(record->fields, [&](const Value& field) { return is_outside(cx, field, depth); });
  }
  const auto* choice = value.as<Choice>();
  return !choice || std::ranges::all_of(choice->alternatives, [&](const Alternative& alternative) {
    return std::ranges::all_of(cx.conditions.support(alternative.condition), outside) &&
           is_outside(cx, alternative.value, depth);
  });
}

// Filling all of a Memory's room would cost more than the code that uses it.
ir::ValueId any_of_type(Context& cx, const ir::Type& type) {
  return cx.decisions.room > 0 && type.rank() > 0 ? cx.builder.add(ir::Undefined{type}) : cx.builder.zeros(type);
}

void collect_from(Context& cx, const Value& value, std::span<const size_t> path, std::vector<CellId>& out) {
  for (const auto& [condition, option] : alternatives(value)) {
    const auto* record = option.as<Struct>();
    if (path.empty() && option.as<Reference>()) out.push_back(cx.heap.resolve(option.as<Reference>()->cell));
    if (!path.empty() && record && path[0] < record->fields.size()) {
      collect_from(cx, record->fields[path[0]], path.subspan(1), out);
    }
  }
}

}  // namespace

Pattern::Change Pattern::widen(Context& cx, const Value& value, int depth) {
  if (fixed_ && is_identical(cx, *fixed_, value)) return Change::kNone;
  const bool is_first = !fixed_ && forms_.empty();
  if (is_first && is_outside(cx, value, depth)) {
    fixed_ = value;
    return Change::kWidened;
  }
  Change change = Change::kNone;
  if (const std::optional<Value> only = std::exchange(fixed_, std::nullopt)) {
    for (const Alternative& alternative : alternatives(*only)) absorb(cx, alternative.value, depth);
    change = Change::kWidened;
  }
  for (const Alternative& alternative : alternatives(value))
    change = std::max(change, absorb(cx, alternative.value, depth));
  return is_first ? Change::kWidened : change;
}

Pattern::Change Pattern::absorb(Context& cx, const Value& value, int depth) {
  const auto form = std::ranges::find_if(forms_, [&](const Form& f) { return is_same_kind(cx, f.sample, value); });
  if (form == forms_.end()) {
    forms_.push_back({value, std::nullopt, std::nullopt});
    if (!is_outside(cx, value, depth)) open(cx, forms_.back(), depth);
    return value.as<Reference>() ? Change::kNewObject : Change::kNewAlternative;
  }
  Change change = Change::kNone;
  if (!form->scalar && !form->fields && !is_identical(cx, form->sample, value)) {
    open(cx, *form, depth);
    change = Change::kWidened;
  }
  for (size_t i = 0; form->fields && i < form->fields->size(); ++i) {
    change = std::max(change, (*form->fields)[i].widen(cx, field_of(cx, value, i), depth));
  }
  return change;
}

void Pattern::open(Context& cx, Form& form, int depth) {
  if (form.sample.as<Dynamic>() || info_of(cx, form.sample).category == Category::kScalar) {
    form.scalar = cx.builder.type(lift(cx, form.sample));
    return;
  }
  form.fields.emplace();
  for (const Value& field : fields_of(cx, form.sample)) form.fields->emplace_back().widen(cx, field, depth);
}

void Pattern::flatten(Context& cx, const Value* value, ir::Values& out) const {
  const Alternatives options = value && !fixed_ ? alternatives(*value) : Alternatives{};
  std::vector<Alternative> matches;
  for (const Form& form : forms_) {
    Alternatives alike;
    std::ranges::copy_if(options, std::back_inserter(alike),
                         [&](const Alternative& option) { return is_same_kind(cx, form.sample, option.value); });
    matches.push_back(merge(cx, alike));
    if (matches.size() < forms_.size()) out.push_back(cx.conditions.emit(matches.back().condition));
  }
  for (size_t k = 0; k < forms_.size(); ++k) {
    const Form& form = forms_[k];
    const bool present = matches[k].condition != Condition::kNever;
    if (form.scalar) out.push_back(present ? lift(cx, matches[k].value) : any_of_type(cx, *form.scalar));
    for (size_t i = 0; form.fields && i < form.fields->size(); ++i) {
      const Value field = present ? field_of(cx, matches[k].value, i) : Value();
      (*form.fields)[i].flatten(cx, present ? &field : nullptr, out);
    }
  }
}

Value Pattern::instantiate(Context& cx, std::span<const ir::ValueId>& in) const {
  if (fixed_) return *fixed_;
  Alternatives options;
  for (const Condition condition : take_partition(cx, forms_.size(), in)) {
    const Form& form = forms_[options.size()];
    Value value = form.sample;
    if (form.scalar) value = scalar(cx, type_of(cx, form.sample), take(in));
    if (form.fields) {
      const auto* like = form.sample.as<Struct>();
      Struct record{type_of(cx, form.sample), {}, like && like->is_deferred};
      for (const Pattern& field : *form.fields) record.fields.push_back(field.instantiate(cx, in));
      value = std::move(record);
    }
    options.push_back({condition, std::move(value)});
  }
  return options.size() == 1 ? options[0].value : Value(Choice{std::move(options)});
}

void Pattern::collect_cells(Context& cx, std::span<const size_t> path, std::vector<CellId>& out) const {
  if (fixed_) collect_from(cx, *fixed_, path, out);
  for (const Form& form : forms_) {
    if (!form.fields) collect_from(cx, form.sample, path, out);
    if (form.fields && !path.empty() && path[0] < form.fields->size()) {
      (*form.fields)[path[0]].collect_cells(cx, path.subspan(1), out);
    }
  }
}

std::vector<Condition> take_partition(Context& cx, size_t count, std::span<const ir::ValueId>& in) {
  std::vector<Condition> parts;
  for (Condition rest = Condition::kAlways; parts.size() < count; rest = cx.conditions.without(rest, parts.back())) {
    parts.push_back(parts.size() + 1 == count ? rest : cx.conditions.both(rest, cx.conditions.of(take(in))));
  }
  return parts;
}

}  // namespace offload::eval
