#include "core/ir/ops.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace offload::ir {
namespace {

const Type kIndex{Element::kI64, {}};

void require(bool holds, std::string_view rule) {
  if (!holds) throw Error(std::string(rule));
}

const Types& operands(const Signature& in, int64_t count) {
  require(std::ssize(in.operands) == count, "wrong number of operands");
  return in.operands;
}

const Type& only_operand(const Signature& in) { return operands(in, 1).front(); }

void require_increasing(const Dims& dims, int64_t rank) {
  require(std::ranges::adjacent_find(dims, std::greater_equal<>()) == dims.end(), "dimensions must increase");
  require(dims.empty() || (dims.front() >= 0 && dims.back() < rank), "dimension out of range");
}

void require_box(const Type& x, const Dims& box, std::span<const Type> starts) {
  require(std::ranges::equal(box, x.shape, std::less_equal<>()), "the box must fit in the operand");
  require(std::ranges::count(starts, kIndex) == x.rank() && starts.size() == box.size(), "needs an i64 per dimension");
}

void require_reducer(Function function, Element element) {
  require(accepts(info(function).domain, element) && identity(function, element), "not a reducing function");
}

// The shape of `x` with its leading dimensions replaced by the number of windows along them.
Dims slide(const Window& window, const Type& x) {
  const size_t rank = window.size.size();
  require(rank <= x.shape.size(), "the window has too many dimensions");
  Window::attributes(window, [&](auto, const Dims& field) { require(field.size() == rank, "window ranks differ"); });
  Dims shape = x.shape;
  for (size_t d = 0; d < rank; ++d) {
    require(window.size[d] > 0 && window.stride[d] > 0 && window.dilation[d] > 0, "window sizes must be positive");
    const int64_t room = shape[d] + window.pad_low[d] + window.pad_high[d] - (window.size[d] - 1) * window.dilation[d];
    shape[d] = room > 0 ? (room - 1) / window.stride[d] + 1 : 0;
  }
  return shape;
}

}  // namespace

Types Constant::infer(const Signature& in) const {
  operands(in, 0);
  require(std::ssize(bits) == type.count(), "wrong number of elements");
  const auto is_canonical = [&](int64_t value) { return canonical_bits(type.element, value) == value; };
  require(std::ranges::all_of(bits, is_canonical), "bits out of range");
  return {type};
}

Types Iota::infer(const Signature& in) const {
  operands(in, 0);
  require_increasing({dim}, std::ssize(shape));
  return {{Element::kI64, shape}};
}

Types Elementwise::infer(const Signature& in) const {
  const FunctionInfo& row = info(function);
  std::span<const Type> values = operands(in, row.arity);
  const Type& x = values.back();
  if (function == Function::kSelect) {
    require(values.front() == Type{Element::kI1, x.shape}, "the condition must be an i1 of the same shape");
    values = values.subspan(1);
  }
  require(std::ranges::count(values, x) == std::ssize(values), "operand types differ");
  require(accepts(row.domain, x.element), "wrong element type");
  return {{row.comparison.empty() ? x.element : Element::kI1, x.shape}};
}

Types Convert::infer(const Signature& in) const {
  require(element != Element::kI1, "compare to get an i1");
  return {{element, only_operand(in).shape}};
}

Types Bitcast::infer(const Signature& in) const {
  const Type& x = only_operand(in);
  const int from = width(x.element);
  const int to = width(element);
  require(std::min(from, to) > 1 || !(is_float(x.element) || is_float(element)), "only integers hold i1s");
  if (from == to) return {{element, x.shape}};
  if (from > to) return {{element, join({from / to}, x.shape)}};
  require(x.rank() > 0 && x.size(0) == to / from, "dimension 0 must hold the pieces of one element");
  return {{element, Dims(x.shape.begin() + 1, x.shape.end())}};
}

Types Reshape::infer(const Signature& in) const {
  require(only_operand(in).count() == product(shape), "the number of elements changes");
  return {{only_operand(in).element, shape}};
}

Types Broadcast::infer(const Signature& in) const {
  const Type result{only_operand(in).element, shape};
  require_increasing(dims, result.rank());
  require(std::ranges::equal(only_operand(in).shape, dims, {}, {}, [&](int64_t d) { return result.size(d); }),
          "the operand's sizes must be kept");
  return {result};
}

Types Transpose::infer(const Signature& in) const {
  const Type& x = only_operand(in);
  require(std::ranges::is_permutation(order, sequence(0, x.rank())), "not a permutation");
  Type result{x.element, {}};
  for (const int64_t d : order) result.shape.push_back(x.size(d));
  return {result};
}

Types Reverse::infer(const Signature& in) const {
  require_increasing(dims, only_operand(in).rank());
  return in.operands;
}

