#include "core/autodiff/root_functions.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>

namespace offload::autodiff {
namespace {

using namespace ir;
using enum Function;

// A longer function is left to its softened root, since each is differentiated twice more.
constexpr size_t kMostRootOps = 200;

class RootFunctionFinder {
 public:
  RootFunctionFinder(const Graph& graph, const std::function<bool(const Op&)>& is_root)
      : graph_(graph), is_root_(is_root) {}

  std::unordered_map<ValueId, RootFunction> run() && {
    search(graph_.main);
    return std::move(found_);
  }

 private:
  // How a value follows from one root.
  struct Path {
    ValueId root{};
    std::set<OpId> ops = {};
    bool forks = false;
    bool adds = false;
  };
  using Paths = std::unordered_map<ValueId, Path>;

  void search(const Region& region) {
    Paths paths;
    const auto leave = [&](ValueId value) {
      const auto path = paths.find(value);
      if (path == paths.end() || !path->second.forks || !path->second.adds || found_.contains(value)) return;
      const auto& [root, ops, forks, adds] = path->second;
      found_.emplace(value, RootFunction{root, close_over(graph_, {{root}, {ops.begin(), ops.end()}, {value}})});
    };
    for (const OpId id : region.ops) {
      const Op& op = graph_.op(id);
      if (op.as<While>()) search(op.body);
      if (passes_root_on(paths, op)) {
        graph_.for_each_use(op, leave);
        paths.emplace(op.result(), Path{op.result()});
        continue;
      }
      if (std::optional<Path> path = extend(paths, id)) {
        paths.emplace(op.result(), *std::move(path));
        continue;
      }
      graph_.for_each_use(op, leave);
      if (!op.as<While>() && is_root_(op)) paths.emplace(op.result(), Path{op.result()});
    }
    std::ranges::for_each(region.yields, leave);
  }

  // A choice among roots, or a copy of one, is a root too.
  bool passes_root_on(const Paths& paths, const Op& op) const {
    const auto is_bare = [&](ValueId value) { return paths.contains(value) && paths.at(value).root == value; };
    const bool only_moves = op.is(Trait::kCopies | Trait::kGuidesDerivative) || graph_.defined_by(kSelect, op.result());
    return only_moves && op.results.size() == 1 && std::ranges::any_of(op.operands, is_bare);
  }

  std::optional<Path> extend(const Paths& paths, OpId id) const {
    const Op& op = graph_.op(id);
    if (!op.is(Trait::kPointwise) || !is_float(graph_.type(op.result()).element) || is_root_(op)) return std::nullopt;
    std::optional<Path> joined;
    for (const ValueId operand : op.operands) {
      const auto path = paths.find(operand);
      if (path == paths.end()) continue;
      if (!joined) {
        joined = path->second;
        continue;
      }
      if (path->second.root != joined->root) return std::nullopt;
      joined->ops.insert(path->second.ops.begin(), path->second.ops.end());
      joined->forks = true, joined->adds |= path->second.adds;
    }
    if (!joined || joined->ops.size() >= kMostRootOps || graph_.type(op.result()) != graph_.type(joined->root))
      return std::nullopt;
    const auto is_op = [&](Function function) { return graph_.defined_by(function, op.result()) != nullptr; };
    joined->adds |= std::ranges::none_of(std::array{kMul, kDiv, kNeg, kSelect}, is_op);
    joined->ops.insert(id);
    return joined;
  }

  const Graph& graph_;
  const std::function<bool(const Op&)>& is_root_;
  std::unordered_map<ValueId, RootFunction> found_;
};

}  // namespace

std::unordered_map<ValueId, RootFunction> find_root_functions(const Graph& graph,
                                                              const std::function<bool(const Op&)>& is_root) {
  return RootFunctionFinder(graph, is_root).run();
}

}  // namespace offload::autodiff
