#include "core/eval/primitives/host_calls.h"

#include <algorithm>
#include <array>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/construction.h"
#include "core/eval/heap/outputs.h"
#include "core/eval/heap/room.h"
#include "core/eval/primitives/primitives.h"
#include "core/eval/primitives/shown_state.h"
#include "core/eval/values/layout.h"

namespace offload::eval {
namespace {

// Adds an effect to the signature, and returns the log's token.
Value add_effect(Context& cx, const Value& log, Effect effect, Effect::Kind kind) {
  const CellId id = log.as<Reference>()->cell;
  Value token = load_slot(cx, id, 0);
  const auto is_token = [&](const Input& input) {
    return input.source == Input::Source::kField && input.parent == cx.heap[id].input;
  };
  cx.token = static_cast<size_t>(std::ranges::find_if(cx.table.inputs, is_token) - cx.table.inputs.begin());
  cx.effects.emplace_back(std::move(effect)).kind = kind;
  if (cx.first_effect.empty()) cx.first_effect = cx.stack;
  return token;
}

// Returns the log's next token.
Value record_call(Context& cx, const Value& log, Values call, Effect::Kind kind) {
  ir::Values operands;
  const Struct later{cx.host.type_of(cx.known.nothing), std::move(call), true};
  const Value token = add_effect(cx, log, describe_effect(cx, later, operands), kind);
  const ir::Record op{std::ssize(cx.effects) - 1};
  const ir::ValueId happens = cx.conditions.emit(cx.conditions.given(cx.guard, cx.assumed));
  return scalar(cx, type_of(cx, token), cx.builder.add(op, ir::concat({lift(cx, token), happens}, operands)));
}

Value record_text(Context& cx, Arguments in) {
  Values call = {in[1], in[2], snapshot(cx, in[3], Copy::kFull)};
  capture_shown_state(cx, call);
  return record_call(cx, in[0], std::move(call), Effect::Kind::kText);
}

// Lends an object if it can be.
bool try_lending(Context& cx, CellId id) {
  const Cell& cell = cx.heap[id];
  if (!is_callers(cx, id) || cell.is_used || cx.decisions.copied.contains(cx.table.inputs[*cell.input].path))
    return false;
  // An Array has been read for its size, and its storage knows the object.
  const CellId holder = cx.host.info(cell.type).is_array ? field_of(cx, cell.slots[0], 1).as<Reference>()->cell : id;
  const auto unread = cx.table.unread.find(holder);
  if (unread == cx.table.unread.end()) return false;
  cx.lent.emplace(id, unread->second.object);
  return true;
}

Value ask_host(Context& cx, Arguments in) {
  Values lent;
  const auto is_lent = [&](CellId id) { return try_lending(cx, id) && (lent.emplace_back(Reference{id}), true); };
  const Value call = snapshot(cx, in[3], Copy::kFull, is_lent);
  const Object type = in[1].object();
  if (leaves_of(cx.host, type).empty()) {
    const Value token = record_call(cx, in[0], {in[2], call, tuple_of(cx, lent)}, Effect::Kind::kCall);
    return tuple_of(cx, Values{token, zero_of(cx, type)});
  }
  const Value token = record_call(cx, in[0], {in[2], call, tuple_of(cx, lent)}, Effect::Kind::kQuestion);
  const ir::CustomCall fetch{std::string(ir::Record::kAnswerTarget), {}, {transfer_type(cx.host, type, 1)}};
  ir::Values scalars = to_columns(cx, type, cx.builder.add(fetch, {lift(cx, token)}));
  for (ir::ValueId& column : scalars) column = cx.builder.reshape(column, {});
  std::span<const ir::ValueId> rest = scalars;
  return tuple_of(cx, Values{token, take_scalars(cx, type, rest)});
}

Value read_clock(Context& cx, Arguments in) {
  const ir::Type word{ir::Element::kI64, {}};
  const ir::CustomCall clock{
      std::string(ir::Record::kClockTarget), {{"wall", cx.host.unbox(in[1].object())}}, {word, word}};
  const ir::Values results = cx.builder.add_all(clock, {lift(cx, add_effect(cx, in[0], {}, Effect::Kind::kClock))});
  return tuple_of(cx, Values{scalar(cx, cx.known.int_type, results[0]), scalar(cx, cx.known.int_type, results[1])});
}

Value never_give_up(Context& cx, Arguments /*in*/) {
  forbid_giving_up(cx);
  return Static{cx.known.nothing};
}

constexpr auto kHostPrimitives = std::to_array<Primitive>({
    {"record", record_text},
    {"ask", ask_host},
    {"read_clock", read_clock},
    {"never_give_up", never_give_up},
});

}  // namespace

std::span<const Primitive> host_primitives() { return kHostPrimitives; }

void decide_lent_inputs(Context& cx) {
  std::set<size_t> unused;
  for (const auto& [id, object] : cx.lent) {
    const size_t input = *cx.heap[id].input;
    const std::vector<CellId> reached = inputs_within(cx, object);
    if (std::ranges::any_of(reached, [&](CellId part) { return cx.heap[part].is_used; })) {
      cx.decisions.copied.insert(cx.table.inputs[input].path);
    } else {
      unused.insert(input);
    }
  }
  for (size_t i = 0; Input& input : cx.table.inputs) {
    input.is_exclusive |= unused.contains(i++);
    if (input.is_part() && unused.contains(input.parent)) input.check = Input::Check::kAny;
  }
}

}  // namespace offload::eval
