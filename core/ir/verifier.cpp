#include "core/ir/verifier.h"

#include <fmt/format.h>

namespace offload::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph), status_(graph.value_count(), Status::kUndefined) {}

  void check(const Region& region) {
    define(region.parameters);
    for (const OpId id : region.ops) check(graph_.op(id));
    use(region.yields, "yield");
    for (const ValueId id : region.parameters) status_[index(id)] = Status::kOutOfScope;
    for (const OpId op : region.ops) {
      for (const ValueId id : graph_.op(op).results) status_[index(id)] = Status::kOutOfScope;
    }
  }

 private:
  enum class Status : uint8_t { kUndefined, kInScope, kOutOfScope };

  void check(const Op& op) {
    use(op.operands, name(op.kind));
    const Region& body = op.body;
    if (!has_body(op.kind) && !(body.parameters.empty() && body.ops.empty() && body.yields.empty())) {
      throw Error(fmt::format("{} takes no body", name(op.kind)));
    }
    check(body);
    const OpTypes in{graph_.types(op.operands), graph_.types(body.parameters), graph_.types(body.yields)};
    if (infer(op.kind, in) != graph_.types(op.results)) {
      throw Error(fmt::format("{} has the wrong result types", name(op.kind)));
    }
    define(op.results);
  }

  void define(const Values& ids) {
    for (const ValueId id : ids) {
      if (status_[index(id)] != Status::kUndefined) throw Error(fmt::format("value {} is defined twice", index(id)));
      status_[index(id)] = Status::kInScope;
    }
  }

  void use(const Values& ids, std::string_view user) const {
    for (const ValueId id : ids) {
      if (index(id) >= status_.size() || status_[index(id)] != Status::kInScope) {
        throw Error(fmt::format("{} uses value {}, which is not in scope", user, index(id)));
      }
    }
  }

  const Graph& graph_;
  std::vector<Status> status_;
};

}  // namespace

void verify(const Graph& graph) { Verifier(graph).check(graph.main); }

}  // namespace offload::ir
