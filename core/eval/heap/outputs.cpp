#include "core/eval/heap/outputs.h"

#include "core/eval/heap/cells.h"
#include "core/eval/heap/exceptions.h"
#include "core/eval/heap/footprints.h"
#include "core/eval/heap/homes.h"
#include "core/eval/heap/inputs.h"
#include "core/eval/heap/memory.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/layout.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

using Kind = Recipe::Kind;

// What a value is part of: perhaps the `ref` of an Array, which may or may not fill its Memory.
enum class Holder : uint8_t { kOther, kPartialArray, kWholeArray };

class Describer {
 public:
  Describer(Context& cx, ir::Values& results) : cx_(cx), results_(results) {}

  Signature run(const Value& returned) && {
    signature_.can_return = cx_.is_reachable();
    signature_.room = cx_.decisions.room;
    describe_packed_inputs();
    std::vector<std::pair<Condition, Recipe>> endings;
    if (auto failure = describe_exceptions()) endings.push_back(*std::move(failure));
    if (cx_.is_reachable()) endings.emplace_back(cx_.guard, describe(returned, cx_.guard));
    signature_.outcome = choice(std::move(endings));
    for (uint32_t time = 1; time < cx_.heap.now(); ++time) {
      const auto id = static_cast<CellId>(time);
      if (is_updated(id)) describe_cell(id);
    }
    if (!cx_.table.packed.empty()) require_packed_apart(cx_);
    find_slot_inputs();
    signature_.inputs = std::move(cx_.table.inputs);
    signature_.parameters = std::move(cx_.table.parameters);
    signature_.effects = std::move(cx_.effects);
    signature_.token = cx_.token;
    signature_.traces = cx_.traces.describe();
    return std::move(signature_);
  }

  Effect effect(const Value& call) && {
    Recipe recipe = describe(call, cx_.guard);
    return {std::move(signature_.mutables), std::move(recipe), cx_.builder.graph().types(results_)};
  }

 private:
  // Which input a cell is on the host. One that has been given room or a pool is made anew there.
  std::optional<size_t> input_of(const Cell& cell) const {
    const bool is_memory = cx_.host.info(cell.type).category == Category::kMemory;
    return is_memory && (cell.has_room() || cell.has_home) ? std::nullopt : cell.input;
  }

  bool is_updated(CellId id) const { return cx_.heap[id].is_written && input_of(cx_.heap[id]) && !is_marks(cx_, id); }

  // Their changes come first, since the host makes other objects from them.
  void describe_packed_inputs() {
    const std::vector<Input>& inputs = cx_.table.inputs;
    for (const auto [owner, slot, packed, example] : std::vector(cx_.table.packed)) {
      for (uint32_t time = 1; time < cx_.heap.now(); ++time) {
        const auto id = static_cast<CellId>(time);
        if (!is_updated(id)) continue;
        size_t within = *cx_.heap[id].input;
        while (within != packed && inputs[within].is_part()) within = inputs[within].parent;
        if (within != packed) continue;
        describe_cell(id);
        cx_.table.inputs[packed].is_exclusive = true;
        replace_on_host(cx_, owner, slot);
      }
    }
  }

  // When the call throws, and what.
  std::optional<std::pair<Condition, Recipe>> describe_exceptions() {
    std::vector<std::pair<Condition, Recipe>> exceptions;
    Alternatives traces;
    // A program may have more kinds of exception than one value can be.
    for (std::span<const Alternative> rest = cx_.thrown; !rest.empty();) {
      const auto [failed, raised] = merge_some(cx_, rest);
      if (failed == Condition::kNever) continue;
      add_options(exception_of(cx_, raised), failed, Holder::kOther, exceptions);
      traces.push_back({failed, trace_of(cx_, raised)});
    }
    if (exceptions.empty()) return std::nullopt;
    const auto [has_failed, trace] = merge(cx_, traces);
    return {{has_failed, {Kind::kThrow, nullptr, 0, {choice(std::move(exceptions)), describe(trace, has_failed)}}}};
  }

