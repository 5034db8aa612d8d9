#include "core/interpreter/tensor_ops.h"

#include <algorithm>
#include <cmath>

#include "core/interpreter/scalars.h"
#include "core/kernels/xoshiro.h"

namespace offload::interpreter {
namespace {

using namespace ir;
using enum Function;
namespace xoshiro = kernels::xoshiro;

using Result = std::optional<Tensor>;

size_t at(int64_t dim) { return static_cast<size_t>(dim); }

Dims pick(const Dims& index, const Dims& dims) {
  Dims picked;
  for (const int64_t d : dims) picked.push_back(index[at(d)]);
  return picked;
}

// Offsets are arbitrary integers, so this wraps around.
int64_t offset_by(int64_t offset, int64_t distance) {
  return static_cast<int64_t>(static_cast<uint64_t>(offset) + static_cast<uint64_t>(distance));
}

class Evaluator {
 public:
  Evaluator(const Tensors& operands, const Type& result) : in_(operands), type_(result) {}

  Result operator()(const Constant& op) const { return Tensor{type_, {op.bits.begin(), op.bits.end()}}; }

  Result operator()(const Iota& op) const {
    return tabulate([&](const Dims& i) { return i[at(op.dim)]; });
  }

  Result operator()(const Elementwise& op) const {
    return tabulate([&](const Dims& i) {
      std::vector<Scalar> operands;
      for (const Tensor& operand : in_) operands.push_back(operand[i]);
      return apply(op.function, in_.back().type.element, operands);
    });
  }

  Result operator()(const Convert& op) const {
    return tabulate([&](const Dims& i) { return convert(op, in_[0].type.element, in_[0][i]); });
  }

  Result operator()(const Bitcast& /*op*/) const { return reinterpret(in_[0], type_); }

  template <OneOf<Reshape, Barrier, Variable, StopGradient> K>
  Result operator()(const K& /*op*/) const {
    return Tensor{type_, in_[0].elements};
  }

  Result operator()(const Broadcast& op) const {
    return tabulate([&](const Dims& i) { return in_[0][pick(i, op.dims)]; });
  }

  Result operator()(const Transpose& op) const {
    Tensor result = unspecified();
    for_each_index(in_[0].type.shape, [&](const Dims& i) { result[pick(i, op.order)] = in_[0][i]; });
    return result;
  }

  Result operator()(const Reverse& op) const {
    return tabulate([&](Dims i) {
      for (const int64_t d : op.dims) i[at(d)] = type_.size(d) - 1 - i[at(d)];
      return in_[0][i];
    });
  }

  Result operator()(const Slice& op) const {
    return tabulate([&](Dims i) {
      for (size_t d = 0; d < i.size(); ++d) i[d] = op.start[d] + op.step[d] * i[d];
      return in_[0][i];
    });
  }

  Result operator()(const Concatenate& op) const {
    return tabulate([&](Dims i) {
      auto part = in_.begin();
      for (; i[at(op.dim)] >= part->type.size(op.dim); ++part) i[at(op.dim)] -= part->type.size(op.dim);
      return (*part)[i];
    });
  }

  Result operator()(const DynamicSlice& op) const {
    const std::optional<int64_t> corner = corner_of(op.shape, 1);
    return corner ? tabulate([&](const Dims& i) { return in_[0][*corner + in_[0].position_of(i)]; }) : unspecified();
  }

  Result operator()(const DynamicUpdate& /*op*/) const {
    const std::optional<int64_t> corner = corner_of(in_[1].type.shape, 2);
    if (!corner) return unspecified();
    Tensor result = in_[0];
    for_each_index(in_[1].type.shape, [&](const Dims& i) { result[*corner + result.position_of(i)] = in_[1][i]; });
    return result;
  }

  Result operator()(const Load& op) const {
    const Scalar offset = in_[1][0];
    if (!offset) return unspecified();
    bool is_inside = true;
    const Tensor result = tabulate([&](const Dims& i) {
      const int64_t position = offset_by(*offset, dot(op.strides, i));
      is_inside &= in_[0].has(position);
      return in_[0].has(position) ? in_[0][position] : Scalar();
    });
    return is_inside || op.partial ? result : unspecified();
  }

  Result operator()(const Store& op) const {
    const Scalar offset = in_[1][0];
    if (std::ranges::count(in_[3].elements, 0) == in_[3].type.count()) return in_[0];
    if (!offset) return unspecified();
    Tensor result = in_[0];
    bool is_inside = true;
    for_each_index(in_[2].type.shape, [&](const Dims& i) {
      const int64_t position = offset_by(*offset, dot(op.strides, i));
      is_inside &= result.has(position);
      if (is_inside) result[position] = apply(kSelect, type_.element, {in_[3][i], in_[2][i], result[position]});
    });
    return is_inside ? result : unspecified();
  }

  Result operator()(const Gather& /*op*/) const {
    return tabulate([&](const Dims& i) {
      const Scalar position = in_[1][i];
      return position && in_[0].has(*position) ? in_[0][*position] : Scalar();
    });
  }

