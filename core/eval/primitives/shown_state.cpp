#include "core/eval/primitives/shown_state.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/inputs.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

// The types of all that a value holds. Those within plain data are left to the host.
class TypesWithin {
 public:
  explicit TypesWithin(Context& cx) : cx_(cx) {}

  void add(const Value& whole) {
    for (const auto& [condition, value] : alternatives(whole)) {
      const auto* record = value.as<Struct>();
      const auto* reference = value.as<Reference>();
      if (value.as<Undefined>() || (record && record->is_deferred)) continue;
      if (reference && !cells_.insert(reference->cell).second) continue;
      if (std::ranges::count(types_, type_of(cx_, value)) == 0) types_.push_back(type_of(cx_, value));
      const TypeInfo& info = info_of(cx_, value);
      if (info.is_bits || !(reference || info.is_aggregate())) continue;
      for (const Value& part : reference ? cx_.heap[reference->cell].slots : fields_of(cx_, value)) add(part);
    }
  }

  const Objects& types() const { return types_; }

 private:
  Context& cx_;
  Objects types_;
  std::unordered_set<CellId> cells_;
};

// Of a ShownState of the package's.
StateName name_of(Context& cx, Object state) { return {cx.host.field(state, 0), cx.host.field(state, 1)}; }

}  // namespace

std::vector<CellId> inputs_within(Context& cx, Object root) {
  std::vector<CellId> cells;
  const auto add = [&](const void* address, int64_t length) {
    const auto found = cx.table.cells.find({address, length});
    if (found != cx.table.cells.end() && length != 0) cells.push_back(found->second);
  };
  std::unordered_set<Object> seen;
  for (Objects pending = {root}; !pending.empty();) {
    const Object object = pending.back() ? cx.host.unwrap(pending.back()) : nullptr;
    pending.pop_back();
    if (!object || !seen.insert(object).second) continue;
    const TypeInfo& info = cx.host.info(cx.host.type_of(object));
    if (info.is_bits || info.category == Category::kOpaque || info.category == Category::kMemoryRef) continue;
    add(object, -1);
    if (info.is_array || info.category == Category::kMemory) {
      const Storage storage = cx.host.storage(object);
      add(storage.data, storage.length);
      const TypeInfo& memory = info.is_array ? cx.host.info(cx.host.info(info.fields[0].type).fields[1].type) : info;
      for (int64_t i = 0; memory.members.empty() && i < storage.length; ++i) {
        pending.push_back(cx.host.element(object, i));
      }
    } else {
      for (size_t i = 0; i < info.fields.size(); ++i) pending.push_back(cx.host.field(object, i));
    }
  }
  return cells;
}

bool capture_shown_state(Context& cx, Values& call) {
  TypesWithin within(cx);
  for (const Value& argument : std::span(call).subspan(1)) within.add(argument);
  std::set<StateName> read;
  for (const Object type : within.types()) {
    for (const Value& state : fields_of(cx, Static{cx.host.call(cx.known.shown_state, Objects{type})})) {
      const auto [scope, name] = name_of(cx, state.object());
      ShownState& noted = cx.shown.try_emplace({scope, name}, ShownState{type, cx.stack}).first->second;
      if (cx.host.field(state.object(), 2) == cx.known.true_value) noted = {type, cx.stack, true};
      if (!read.emplace(scope, name).second || !cx.decisions.shown.contains({scope, name})) continue;
      const Value now = scope == cx.known.nothing ? import_literal(cx, name) : import_global(cx, scope, name);
      call.insert(call.begin(), {Static{cx.known.as_of}, state, snapshot(cx, now, Copy::kFull)});
    }
  }
  return !read.empty();
}

void decide_shown_state(Context& cx) {
  const auto is_written = [&](const auto& input) { return cx.heap[input.second].is_written; };
  const bool writes_inputs = !cx.shown.empty() && std::ranges::any_of(cx.table.cells, is_written);
  for (const auto& [key, state] : cx.shown) {
    if (!writes_inputs && !state.is_written) continue;
    const auto [scope, name] = key;
    const bool is_global = scope != cx.known.nothing;
    const std::vector<CellId> cells = inputs_within(cx, is_global ? cx.host.binding(scope, name).value : name);
    if (state.is_written && !cells.empty()) {
      throw Refusal{fmt::format("printing a {}, whose `show` changes {} while the function uses it",
                                cx.host.show(state.type), is_global ? cx.host.show(name) : "a captured variable"),
                    "Make that change outside `show`, or print outside the compiled function.",
                    state.stack,
                    {}};
    }
    if (std::ranges::any_of(cells, [&](CellId id) { return cx.heap[id].is_written; })) cx.decisions.shown.insert(key);
  }
}

}  // namespace offload::eval
