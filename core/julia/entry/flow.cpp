// The C function behind src/sections/body.jl, which cuts a method by the evaluator's own view of its control flow.
#include "core/eval/values/flow.h"

#include <algorithm>

#include "core/julia/decode.h"
#include "core/julia/exports.h"

namespace offload::julia {
namespace {

using eval::Flow;
using Kind = eval::Statement::Kind;
using Positions = std::vector<size_t>;

// Without the edge to the handler of what the statement throws.
Positions jumps(const eval::Code& code, const Flow& flow, size_t pc) {
  Positions targets = flow[pc].successors;
  std::erase_if(targets, [&](size_t next) {
    const size_t enter = flow[next].caught;
    return enter != Flow::kNone && enter != pc && code.statements[enter].target == next;
  });
  return targets;
}

Positions reads(const eval::Statement& statement) {
  Positions variables;
  for (const eval::Operand& operand : statement.operands) {
    if (operand.kind == eval::Operand::Kind::kVariable) variables.push_back(operand.index);
  }
  return variables;
}

// To the evaluator, the variable of an `enter` holds what it catches. To Julia it holds nothing.
Positions live(const eval::Code& code, const Flow& flow, size_t pc) {
  Positions variables = flow.live(pc);
  std::erase_if(variables, [&](size_t variable) {
    return variable >= code.variable_of(0) && code.statements[variable - code.variable_of(0)].kind == Kind::kEnter;
  });
  return variables;
}

// The `enter`s around a statement, from the innermost out.
Positions enclosing(const Flow& flow, size_t pc, size_t Flow::Point::* link) {
  Positions enters;
  for (size_t enter = flow[pc].*link; enter != Flow::kNone; enter = flow[enter].*link) enters.push_back(enter);
  return enters;
}

Object from_one(Roots& roots, const Positions& positions) {
  const Object type = handle(jl_apply_array_type(raw(handle(jl_int64_type)), 1));
  const Object vector = roots.keep(jl_alloc_array_1d(raw(type), positions.size()));
  std::ranges::transform(positions, jl_array_data(vector, int64_t),
                         [](size_t i) { return static_cast<int64_t>(i) + 1; });
  return vector;
}

}  // namespace

// Returns the fields of a Point for each statement.
OFFLOAD_EXPORT Object offload_julia_flow(Object vector, Object method, Object source) {
  return guarded(vector, [&](Roots& roots) {
    const eval::Code code = decode_for_julia(roots, method, source);
    const Flow flow(code);
    Objects points;
    for (size_t pc = 0; pc < code.statements.size(); ++pc) {
      Objects fields;
      for (const Positions& field :
           {jumps(code, flow, pc), flow.back_edges(pc), reads(code.statements[pc]), live(code, flow, pc),
            enclosing(flow, pc, &Flow::Point::handler), enclosing(flow, pc, &Flow::Point::caught)}) {
        fields.push_back(from_one(roots, field));
      }
      points.push_back(roots.list(fields));
    }
    return roots.list(points);
  });
}

}  // namespace offload::julia