Types Slice::infer(const Signature& in) const {
  const Type& x = only_operand(in);
  const size_t rank = x.shape.size();
  require(start.size() == rank && step.size() == rank && shape.size() == rank, "ranks differ");
  for (size_t d = 0; d < rank; ++d) {
    require(start[d] >= 0 && step[d] > 0 && start[d] + (shape[d] - 1) * step[d] < x.shape[d], "out of range");
  }
  return {{x.element, shape}};
}

Types Concatenate::infer(const Signature& in) const {
  require(!in.operands.empty(), "needs an operand");
  Type result = in.operands.front();
  require_increasing({dim}, result.rank());
  int64_t& joined = result.shape[static_cast<size_t>(dim)];
  int64_t total = 0;
  for (const Type& part : in.operands) {
    require(part.rank() == result.rank(), "ranks differ");
    total += joined = part.size(dim);
    require(part == result, "operands differ outside the joined dimension");
  }
  joined = total;
  return {result};
}

Types DynamicSlice::infer(const Signature& in) const {
  const Type& x = operands(in, std::ssize(shape) + 1).front();
  require_box(x, shape, std::span(in.operands).subspan(1));
  return {{x.element, shape}};
}

Types DynamicUpdate::infer(const Signature& in) const {
  require(in.operands.size() >= 2 && in.operands[0].element == in.operands[1].element, "needs a box of like elements");
  require_box(in.operands[0], in.operands[1].shape, std::span(in.operands).subspan(2));
  return {in.operands[0]};
}

Types Load::infer(const Signature& in) const {
  const Types& x = operands(in, 2);
  require(x[0].rank() == 1 && x[1] == kIndex, "needs a vector and an i64");
  require(shape.size() == strides.size(), "needs a stride per dimension");
  return {{x[0].element, shape}};
}

Types Store::infer(const Signature& in) const {
  const Types& x = operands(in, 4);
  require(x[0].rank() == 1 && x[1] == kIndex && x[2].element == x[0].element, "needs a vector, an i64 and values");
  require(x[3] == Type{Element::kI1, x[2].shape}, "needs an i1 per value");
  require(strides.size() == x[2].shape.size() && are_distinct(x[2].shape, strides), "positions must be distinct");
  return {x[0]};
}

Types Gather::infer(const Signature& in) const {
  const Types& x = operands(in, 2);
  require(x[0].rank() == 1 && x[1].element == Element::kI64, "needs a vector and i64 positions");
  return {{x[0].element, x[1].shape}};
}

Types Scatter::infer(const Signature& in) const {
  const Types& x = operands(in, 3);
  require(x[0].rank() == 1 && x[1].element == Element::kI64, "needs a vector and i64 positions");
  require(x[2] == Type{x[0].element, x[1].shape}, "needs a value per position");
  return {x[0]};
}

Types ScatterReduce::infer(const Signature& in) const {
  Types results = Scatter{}.infer(in);
  require_reducer(function, results[0].element);
  return results;
}

Types Reduce::infer(const Signature& in) const {
  Type result = only_operand(in);
  require_reducer(function, result.element);
  require_increasing(dims, result.rank());
  std::for_each(dims.rbegin(), dims.rend(), [&](int64_t d) { result.shape.erase(result.shape.begin() + d); });
  return {result};
}

Types Dot::infer(const Signature& in) const {
  const Type& a = operands(in, 2)[0];
  Type result = in.operands[1];
  require(a.rank() >= 2 && a.rank() == result.rank(), "needs matrices");
  require(a.element == result.element && a.element != Element::kI1, "needs numbers of one type");
  require(a.size(1) == result.size(0), "inner sizes differ");
  require(std::equal(a.shape.begin() + 2, a.shape.end(), result.shape.begin() + 2), "batch sizes differ");
  result.shape[0] = a.size(0);
  return {result};
}

Types Convolution::infer(const Signature& in) const {
  const Type& x = operands(in, 2)[0];
  const Type& w = in.operands[1];
  const int64_t space = std::ssize(window.size);
  require(x.element == w.element && x.element != Element::kI1, "needs numbers of one type");
  require(x.rank() == space + 2 && w.rank() == space + 2, "needs two dimensions after the window's");
  require(std::equal(window.size.begin(), window.size.end(), w.shape.begin()), "the window must match the weights");
  require(groups > 0 && w.size(space) * groups == x.size(space) && w.size(space + 1) % groups == 0, "bad channels");
  Dims shape = slide(window, x);
  shape[window.size.size()] = w.size(space + 1);
  return {{x.element, shape}};
}

Types ConvolutionInput::infer(const Signature& in) const {
  const Type& dy = operands(in, 2)[0];
  const Type x{dy.element, shape};
  require(forward.infer({{x, in.operands[1]}, {}, {}}).front() == dy, "needs a cotangent of the convolution's result");
  return {x};
}

