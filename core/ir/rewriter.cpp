#include "core/ir/rewriter.h"

#include <utility>

namespace offload::ir {

Values Copier::apply(const Region& region, const Values& arguments) {
  bind(region.parameters, arguments);
  rewrite_ops(region);
  return lookup(region.yields);
}

void Copier::rewrite_ops(const Region& region) {
  for (const OpId id : region.ops) {
    const Builder::From from(builder_, source_.op(id).place);
    rewrite(source_.op(id));
  }
}

void Copier::copy(const Op& op) {
  const Builder::From from(builder_, op.place);
  if (op.results.size() > 1 && !has_body(op.kind))
    return bind(op.results, builder_.add_all(op.kind, lookup(op.operands)));
  if (!has_body(op.kind)) return bind(op.result(), builder_.add(op.kind, lookup(op.operands)));
  open_body(op);
  rewrite_ops(op.body);
  bind(op.results, builder_.close(op.kind, lookup(op.operands), lookup(op.body.yields)));
}

void Copier::open_body(const Op& op) {
  if (const auto* map = op.as<Map>()) return bind(op.body.parameters, builder_.open_map(map->shape));
  if (op.as<For>()) {
    const ValueId counter = builder_.open_for(lookup(op.operands[0]), lookup(op.operands[1]));
    return bind(op.body.parameters, concat({counter}, builder_.parameters(source_.types(op.results))));
  }
  builder_.open();
  bind(op.body.parameters, builder_.parameters(source_.types(op.body.parameters)));
}

ValueId Copier::lookup(ValueId old) const {
  const std::optional<ValueId>& found = copies_[index(old)];
  if (!found) throw Error("a pass uses a value that it has not rewritten");
  return *found;
}

Values Copier::lookup(const Values& old) const {
  Values found;
  found.reserve(old.size());
  for (const ValueId id : old) found.push_back(lookup(id));
  return found;
}

void Copier::bind(const Values& old, const Values& replacements) {
  for (size_t i = 0; i < old.size(); ++i) bind(old[i], replacements.at(i));
}

Graph Rewriter::run() && {
  Values results = apply(source().main, own_builder.inputs(source().types(source().main.parameters)));
  return std::move(own_builder).finish(std::move(results));
}

Values inline_graph(Builder& b, const Graph& graph, const Values& arguments) {
  return Copier(graph, b).apply(graph.main, arguments);
}

}  // namespace offload::ir
