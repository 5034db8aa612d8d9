#include "core/ir/builder.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/ir/simplification.h"

namespace offload::ir {
namespace {

size_t hash(const Kind& kind, const Values& operands) {
  size_t total = kind.index();
  const auto mix = [&](auto part) { total = (total ^ static_cast<size_t>(part)) * 0x9e3779b97f4a7c15 + (total >> 29); };
  const auto mix_attribute = [&]<class T>(std::string_view /*key*/, const T& value) {
    if constexpr (std::is_scalar_v<T>) mix(value);
    if constexpr (std::is_same_v<T, Dims>) std::ranges::for_each(value, mix);
  };
  std::visit([&](const auto& op) { op.attributes(op, mix_attribute); }, kind);
  std::ranges::for_each(operands, mix);
  return total;
}

}  // namespace

ValueId Builder::input(Type type) {
  depths_.push_back(0);
  return regions_.front().parameters.emplace_back(graph_.create_parameter(std::move(type)));
}

ValueId Builder::parameter(Type type) {
  depths_.push_back(depth());
  return regions_.back().parameters.emplace_back(graph_.create_parameter(std::move(type)));
}

Values Builder::inputs(const Types& types) {
  Values added;
  for (const Type& type : types) added.push_back(input(type));
  return added;
}

Values Builder::parameters(const Types& types) {
  Values added;
  for (const Type& type : types) added.push_back(parameter(type));
  return added;
}

Graph Builder::finish(Values yields) && {
  graph_.main = std::move(regions_.front());
  graph_.main.yields = std::move(yields);
  return std::move(graph_);
}

OpId Builder::place(OpId id, int depth) {
  regions_.at(static_cast<size_t>(depth)).ops.push_back(id);
  depths_.resize(graph_.value_count(), depth);
  return id;
}

ValueId Builder::add(Kind kind, Values operands) {
  Types results = infer(kind, {graph_.types(operands), {}, {}});
  const auto* elementwise = get_if<Elementwise>(&kind);
  if (elementwise && is_commutative(elementwise->function) && graph_.splat(operands[0])) {
    std::swap(operands[0], operands[1]);
  }
  if (const auto simpler = results.size() == 1 ? simplify(kind, {*this, operands, results.front()}) : Simpler())
    return *simpler;

  const size_t key = hash(kind, operands);
  const auto is_equal = [&](OpId id) { return graph_.op(id).operands == operands && graph_.op(id).kind == kind; };
  if (const std::optional<OpId> equal = shared_.find(key, is_equal)) return graph_.op(*equal).result();
  int needed = 0;
  for (const ValueId operand : operands) needed = std::max(needed, depth(operand));

  const auto form = elementwise ? facts_.combine(elementwise->function, operands) : std::nullopt;
  if (form) {
    if (const auto found = sums_.find(*form); found != sums_.end()) return found->second;
    // When the inner terms have cancelled, the sum belongs further out than its operands do.
    const auto inner = [&](const auto& term) { return depth(term.first) == needed; };
    const bool trivial = form->constant == 0 && form->terms.size() == 1 && form->terms.begin()->second == 1;
    if (trivial || std::ranges::none_of(form->terms, inner)) return sum(*form);
  }

  const OpId id =
      place(graph_.create_op({std::move(kind), std::move(operands), {}, {}, place_}, std::move(results)), needed);
  const Op& op = graph_.op(id);
  shared_.insert(key, id);
  facts_.learn(op);
  if (form) sums_.emplace(*form, op.result());
  return op.result();
}

Values Builder::add_all(Kind kind, Values operands) {
  const bool has_one = infer(kind, {graph_.types(operands), {}, {}}).size() == 1;
  const ValueId first = add(std::move(kind), std::move(operands));
  return has_one ? Values{first} : graph_.definition(first)->results;
}

void Builder::open() { regions_.emplace_back(); }

Values Builder::open_map(const Dims& shape) {
  open();
  for (const int64_t size : shape) facts_.assume(parameter({Element::kI64, {}}), {0, std::max<int64_t>(size - 1, 0)});
  return innermost().parameters;
}

ValueId Builder::open_for(ValueId begin, ValueId end) {
  open();
  const ValueId counter = parameter({Element::kI64, {}});
  facts_.assume(counter, facts_.range_between(begin, end));
  return counter;
}

Values Builder::close(Kind kind, Values operands, Values yields) {
  Op op{std::move(kind), std::move(operands), {}, std::move(regions_.back())};
  op.body.yields = std::move(yields);
  regions_.pop_back();
  int needed = 0;
  graph_.for_each_use(op, [&](ValueId used) {
    if (depth(used) <= depth()) needed = std::max(needed, depth(used));
  });
  // The body's values now lie deeper than any open region, whichever region their op is put in.
  for (const ValueId id : op.body.parameters) depths_[index(id)] = std::numeric_limits<int>::max();
  for (const OpId inner : op.body.ops) {
    for (const ValueId id : graph_.op(inner).results) depths_[index(id)] = std::numeric_limits<int>::max();
  }
  const OpId id = graph_.create_op(std::move(op.kind), std::move(op.operands), std::move(op.body), place_);
  return graph_.op(place(id, needed)).results;
}

void Builder::abandon() { regions_.pop_back(); }

Values Builder::loop(const Values& state, const std::function<Values(const Values&)>& iteration, While kind) {
  open();
  Values yields = iteration(parameters(graph_.types(state)));
  return close(kind, state, std::move(yields));
}

Values Builder::for_each(ValueId begin, ValueId end, const Values& state, For kind,
                         const std::function<Values(ValueId, const Values&)>& iteration) {
  const ValueId counter = open_for(begin, end);
  Values yields = iteration(counter, parameters(graph_.types(state)));
  return close(std::move(kind), concat({begin, end}, state), std::move(yields));
}

Values Builder::repeat(int64_t count, const Values& state, const std::function<Values(const Values&)>& iteration) {
  const auto own = [](const Values& all) { return Values(all.begin() + 2, all.end()); };
  return own(loop(concat({boolean(true), integer(1)}, state), [&](const Values& in) {
    const Values counting = {apply(Function::kLt, {in[1], integer(count)}), apply(Function::kAdd, {in[1], integer(1)})};
    return concat(counting, iteration(own(in)));
  }));
}

ValueId Builder::constant(Element element, int64_t bits) {
  return add(Constant{{element, {}}, {canonical_bits(element, bits)}});
}

ValueId Builder::apply(Function function, Values operands) {
  const auto widest = std::ranges::max(operands, {}, [&](ValueId id) { return type(id).rank(); });
  for (ValueId& operand : operands) {
    if (type(operand).rank() < type(widest).rank()) operand = broadcast(operand, type(widest).shape);
  }
  return add(Elementwise{function}, std::move(operands));
}

ValueId Builder::sum(const Affine& form) {
  std::optional<ValueId> total;
  const auto include = [&](ValueId term) { total = total ? apply(Function::kAdd, {*total, term}) : term; };
  for (const auto& [value, coefficient] : form.terms) include(apply(Function::kMul, {value, integer(coefficient)}));
  include(integer(form.constant));
  return *total;
}

ValueId Builder::broadcast_between(ValueId x, int64_t rank, const Dims& last) {
  const Dims& own = type(x).shape;
  const int64_t trailing = std::ssize(own) - rank;
  const Dims dims = join(sequence(0, rank), sequence(rank + std::ssize(last) - trailing, trailing));
  return add(Broadcast{join({own.begin(), own.begin() + rank}, last), dims}, {x});
}

ValueId Builder::positions(const Dims& shape, const Dims& strides) {
  ValueId total = zeros({Element::kI64, shape});
  for (size_t d = 0; d < shape.size(); ++d) {
    const ValueId along = add(Iota{shape, static_cast<int64_t>(d)});
    total = apply(Function::kAdd, {total, apply(Function::kMul, {along, integer(strides[d])})});
  }
  return total;
}

ValueId Builder::is_last_writer(ValueId at, int64_t length) {
  const ValueId order = positions(type(at).shape, dense_strides(type(at).shape));
  const ValueId last = add(ScatterReduce{Function::kMax}, {splat({Element::kI64, {length}}, -1), at, order});
  return apply(Function::kEq, {add(Gather{}, {last, at}), order});
}

}  // namespace offload::ir