Types ConvolutionFilter::infer(const Signature& in) const {
  const Type& x = operands(in, 2)[0];
  const Type& dy = in.operands[1];
  const int64_t space = std::ssize(forward.window.size);
  require(x.rank() == space + 2 && dy.rank() == space + 2 && forward.groups > 0, "needs images");
  const Type w{x.element, join(forward.window.size, Dims{x.size(space) / forward.groups, dy.size(space)})};
  require(forward.infer({{x, w}, {}, {}}).front() == dy, "needs a cotangent of the convolution's result");
  return {w};
}

Types ReduceWindow::infer(const Signature& in) const {
  const Type& x = only_operand(in);
  require_reducer(function, x.element);
  return {{x.element, slide(window, x)}};
}

Types WindowSelect::infer(const Signature& in) const {
  require(operands(in, 2)[0] == in.operands[1], "operand types differ");
  require(forward.function == Function::kMax || forward.function == Function::kMin, "needs an extremum");
  return forward.infer({{in.operands[0]}, {}, {}});
}

Types WindowScatter::infer(const Signature& in) const {
  const Type& x = operands(in, 2)[0];
  require(forward.function != Function::kMul && is_float(x.element), "needs a sum or an extremum of floats");
  require(forward.infer({{x}, {}, {}}).front() == in.operands[1], "needs a value per window");
  return {x};
}

Types RandomDraw::infer(const Signature& in) const {
  Dims shape = RandomSkip{steps}.infer(in).front().shape;
  require(width(element) >= (is_float(element) ? 32 : 8), "needs whole bytes, or floats of 32 bits or more");
  shape[0] *= 64 / width(element);
  shape[1] = steps;
  return {{element, shape}};
}

Types RandomSkip::infer(const Signature& in) const {
  const Type& states = only_operand(in);
  require(states.element == Element::kI64 && states.rank() >= 2 && states.size(1) == 4, "needs four i64s per stream");
  require(steps > 0, "needs a step");
  return {states};
}

Types While::infer(const Signature& in) const {
  require(!in.operands.empty() && in.operands.front() == Type{Element::kI1, {}}, "the first operand must be an i1");
  require(in.parameters == in.operands && in.yields == in.operands, "the body must keep the state's types");
  return in.operands;
}

Types If::infer(const Signature& in) const {
  Types all = {{Element::kI1, {}}};
  all.insert(all.end(), in.yields.begin(), in.yields.end());
  all.insert(all.end(), in.parameters.begin(), in.parameters.end());
  require(all == in.operands && !in.yields.empty(), "needs an i1, a fallback per result, and the body's inputs");
  return in.yields;
}

Types Map::infer(const Signature& in) const {
  operands(in, 0);
  require(in.parameters == Types(shape.size(), kIndex), "the body takes an i64 per dimension");
  Types results = in.yields;
  for (Type& result : results) result.shape = join(result.shape, shape);
  return results;
}

Types Barrier::infer(const Signature& in) const {
  require(!in.operands.empty(), "needs an operand");
  return {in.operands.front()};
}

Types Variable::infer(const Signature& in) const { return {only_operand(in)}; }

Types StopGradient::infer(const Signature& in) const { return {only_operand(in)}; }

Types CustomGradient::infer(const Signature& in) const {
  Types all = in.parameters;
  all.insert(all.end(), in.yields.begin(), in.yields.end());
  require(all == in.operands && !in.parameters.empty(), "the body must take a cotangent per y and yield one per x");
  return in.parameters;
}

Types Call::infer(const Signature& in) const {
  require(in.parameters == in.operands, "the body must take the operands");
  return in.yields;
}

Types CustomCall::infer(const Signature& /*in*/) const { return {type}; }

Types Kernel::infer(const Signature& /*in*/) const {
  require(!results.empty(), "needs a result");
  return results;
}

std::string_view name(const Kind& kind) {
  if (const auto* op = get_if<Elementwise>(&kind)) return name(op->function);
  return std::visit([](const auto& op) { return op.kName; }, kind);
}

Types infer(const Kind& kind, const Signature& in) {
  try {
    Types results = std::visit([&](const auto& op) { return op.infer(in); }, kind);
    for (const Type& result : results) {
      require(std::ranges::all_of(result.shape, [](int64_t size) { return size >= 0; }), "negative size");
    }
    return results;
  } catch (const Error& error) {
    std::vector<std::string> types;
    for (const Type& type : in.operands) types.push_back(to_string(type));
    throw Error(fmt::format("{}({}): {}", name(kind), fmt::join(types, ", "), error.what()));
  }
}

bool are_distinct(std::span<const int64_t> shape, std::span<const int64_t> strides) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (shape[d] == 0) return true;
    if (shape[d] > 1) axes.emplace_back(std::abs(strides[d]), shape[d]);
  }
  std::ranges::sort(axes);
  int64_t extent = 1;
  for (const auto& [stride, size] : axes) {
    if (stride < extent) return false;
    extent += stride * (size - 1);
  }
  return true;
}

}  // namespace offload::ir
