#include "core/eval/control/specialize.h"

#include <fmt/format.h>

#include <set>

#include "core/eval/heap/merge.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

using ir::ValueId;

// Everything that an IR value is computed from.
class Origins {
 public:
  Origins(Context& cx, ValueId root) : cx_(cx), pending_{root} {
    while (!pending_.empty() && is_decidable_) {
      const ValueId id = pending_.back();
      pending_.pop_back();
      if (values_.insert(id).second) visit(id);
    }
  }

  bool is_decidable() const { return is_decidable_; }

  bool has_loops() const { return !loops_.empty(); }

  bool decide() const {
    const size_t before = cx_.decisions.count();
    for (const size_t input : inputs_) cx_.decisions.specialized.insert(cx_.table.inputs[input].path);
    cx_.decisions.unrolled.insert(loops_.begin(), loops_.end());
    return cx_.decisions.count() > before;
  }

  // The root's bits for the inputs at hand, if integer arithmetic is all that it takes. This spares a restart for each
  // layer of a model whose strides are fields.
  std::optional<int64_t> example(ValueId root) const {
    ir::Builder& b = cx_.builder;
    std::unordered_map<ValueId, ValueId> constants;
    for (const ValueId id : values_) {  // in the order of their definitions
      const ir::Op* op = b.graph().definition(id);
      const auto input = cx_.table.integers.find(id);
      if (input != cx_.table.integers.end()) {
        constants[id] = b.constant(b.type(id).element, input->second.example);
      } else if (op && !has_body(op->kind)) {
        ir::Values operands = op->operands;
        for (ValueId& operand : operands) operand = constants.at(operand);
        constants[id] = b.add(op->kind, std::move(operands));
      } else {
        return std::nullopt;
      }
    }
    return b.graph().splat(constants.at(root));
  }

 private:
  void visit(ValueId id) {
    const ir::Op* op = cx_.builder.graph().definition(id);
    if (const auto input = cx_.table.integers.find(id); input != cx_.table.integers.end()) {
      inputs_.push_back(input->second.input);
    } else if (!op) {
      const auto found = parameters_.find(id);
      is_decidable_ = found != parameters_.end();
      if (is_decidable_) pending_.push_back(found->second);
    } else if (op->as<ir::While>() && cx_.loops.contains(op->result())) {
      const size_t i = index(id) - index(op->result());
      const RolledLoop& loop = cx_.loops.at(op->result());
      loops_.push_back(loop.key);
      for (size_t k = 0; k < op->results.size(); ++k) parameters_[op->body.parameters[k]] = op->results[k];
      pending_.insert(pending_.end(), {op->operands[i], op->body.yields[i]});
      if (!loop.is_counted) pending_.push_back(op->body.yields[0]);
    } else {
      is_decidable_ = !has_body(op->kind);
      pending_.insert(pending_.end(), op->operands.begin(), op->operands.end());
    }
  }

  Context& cx_;
  ir::Values pending_;
  std::set<ValueId> values_;
  std::unordered_map<ValueId, ValueId> parameters_;  // of the loops met, and their results
  std::vector<size_t> inputs_;
  std::vector<LoopKey> loops_;
  bool is_decidable_ = true;
};

int64_t require_bits(Context& cx, ValueId id, std::string_view role) {
  if (const auto bits = cx.builder.graph().splat(id)) return *bits;
  const Origins origins(cx, id);
  if (origins.is_decidable()) {
    const bool is_new = origins.decide();
    if (is_new) cx.last_decision = cx.steps;
    if (const auto bits = origins.example(id)) return *bits;
    if (is_new) throw Restart{};
  }
  throw needs_static(cx, id, role);
}

}  // namespace

Object require_static(Context& cx, const Value& value, std::string_view role) {
  if (value.object()) return value.object();
  if (const auto* dynamic = value.as<Dynamic>()) return cx.host.box(dynamic->type, require_bits(cx, dynamic->id, role));
  if (const auto* record = value.as<Struct>(); record && info_of(cx, value).is_aggregate()) {
    Objects fields;
    for (const Value& field : record->fields) fields.push_back(require_static(cx, field, role));
    return cx.host.construct(record->type, fields);
  }
  if (value.as<Choice>()) {
    for (const auto& [condition, alternative] : alternatives(narrow(cx, value))) {
      if (require_bits(cx, cx.conditions.emit(condition), role) != 0) return require_static(cx, alternative, role);
    }
  }
  refuse(cx, fmt::format("{} that is not a compile-time constant", role),
         "It cannot be a mutable object, or a string made from run-time values.");
}

int64_t require_integer(Context& cx, const Value& value, std::string_view role) {
  return cx.host.unbox(require_static(cx, value, role));
}

ir::Dims require_dims(Context& cx, const Value& tuple, std::string_view role) {
  ir::Dims dims;
  for (const Value& item : fields_of(cx, Static{require_static(cx, tuple, role)})) {
    dims.push_back(cx.host.unbox(item.object()));
  }
  return dims;
}

Refusal needs_static(const Context& cx, ValueId id, std::string_view role) {
  Refusal refusal = make_refusal(
      cx, fmt::format("{} that depends on run-time data", role),
      "Types and sizes must follow from the arguments' types and sizes, and from integer arguments. Compute this "
      "value outside the compiled function and pass it in, or use a fixed size with a mask.",
      {});
  if (!cx.decisions.varying.empty()) {
    refusal.hint += " If it follows from a varying size, compile for each size apart, or let `@offload` do so.";
  }
  refusal.static_depth = cx.builder.depth(id);
  return refusal;
}

bool can_specialize(Context& cx, ValueId id) {
  const Origins origins(cx, id);
  return origins.is_decidable() && !(origins.has_loops() && cx.decisions.room > 0);
}

bool specialize(Context& cx, ValueId id) {
  const Origins origins(cx, id);
  return origins.is_decidable() && origins.decide();
}

}  // namespace offload::eval
