#include "core/targets/cpu/arrays/products.h"

#include <algorithm>

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

// So many columns of the result share each load from the left matrix. With a few vectors of rows, they fill the
// registers.
constexpr int64_t kColumnsAtOnce = 6;

// With so many rows, a strip of them stays in the cache while the right matrix goes by, and each thread has some.
constexpr int64_t kRowsForStrips = 256;

// In multiply-adds. XLA's Float32 products pack their operands, which pays from here on.
constexpr int64_t kLargeProduct = int64_t{1} << 21;

struct Sizes {
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  int64_t batch = 0;

  Sizes(const Graph& graph, const Op& dot)
      : rows(graph.type(dot.result()).size(0)),
        depth(graph.type(dot.operands[0]).size(1)),
        columns(graph.type(dot.result()).size(1)),
        batch(product(std::span(graph.type(dot.result()).shape).subspan(2))) {}
};

class ProductWriter {
 public:
  ProductWriter(const Graph& source, const Op& dot, Builder& b, Elements& elements)
      : dot_(dot), sizes_(source, dot), element_(source.type(dot.result()).element), b_(b), elements_(elements) {}

  ValueId write() {
    const ValueId empty = b_.add(Undefined{{element_, {sizes_.rows * sizes_.columns * sizes_.batch}}});
    return over(sizes_.batch, empty, [&](ValueId matrix, ValueId result) {
      const int64_t blocks = sizes_.columns / kColumnsAtOnce;
      const int64_t rest = sizes_.columns % kColumnsAtOnce;
      const auto blocks_of = [&](ValueId row, ValueId block, ValueId so_far) {
        return write_row(matrix, row, sum(0, {{block, kColumnsAtOnce}}), kColumnsAtOnce, so_far);
      };
      const bool has_strips = sizes_.rows >= kRowsForStrips;
      result = over(has_strips ? sizes_.rows : blocks, result, [&](ValueId outer, ValueId so_far) {
        return over(has_strips ? blocks : sizes_.rows, so_far, [&](ValueId inner, ValueId vector) {
          return has_strips ? blocks_of(outer, inner, vector) : blocks_of(inner, outer, vector);
        });
      });
      return over(rest > 0 ? sizes_.rows : 0, result, [&](ValueId row, ValueId so_far) {
        return write_row(matrix, row, b_.integer(sizes_.columns - rest), rest, so_far);
      });
    });
  }

 private:
  ValueId over(int64_t count, ValueId vector, const std::function<ValueId(ValueId, ValueId)>& iteration) {
    if (count <= 1) return count == 0 ? vector : iteration(b_.integer(0), vector);
    const auto body = [&](ValueId i, const Values& state) { return Values{iteration(i, state[0])}; };
    return b_.for_each(b_.integer(0), b_.integer(count), {vector}, {{For::kNoFold}}, body)[0];
  }

  ValueId sum(int64_t constant, std::initializer_list<std::pair<ValueId, int64_t>> terms) {
    Affine total{constant, {}};
    for (const auto& [value, factor] : terms) total = total.plus(b_.facts().affine(value), factor);
    return b_.sum(total);
  }

  // Stores `count` elements of one row, from `column` on.
  ValueId write_row(ValueId matrix, ValueId row, ValueId column, int64_t count, ValueId result) {
    const auto [rows, depth, columns, batch] = sizes_;
    const auto add_terms = [&](ValueId k, Values totals) {
      const ValueId x = elements_.of(dot_.operands[0], sum(0, {{row, 1}, {k, rows}, {matrix, rows * depth}}));
      for (int64_t j = 0; ValueId& total : totals) {
        const ValueId at = sum(j++ * depth, {{k, 1}, {column, depth}, {matrix, depth * columns}});
        const ValueId y = elements_.of(dot_.operands[1], at);
        total = is_float(element_) ? b_.apply(kMulAdd, {x, y, total}) : b_.apply(kAdd, {total, b_.apply(kMul, {x, y})});
      }
      return totals;
    };
    const auto size = static_cast<size_t>(count);
    const Values totals = b_.for_each(b_.integer(0), b_.integer(depth), Values(size, b_.constant(element_, 0)),
                                      {Dims(size, static_cast<int64_t>(kAdd))}, add_terms);
    for (int64_t j = 0; const ValueId total : totals) {
      const ValueId at = sum(j++ * rows, {{row, 1}, {column, rows}, {matrix, rows * columns}});
      result = b_.store(result, at, total, b_.boolean(true));
    }
    return result;
  }

  const Op& dot_;
  const Sizes sizes_;
  const Element element_;
  Builder& b_;
  Elements& elements_;
};

}  // namespace

bool suits_loops(const Graph& graph, const Op& dot) {
  const Element element = graph.type(dot.result()).element;
  if (element != Element::kF32) return element == Element::kF64 || (!is_float(element) && element != Element::kI1);
  const auto [rows, depth, columns, batch] = Sizes(graph, dot);
  return columns <= kColumnsAtOnce || rows * depth * columns < kLargeProduct;
}

// For a few columns the left matrix is read once, along whichever way it lies. For more, its columns must be in order.
Reading product_reading(const Graph& graph, const Op& dot, size_t operand) {
  if (operand == 1) return Reading::kMany;
  return Sizes(graph, dot).columns <= kColumnsAtOnce ? Reading::kOnce : Reading::kInMemory;
}

ValueId emit_product(const Graph& source, const Op& dot, Builder& b, Elements& elements) {
  return ProductWriter(source, dot, b, elements).write();
}

}  // namespace offload::cpu