  Recipe describe(const Value& original, Condition known, Holder holder = Holder::kOther) {
    const Value value = narrow(cx_, original, known);
    if (value.object()) return {Kind::kConstant, value.object()};
    if (const auto* dynamic = value.as<Dynamic>()) return {Kind::kScalar, dynamic->type, scalar_result(dynamic->id)};
    if (const auto* reference = value.as<Reference>()) {
      const std::optional<size_t> input = input_of(cx_.heap[reference->cell]);
      if (input && cx_.table.inputs[*input].source == Input::Source::kStorage && holder == Holder::kOther) {
        refuse(cx_, "a result that holds the Memory behind an input array", "Return the array, or a view of it.");
      }
      const size_t index = describe_cell(reference->cell);
      signature_.mutables[index].is_whole &= holder == Holder::kWholeArray;
      Recipe object{Kind::kMutable, nullptr, index};
      // Its keys have no addresses to hash until the host has made them.
      const bool needs_hashing = !input && is_instance(cx_, value, cx_.known.identity_table_type);
      return needs_hashing ? Recipe{Kind::kCall, nullptr, 0, {{Kind::kConstant, cx_.known.rehash}, object}} : object;
    }
    if (const auto* record = value.as<Struct>()) {
      const bool is_ref = cx_.host.info(record->type).category == Category::kMemoryRef;
      Recipe recipe{record->is_deferred ? Kind::kCall : is_ref ? Kind::kMemoryRef : Kind::kStruct, record->type};
      for (const Value& field : record->fields) recipe.parts.push_back(describe(field, known, holder));
      return recipe;
    }
    if (value.as<Undefined>()) return {};
    std::vector<std::pair<Condition, Recipe>> options;
    add_options(value, known, holder, options);
    return choice(std::move(options));
  }

  // With `known` in them, the conditions are evidently not needed where it is false.
  void add_options(const Value& value, Condition known, Holder holder,
                   std::vector<std::pair<Condition, Recipe>>& options) {
    for (const auto& [condition, option] : alternatives(narrow(cx_, value, known)))
      options.emplace_back(cx_.conditions.both(condition, known), describe(option, known, holder));
  }

  Recipe choice(std::vector<std::pair<Condition, Recipe>> options) {
    if (options.size() == 1) return std::move(options[0].second);
    ir::Builder& b = cx_.builder;
    Recipe recipe{Kind::kChoice};
    ir::ValueId number = b.integer(0);
    for (auto& [condition, option] : options) {
      number = b.select(cx_.conditions.emit(condition), b.integer(std::ssize(recipe.parts)), number);
      recipe.parts.push_back(std::move(option));
    }
    recipe.index = scalar_result(number);
    return recipe;
  }

  size_t describe_cell(CellId id) {
    const auto [known, is_new] = described_.try_emplace(cx_.heap.resolve(id), signature_.mutables.size());
    const size_t index = known->second;
    if (!is_new) return index;
    const Cell& cell = cx_.heap[id];
    Mutable object{cell.type, input_of(cell), cell.length, {}, {}, {}};
    signature_.mutables.push_back(object);
    if (object.input && !cell.is_written) return index;
    if (object.input) cx_.table.inputs[*object.input].is_exclusive = true;
    if (cell.columns) describe_columns(cx_.heap.refine(id), object);
    if (cell.columns && object.input) object.footprint = footprint_of(cx_, id, results_);
    const Value last = cell.has_home || cell.has_room() ? narrow(cx_, cell.slots.back(), relevant(cx_, cell)) : Value();
    if (cell.has_room()) {
      object.extent = scalar_result(lift(cx_, last));
      signature_.mutables[index].is_whole = false;
    } else {
      if (cell.has_home && last.object() != cx_.known.nothing) object.home = describe(last, relevant(cx_, cell));
      const auto is_unmoved = [&](const Alternative& home) { return home.value.object() == cx_.known.nothing; };
      if (!cell.has_home || object.input || std::ranges::any_of(alternatives(last), is_unmoved))
        describe_slots(id, object);
    }
    object.is_whole = signature_.mutables[index].is_whole;
    signature_.mutables[index] = std::move(object);
    return index;
  }

