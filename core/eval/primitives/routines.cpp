#include "core/eval/primitives/routines.h"

#include <utility>

#include "core/eval/control/call.h"
#include "core/eval/control/specialize.h"
#include "core/eval/heap/cells.h"
#include "core/eval/heap/merge.h"
#include "core/eval/primitives/array_access.h"

namespace offload::eval {
namespace {

using ir::ValueId;

// The columns of an array, as one matrix in which they take turns.
ValueId interleave(ir::Builder& b, ir::Values columns) {
  const ir::Type type = b.type(columns[0]);
  const int64_t parts = std::ssize(columns);
  for (ValueId& column : columns) column = b.reshape(column, {1, type.count()});
  const ir::Dims shape = {parts * type.size(0), ir::product(std::span(type.shape).subspan(1))};
  return b.reshape(b.add(ir::Concatenate{0}, std::move(columns)), shape);
}

void fill_from_matrix(Context& cx, const Value& array, ValueId matrix) {
  ir::Builder& b = cx.builder;
  const int64_t count = ir::product(shape_of(cx, array));
  if (count == 0) return;
  const int64_t parts = b.type(matrix).count() / count;
  ir::Values columns;
  for (int64_t k = 0; k < parts; ++k) {
    columns.push_back(b.add(ir::Slice{{k, 0}, {1, 1}, {1, count}}, {b.reshape(matrix, {parts, count})}));
  }
  fill(cx, array, std::move(columns));
}

ir::Values matrices_of(Context& cx, Arguments arrays) {
  ir::Values matrices;
  for (const Value& array : arrays) matrices.push_back(interleave(cx.builder, read_columns(cx, array)));
  return matrices;
}

}  // namespace

Value call_routine(Context& cx, Arguments in) {
  const auto text = [&](size_t i) { return cx.host.show(require_static(cx, in[i], "an option of a routine")); };
  const Values results = fields_of(cx, in[0]);
  const ir::Values operands = matrices_of(cx, in.subspan(5));
  ir::Routine routine{text(1), text(2), text(3), require_integer(cx, in[4], "a flag") != 0,
                      cx.builder.graph().types(matrices_of(cx, results))};
  cx.first_calls.try_emplace(routine.name, cx.stack);
  for (const Value& result : results) {
    fill_from_matrix(cx, result, note_site(cx, cx.builder.add(routine, operands)));
    ++routine.which;
  }
  return in[0];
}

Value recast(Context& cx, Arguments in) {
  fill_from_matrix(cx, in[0], interleave(cx.builder, read_columns(cx, in[1])));
  return in[0];
}

ir::Values call_definition(Context& cx, const Value& definition, const ir::Values& operands, const ir::Types& results) {
  const Value arrays = call(cx, {definition});
  for (size_t i = 0; const Value& array : fields_of(cx, arrays)) fill_from_matrix(cx, array, operands.at(i++));
  ir::Values matrices = matrices_of(cx, fields_of(cx, call(cx, {definition, arrays})));
  for (size_t i = 0; i < results.size(); ++i) matrices.at(i) = cx.builder.reshape(matrices.at(i), results[i].shape);
  return matrices;
}

}  // namespace offload::eval
