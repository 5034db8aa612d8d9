#include "core/transforms/inline_routines.h"

#include <algorithm>
#include <list>
#include <map>
#include <utility>

#include "core/ir/rewriter.h"

namespace offload::transforms {
namespace {

using namespace ir;

// Defines each routine once for each size.
class Library {
 public:
  explicit Library(const DefineRoutine& define) : define_(define) {}

  const Graph& definition(const Routine& routine, const Types& operands);

 private:
  struct Entry {
    Routine routine;
    Types operands;
    Graph graph;
  };

  const DefineRoutine& define_;
  std::list<Entry> entries_;
};

class Inliner : public Rewriter {
 public:
  Inliner(const Graph& graph, Library& library) : Rewriter(graph), library_(library) {}

 private:
  void rewrite(const Op& op) override {
    if (!op.as<Routine>()) return copy(op);
    Routine routine = *op.as<Routine>();
    const auto which = static_cast<size_t>(std::exchange(routine.which, 0));
    Types matrices = source().types(op.operands);
    for (Type& type : matrices) type.shape.resize(2);
    const Graph& definition = library_.definition(routine, matrices);
    const auto [call, is_new] = calls_.try_emplace({&definition, lookup(op.operands)});
    if (is_new) call->second = emit(definition, call->first.second);
    bind(op.result(), call->second.at(which));
  }

  Values emit(const Graph& definition, Values operands) {
    Builder& b = builder();
    const Dims& shape = b.type(operands[0]).shape;
    const Dims batch(shape.begin() + 2, shape.end());
    if (batch.empty()) return inline_graph(b, definition, operands);
    const ValueId lane = b.open_map({product(batch)})[0];
    for (ValueId& operand : operands) {
      const Type& type = b.type(operand);
      if (type.rank() == 2) continue;
      const ValueId start = b.apply(Function::kMul, {lane, b.integer(type.size(0) * type.size(1))});
      operand = b.add(Load{{type.size(0), type.size(1)}, {1, type.size(0)}}, {b.flatten(operand), start});
    }
    Values yields = inline_graph(b, definition, operands);
    Values results = b.close(Map{{product(batch)}}, {}, std::move(yields));
    for (ValueId& result : results) {
      result = b.reshape(result, join({b.type(result).size(0), b.type(result).size(1)}, batch));
    }
    return results;
  }

  Library& library_;
  std::map<std::pair<const Graph*, Values>, Values> calls_;
};

const Graph& Library::definition(const Routine& routine, const Types& operands) {
  const auto is_it = [&](const Entry& entry) { return entry.routine == routine && entry.operands == operands; };
  if (const auto found = std::ranges::find_if(entries_, is_it); found != entries_.end()) return found->graph;
  Graph graph = define_(routine, operands);
  if (graph.has<Routine>()) graph = Inliner(graph, *this).run();
  return entries_.emplace_back(Entry{routine, operands, std::move(graph)}).graph;
}

}  // namespace

Graph inline_routines(const Graph& graph, const DefineRoutine& define) {
  Library library(define);
  return Inliner(graph, library).run();
}

}  // namespace offload::transforms