  void describe_slots(CellId id, Mutable& object) {
    const Cell& cell = cx_.heap[id];
    const bool is_array = cx_.host.info(cell.type).is_array;
    if (is_array && object.home.kind == Kind::kUndefined) object.dims = whole_size(cell);
    const Holder holder = !is_array ? Holder::kOther : object.dims ? Holder::kWholeArray : Holder::kPartialArray;
    for (size_t i = 0; i + (cell.has_home ? 1 : 0) < cell.slots.size(); ++i) {
      const Value slot = narrow(cx_, cell.slots[i], relevant(cx_, cell));
      if (i == 0) require_elements(cx_, id, slot);
      if (cell.input && is_identical(cx_, slot, cx_.table.initial_slots.at(id)[i])) continue;
      object.slots.emplace_back(i, describe(slot, relevant(cx_, cell), i == 0 ? holder : Holder::kOther));
    }
  }

  void describe_columns(Cell& cell, Mutable& object) {
    std::span<const ir::ValueId> columns = flush(cx_, cell);
    if (cell.columns->members.size() > 1) object.tags = result(take(columns));
    for (const Object member : cell.columns->members) {
      object.data.push_back({member, result(from_columns(cx_, member, columns, cell.length))});
      columns = columns.subspan(leaves_of(cx_.host, member).size());
    }
  }

  void find_slot_inputs() {
    std::map<std::pair<size_t, size_t>, size_t> parts;  // by parent and position
    for (size_t i = 0; const Input& input : cx_.table.inputs) {
      if (input.is_part()) parts[{input.parent, input.index}] = i;
      ++i;
    }
    for (Mutable& object : signature_.mutables) {
      if (!object.input) continue;
      for (const auto& [position, recipe] : object.slots)
        object.slot_inputs.push_back(parts.at({*object.input, position}));
    }
  }

  // The size of an Array that fills its Memory.
  std::optional<ir::Dims> whole_size(const Cell& cell) {
    const Value ref = narrow(cx_, cell.slots[0], relevant(cx_, cell));
    const Value size = narrow(cx_, cell.slots[1], relevant(cx_, cell));
    if (!size.object() || !ref.as<Struct>() || static_integer(cx_, field_of(cx_, ref, 0)) != 0) return std::nullopt;
    ir::Dims dims;
    for (const Value& extent : fields_of(cx_, size)) dims.push_back(*static_integer(cx_, extent));
    const Value memory = field_of(cx_, ref, 1);
    const bool fills = memory.as<Reference>() && cx_.heap[memory.as<Reference>()->cell].length == ir::product(dims);
    return fills ? std::optional(dims) : std::nullopt;
  }

  // Each array needs a buffer of its own, but a scalar is only read.
  size_t scalar_result(ir::ValueId id) {
    const auto found = scalars_.find(id);
    return found != scalars_.end() ? found->second : scalars_[id] = result(id);
  }

  size_t result(ir::ValueId id) {
    results_.push_back(id);
    return results_.size() - 1;
  }

  Context& cx_;
  ir::Values& results_;
  Signature signature_;
  std::unordered_map<CellId, size_t> described_;
  std::unordered_map<ir::ValueId, size_t> scalars_;
};

}  // namespace

Signature describe_outcome(Context& cx, const Value& returned, ir::Values& results) {
  return Describer(cx, results).run(returned);
}

Effect describe_effect(Context& cx, const Value& call, ir::Values& operands) {
  return Describer(cx, operands).effect(call);
}

}  // namespace offload::eval
