#include "core/eval/control/abstraction.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/merge.h"
#include "core/eval/heap/pattern.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

using Node = Abstraction::Node;
using enum Node::Kind;

// Looking through more would cost about as much as the call.
constexpr size_t kMostArgumentNodes = 2000;

class Abstractor {
 public:
  Abstractor(Context& cx, std::vector<CellId> known, bool is_strict) : cx_(cx), is_strict_(is_strict) {
    for (size_t i = 0; i < known.size(); ++i) numbers_[known[i]] = i;
    made_.objects = std::move(known);
  }

  std::optional<Abstracted> run(const Values& values) && {
    size_t next = made_.objects.size();
    for (const Value& value : values) made_.abstraction.roots.push_back(describe(value));
    for (; next < made_.objects.size() && !has_failed_; ++next) describe_object(made_.objects[next]);
    return has_failed_ ? std::nullopt : std::optional(std::move(made_));
  }

 private:
  void reject_if(bool is_unfit) { has_failed_ |= is_strict_ && is_unfit; }

  Node describe(const Value& value) {
    reject_if(++nodes_ > kMostArgumentNodes || value.as<Choice>());
    if (has_failed_) return {};
    if (const auto* dynamic = value.as<Dynamic>()) return describe(*dynamic);
    if (const auto* reference = value.as<Reference>()) {
      const auto [found, is_new] = numbers_.try_emplace(cx_.heap.resolve(reference->cell), made_.objects.size());
      if (is_new) made_.objects.push_back(found->first);
      return {kObject, nullptr, found->second};
    }
    Node node{kKnown, value.object()};
    if (const auto* record = value.as<Struct>()) {
      node = {record->is_deferred ? kDeferred : kStruct, record->type};
      for (const Value& field : record->fields) node.parts.push_back(describe(field));
    } else if (const auto* choice = value.as<Choice>()) {
      node.kind = kChoice;
      for (const Alternative& option : std::span(choice->alternatives).first(choice->alternatives.size() - 1))
        made_.numbers.push_back(cx_.conditions.emit(option.condition));
      for (const Alternative& option : choice->alternatives) node.parts.push_back(describe(option.value));
    }
    return node;
  }

  // A scalar, or a column. Constant integers may be sizes.
  Node describe(const Dynamic& dynamic) {
    const ir::Graph& graph = cx_.builder.graph();
    const ir::Type& type = graph.type(dynamic.id);
    const bool is_constant = graph.splat(dynamic.id) || graph.defined_by<ir::Constant>(dynamic.id);
    if (is_constant && !is_float(type.element)) return {kConstant, dynamic.type, index(dynamic.id)};
    reject_if(type.rank() == 0 && !is_float(type.element));
    made_.numbers.push_back(dynamic.id);
    return {kNumbers, dynamic.type};
  }

  void describe_object(CellId id) {
    CellId original = id;
    while (const auto& next = cx_.heap[original].twin_of) original = cx_.heap.resolve(*next);
    const TypeInfo& info = cx_.host.info(cx_.heap[id].type);
    const bool is_dense = info.is_array || !info.members.empty();
    reject_if(!originals_.insert(original).second || (cx_.heap[original].input && !is_dense) ||
              (info.members.empty() && std::cmp_greater(cx_.heap[id].length, kMostArgumentNodes)));
    if (has_failed_) return;
    const Cell& cell = look(cx_, id);
    made_.abstraction.objects.push_back({cell.type, cell.length,
                                         cell.columns ? std::optional(cell.columns->members) : std::nullopt,
                                         is_callers(cx_, id), describe(contents(cx_, id))});
  }

  Context& cx_;
  const bool is_strict_;
  bool has_failed_ = false;
  size_t nodes_ = 0;
  std::map<CellId, size_t> numbers_;
  std::set<CellId> originals_;
  Abstracted made_;
};

bool is_same(Context& cx, const Node& a, const Node& b) {
  if (a.kind != b.kind || a.number != b.number) return false;
  if (a.object != b.object && !(a.object && b.object && cx.host.is_identical(a.object, b.object))) return false;
  return std::ranges::equal(a.parts, b.parts, [&](const Node& x, const Node& y) { return is_same(cx, x, y); });
}

Value make(Context& cx, const Node& node, std::span<const ir::ValueId>& numbers, std::span<const CellId> objects) {
  if (node.kind == kKnown) return node.object ? Value(Static{node.object}) : Value();
  if (node.kind == kNumbers) return scalar(cx, node.object, take(numbers));
  if (node.kind == kConstant) return scalar(cx, node.object, static_cast<ir::ValueId>(node.number));
  if (node.kind == kObject) return Reference{objects[node.number]};
  const std::vector<Condition> cases = take_partition(cx, node.kind == kChoice ? node.parts.size() : 0, numbers);
  Values parts;
  for (const Node& part : node.parts) parts.push_back(make(cx, part, numbers, objects));
  if (node.kind == kDeferred) return Struct{node.object, std::move(parts), true};
  if (node.kind == kStruct) {
    const bool is_contents = cx.host.info(node.object).is_cell();
    return is_contents ? Struct{node.object, std::move(parts)} : make_struct(cx, node.object, std::move(parts));
  }
  Alternatives options;
  for (size_t i = 0; i < parts.size(); ++i) options.push_back({cases[i], std::move(parts[i])});
  return merge(cx, options).value;
}

}  // namespace

bool is_same(Context& cx, const Abstraction& a, const Abstraction& b) {
  const auto same_node = [&](const Node& x, const Node& y) { return is_same(cx, x, y); };
  const auto same_shape = [&](const Abstraction::Shape& x, const Abstraction::Shape& y) {
    return x.type == y.type && x.length == y.length && x.members == y.members && x.is_callers == y.is_callers &&
           same_node(x.contents, y.contents);
  };
  return std::ranges::equal(a.roots, b.roots, same_node) && std::ranges::equal(a.objects, b.objects, same_shape);
}

std::optional<Abstracted> abstract_arguments(Context& cx, const Values& arguments) {
  return Abstractor(cx, {}, true).run(arguments);
}

Abstracted abstract_results(Context& cx, const Values& results, std::vector<CellId> known) {
  return *Abstractor(cx, std::move(known), false).run(results);
}

Values instantiate(Context& cx, const Abstraction& abstraction, std::span<const ir::ValueId> numbers,
                   std::vector<CellId>& known) {
  const size_t first = known.size();
  for (const Abstraction::Shape& shape : abstraction.objects) {
    Cell cell;
    cell.type = shape.type;
    cell.length = shape.length;
    if (shape.members) cell.columns = Columns{*shape.members, {}, {}, {}};
    if (!shape.members) cell.slots.resize(shape.contents.parts.size());
    known.push_back(allocate(cx, std::move(cell)));
  }
  Values roots;
  for (const Node& root : abstraction.roots) roots.push_back(make(cx, root, numbers, known));
  for (size_t i = first; const Abstraction::Shape& shape : abstraction.objects) {
    const Value all = make(cx, shape.contents, numbers, known);
    set_contents(cx, known[i++], all);
  }
  return roots;
}

}  // namespace offload::eval
