#include "core/eval/control/agreement.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "core/autodiff/autodiff.h"
#include "core/eval/control/trace.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/footprints.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

using ir::ValueId;
using enum ir::Function;

// Walks an outcome and a model side by side, and replaces each of the outcome's tensors that is not the model's.
class Zipper {
 public:
  using Combine = std::function<ValueId(Condition where, ValueId own, ValueId model)>;

  Zipper(Context& cx, const Heap::Checkpoint& start, Combine combine)
      : cx_(cx), start_(start), combine_(std::move(combine)) {}

  Value run(const Value& result, const Model& model) {
    for (const auto& [id, held] : model.changes) zip_cell(cx_.guard, id, held);
    return zip(cx_.guard, result, model.result);
  }

  // Where the two differ in a type or a size.
  Condition mismatched() const { return mismatched_; }

 private:
  Value zip(Condition where, const Value& own, const Value& model) {
    if (where == Condition::kNever || is_identical(cx_, own, model)) return own;
    if (const auto* choice = own.as<Choice>()) {
      Choice zipped = *choice;
      for (auto& [condition, value] : zipped.alternatives)
        value = zip(cx_.conditions.both(where, condition), value, model);
      return zipped;
    }
    for (const auto& [condition, like] : alternatives(model)) {
      if (own.as<Undefined>() || like.as<Undefined>() || type_of(cx_, like) != type_of(cx_, own)) continue;
      mismatch(cx_.conditions.without(where, condition), own);
      return zip_like(cx_.conditions.both(where, condition), own, like);
    }
    return mismatch(where, own);
  }

  Value zip_like(Condition where, const Value& own, const Value& model) {
    if (const auto* reference = own.as<Reference>()) {
      const CellId id = reference->cell;
      if (!start_.precedes(id)) zip_cell(where, id, contents(cx_, model.as<Reference>()->cell));
      return own;
    }
    const Object type = type_of(cx_, own);
    if (own.as<Dynamic>() || cx_.host.info(type).category == Category::kScalar) {
      const ValueId a = lift(cx_, own);
      const ValueId b = lift(cx_, model);
      return cx_.builder.type(a) == cx_.builder.type(b) ? scalar(cx_, type, combine_(where, a, b))
                                                        : mismatch(where, own);
    }
    if (!cx_.host.info(type).is_aggregate()) return mismatch(where, own);
    return make_struct(cx_, type, zip_fields(where, fields_of(cx_, own), fields_of(cx_, model)));
  }

  Values zip_fields(Condition where, Values own, const Values& model) {
    if (own.size() != model.size()) mismatch(where, {});
    for (size_t i = 0; i < std::min(own.size(), model.size()); ++i) own[i] = zip(where, own[i], model[i]);
    return own;
  }

  void zip_cell(Condition where, CellId id, const Value& model) {
    if (!seen_.insert(cx_.heap.resolve(id)).second) return;
    const Value own = contents(cx_, id);
    const Value zipped =
        Struct{cx_.heap[id].type, zip_fields(where, own.as<Struct>()->fields, model.as<Struct>()->fields)};
    if (!is_identical(cx_, own, zipped)) set_contents(cx_, id, zipped);
  }

  Value mismatch(Condition where, const Value& own) {
    mismatched_ = cx_.conditions.either(mismatched_, where);
    return own;
  }

  Context& cx_;
  const Heap::Checkpoint& start_;
  Combine combine_;
  std::set<CellId> seen_;
  Condition mismatched_ = Condition::kNever;
};

// Floats may differ in the lower half of the digits of the largest one, or of one if that is larger.
ValueId agree(ir::Builder& b, ValueId x, ValueId y) {
  const ir::Element element = b.type(x).element;
  const ir::Dims all = ir::sequence(0, b.type(x).rank());
  ValueId is_near = b.apply(kEq, {x, y});
  if (is_float(element)) {
    const ValueId scale = b.apply(kMax, {b.add(ir::Reduce{kMax, all}, {b.apply(kAbs, {x})}), b.real(element, 1)});
    const ValueId tolerance = b.apply(kMul, {scale, b.real(element, std::ldexp(1.0, -fraction_width(element) / 2))});
    const ValueId are_nan = b.apply(kNot, {b.apply(kOr, {b.apply(kEq, {x, x}), b.apply(kEq, {y, y})})});
    const ValueId is_within = b.apply(kLt, {b.apply(kAbs, {b.apply(kSub, {x, y})}), tolerance});
    is_near = b.apply(kOr, {b.apply(kOr, {is_near, are_nan}), is_within});
  }
  return b.add(ir::Reduce{kAnd, all}, {is_near});
}

}  // namespace

Value adopt_derivatives(Context& cx, const Value& result, const Heap::Checkpoint& start, Model model) {
  ir::Builder& b = cx.builder;
  std::map<CellId, Cell> before = start.edited();
  for (const CellId id : changed_cells(cx, start)) model.changes.try_emplace(id, contents(cx, before.at(id)));
  // It is no disagreement that one way leaves an element alone, and the other stores the same value to it.
  std::erase_if(model.changes, [&](const auto& change) { return is_marks(cx, change.first); });

  // As a condition, this would double in size with each tensor.
  ValueId all_agree = b.boolean(true);
  Zipper comparison(cx, start, [&](Condition where, ValueId own, ValueId other) {
    const ValueId counts = cx.conditions.emit(cx.conditions.given(where, cx.guard));
    all_agree = b.apply(kAnd, {all_agree, b.select(counts, agree(b, own, other), b.boolean(true))});
    return own;
  });
  comparison.run(result, model);
  const Condition matches = cx.conditions.without(cx.conditions.both(cx.guard, model.exists), comparison.mismatched());
  if (matches == Condition::kNever) return result;
  const ValueId adopts = b.apply(kAnd, {cx.conditions.emit(cx.conditions.given(matches, cx.assumed)), all_agree});

  const auto adopt = [&](Condition /*where*/, ValueId own, ValueId other) {
    return is_float(b.type(own).element) ? b.select(adopts, autodiff::differentiated_as(b, own, other), own) : own;
  };
  return Zipper(cx, start, adopt).run(result, model);
}

}  // namespace offload::eval