  Result operator()(const Scatter& op) const {
    std::vector<bool> is_written(in_[0].elements.size());
    return scatter([&](int64_t position, Scalar /*old*/, Scalar value) {
      const bool breaks_promise = op.distinct && is_written[at(position)];
      is_written[at(position)] = true;
      return breaks_promise ? Scalar() : value;
    });
  }

  Result operator()(const ScatterReduce& op) const {
    return scatter([&](int64_t /*position*/, Scalar old, Scalar value) { return f(op.function, old, value); });
  }

  Result operator()(const Reduce& op) const {
    Dims kept = sequence(0, in_[0].type.rank());
    std::erase_if(kept, [&](int64_t d) { return std::ranges::count(op.dims, d) > 0; });
    Tensor result = Tensor::filled(type_, identity(op.function, type_.element));
    for_each_index(in_[0].type.shape, [&](const Dims& i) { fold(op.function, result[pick(i, kept)], in_[0][i]); });
    return result;
  }

  Result operator()(const Dot& /*op*/) const {
    return tabulate([&](const Dims& i) {
      Scalar sum = 0;
      Dims left = i;
      Dims right = i;
      for (int64_t k = 0; k < in_[0].type.size(1); ++k) {
        left[1] = right[0] = k;
        fold(kAdd, sum, f(kMul, in_[0][left], in_[1][right]));
      }
      return sum;
    });
  }

  // The three convolutions are the derivatives of one trilinear form, in the image, the filters and the result.
  Result operator()(const Convolution& op) const {
    Tensor y = zeros();
    for_each_term(op, in_[0].type, in_[1].type, type_, [&](const Dims* i, const Dims& j, const Dims& k) {
      fold(kAdd, y[k], f(kMul, i ? in_[0][*i] : 0, in_[1][j]));
    });
    return y;
  }

  Result operator()(const ConvolutionInput& op) const {
    Tensor x = zeros();
    for_each_term(op.forward, type_, in_[1].type, in_[0].type, [&](const Dims* i, const Dims& j, const Dims& k) {
      if (i) fold(kAdd, x[*i], f(kMul, in_[0][k], in_[1][j]));
    });
    return x;
  }

  Result operator()(const ConvolutionFilter& op) const {
    Tensor w = zeros();
    for_each_term(op.forward, in_[0].type, type_, in_[1].type, [&](const Dims* i, const Dims& j, const Dims& k) {
      fold(kAdd, w[j], f(kMul, i ? in_[0][*i] : 0, in_[1][k]));
    });
    return w;
  }

  Result operator()(const ReduceWindow& op) const {
    return tabulate([&](const Dims& i) { return reduce_window(op, i); });
  }

  Result operator()(const WindowSelect& op) const {
    return tabulate([&](const Dims& i) {
      const std::optional<Dims> place = first_extremum(op.forward, i);
      return place ? in_[1][*place] : Scalar();
    });
  }

  Result operator()(const WindowScatter& op) const {
    Tensor result = zeros();
    for_each_index(in_[1].type.shape, [&](const Dims& i) {
      const auto add_to = [&](const Dims& place) { fold(kAdd, result[place], in_[1][i]); };
      if (op.forward.function == kAdd) {
        std::ranges::for_each(window_at(op.forward.window, i), add_to);
      } else if (const std::optional<Dims> place = first_extremum(op.forward, i)) {
        add_to(*place);
      }
    });
    return result;
  }

  Result operator()(const RandomDraw& op) const {
    Type words{Element::kI64, in_[0].type.shape};
    words.shape[1] = op.steps;
    Tensor outputs = Tensor::filled(words, {});
    run_generators(op.steps, [&](const Dims& i, uint64_t word) { outputs[i] = static_cast<int64_t>(word); });
    Tensor pieces = reinterpret(outputs, type_);
    if (!is_float(op.element)) return pieces;
    const int digits = fraction_width(op.element) + 1;
    for (Scalar& piece : pieces.elements) {
      if (!piece) continue;
      const uint64_t top = zero_extend(op.element, *piece) >> (width(op.element) - digits);
      piece = float_bits(op.element, std::ldexp(static_cast<double>(top), -digits));
    }
    return pieces;
  }

  Result operator()(const RandomSkip& op) const {
    return run_generators(op.steps, [](const Dims& /*i*/, uint64_t /*word*/) {});
  }

  template <OneOf<While, If, Map, CustomGradient, Call, CustomCall, Kernel> K>
  Result operator()(const K& /*op*/) const {
    return std::nullopt;
  }

 private:
  Tensor tabulate(const auto& element_at) const { return Tensor::tabulate(type_, element_at); }
  Tensor unspecified() const { return Tensor::filled(type_, {}); }
  Tensor zeros() const { return Tensor::filled(type_, 0); }
  Scalar f(Function function, Scalar a, Scalar b) const { return apply(function, type_.element, {a, b}); }
  void fold(Function function, Scalar& total, Scalar term) const { total = f(function, total, term); }

