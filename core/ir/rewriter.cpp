#include "core/ir/rewriter.h"

#include <utility>

namespace offload::ir {

Graph Rewriter::run() && {
  for (const ValueId old : source_.main.parameters) bind(old, builder_.input(source_.type(old)));
  rewrite_ops(source_.main);
  return std::move(builder_).finish(lookup(source_.main.yields));
}

void Rewriter::rewrite_ops(const Region& region) {
  for (const OpId id : region.ops) rewrite(source_.op(id));
}

void Rewriter::copy(const Op& op) {
  if (!has_body(op.kind)) return bind(op.result(), builder_.add(op.kind, lookup(op.operands)));
  if (const auto* map = op.as<Map>()) {
    bind(op.body.parameters, builder_.open_map(map->shape));
  } else {
    builder_.open();
    for (const ValueId old : op.body.parameters) bind(old, builder_.parameter(source_.type(old)));
  }
  rewrite_ops(op.body);
  bind(op.results, builder_.close(op.kind, lookup(op.operands), lookup(op.body.yields)));
}

ValueId Rewriter::lookup(ValueId old) const {
  const std::optional<ValueId>& found = copies_[index(old)];
  if (!found) throw Error("a pass uses a value that it has not rewritten");
  return *found;
}

Values Rewriter::lookup(const Values& old) const {
  Values found;
  found.reserve(old.size());
  for (const ValueId id : old) found.push_back(lookup(id));
  return found;
}

void Rewriter::bind(const Values& old, const Values& replacements) {
  for (size_t i = 0; i < old.size(); ++i) bind(old[i], replacements.at(i));
}

}  // namespace offload::ir