  static Tensor reinterpret(const Tensor& x, const Type& type) {
    const int from = width(x.type.element);
    const int to = width(type.element);
    Tensor result = Tensor::filled(type, 0);
    for (int64_t bit = 0; bit < type.count() * to; bit += std::min(from, to)) {
      const Scalar piece = x[bit / from];
      Scalar& whole = result[bit / to];
      if (!piece || !whole) {
        whole.reset();
        continue;
      }
      const uint64_t placed = zero_extend(x.type.element, *piece) >> (bit % from) << (bit % to);
      whole = canonical_bits(type.element, static_cast<int64_t>(zero_extend(type.element, *whole) | placed));
    }
    return result;
  }

  // Where a box starts in the first operand, from the offsets that begin at operand `first`.
  std::optional<int64_t> corner_of(const Dims& box, size_t first) const {
    Dims corner;
    for (size_t d = 0; d < box.size(); ++d) {
      const int64_t room = in_[0].type.shape[d] - box[d];
      const Scalar offset = in_[first + d][0];
      if (!offset && room > 0) return std::nullopt;
      corner.push_back(std::clamp<int64_t>(offset.value_or(0), 0, room));
    }
    return in_[0].position_of(corner);
  }

  Tensor scatter(const auto& combine) const {
    Tensor result = in_[0];
    for (int64_t i = 0; i < in_[1].type.count(); ++i) {
      const Scalar position = in_[1][i];
      if (!position) return unspecified();
      if (result.has(*position)) result[*position] = combine(*position, result[*position], in_[2][i]);
    }
    return result;
  }

  // Moves the leading dimensions of a result's index to one tap of its window. Returns false on the padding.
  static bool move_to_tap(const Window& window, const Dims& tap, const Type& image, Dims& index) {
    bool is_inside = true;
    for (size_t d = 0; d < window.size.size(); ++d) {
      index[d] = index[d] * window.stride[d] + tap[d] * window.dilation[d] - window.pad_low[d];
      is_inside &= index[d] >= 0 && index[d] < image.shape[d];
    }
    return is_inside;
  }

  // Calls `visit` with the indices into x, w and y of each product. The first is null on the padding.
  static void for_each_term(const Convolution& op, const Type& x, const Type& w, const Type& y, const auto& visit) {
    const size_t space = op.window.size.size();
    for_each_index(y.shape, [&](const Dims& k) {
      const int64_t group = k[space] / (y.shape[space] / op.groups);
      for_each_index(Dims(w.shape.begin(), w.shape.end() - 1), [&](const Dims& tap) {
        Dims i = k;
        i[space] = group * w.shape[space] + tap[space];
        Dims j = join(tap, Dims{k[space]});
        for (size_t d = 0; op.reversed && d < space; ++d) j[d] = w.shape[d] - 1 - j[d];
        visit(move_to_tap(op.window, tap, x, i) ? &i : nullptr, j, k);
      });
    });
  }

  std::vector<Dims> window_at(const Window& window, const Dims& index) const {
    std::vector<Dims> places;
    for_each_index(window.size, [&](const Dims& tap) {
      Dims place = index;
      if (move_to_tap(window, tap, in_[0].type, place)) places.push_back(place);
    });
    return places;
  }

  Scalar reduce_window(const ReduceWindow& op, const Dims& index) const {
    Scalar total = identity(op.function, type_.element);
    for (const Dims& place : window_at(op.window, index)) fold(op.function, total, in_[0][place]);
    return total;
  }

  std::optional<Dims> first_extremum(const ReduceWindow& op, const Dims& index) const {
    const Scalar extremum = reduce_window(op, index);
    for (const Dims& place : window_at(op.window, index)) {
      const Scalar x = in_[0][place];
      if (x == extremum || f(kEq, x, x) == 0) return place;
    }
    return std::nullopt;
  }

  // Returns the states afterwards.
  Tensor run_generators(int64_t steps, const auto& use) const {
    Tensor states = in_[0];
    Dims generators = states.type.shape;
    generators[1] = 1;
    for_each_index(generators, [&](Dims i) {
      const auto with = [&](auto second) -> const Dims& { return i[1] = static_cast<int64_t>(second), i; };
      xoshiro::State<uint64_t> state{};
      bool is_known = true;
      for (size_t k = 0; k < state.size(); ++k) {
        is_known &= states[with(k)].has_value();
        state[k] = static_cast<uint64_t>(states[with(k)].value_or(0));
      }
      for (int64_t step = 0; is_known && step < steps; ++step) {
        uint64_t word = 0;
        xoshiro::step(state, word);
        use(with(step), word);
      }
      for (size_t k = 0; k < state.size(); ++k)
        states[with(k)] = is_known ? Scalar(static_cast<int64_t>(state[k])) : Scalar();
    });
    return states;
  }

  const Tensors& in_;
  const Type& type_;
};

}  // namespace

std::optional<Tensor> evaluate(const Kind& kind, const Tensors& operands, const Type& result) {
  return std::visit(Evaluator(operands, result), kind);
}

}  // namespace offload::interpreter
