#include "core/targets/cpu/arrays/products.h"

#include <algorithm>
#include <bit>

#include "core/jit/processor.h"
#include "core/targets/cpu/arrays/views.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

// So many columns of the result share each load from the left matrix. With a few vectors of rows, they fill the
// registers.
constexpr int64_t kColumnsAtOnce = 6;

// With so many rows, a strip of them stays in the cache while the right matrix goes by, and each thread has some.
constexpr int64_t kRowsForStrips = 256;

// In multiply-adds. From here on it pays to copy the left matrix, a panel at a time, into the order in which it is
// read.
constexpr int64_t kLargeProduct = int64_t{1} << 21;
// A panel fits the second cache. Short runs of memory are read slowly, so it is taller if it serves only a few columns.
constexpr int64_t kPanelStrips = 4;
constexpr int64_t kPanelDepth = 256;
constexpr int64_t kFewColumns = 48;
constexpr int64_t kTaller = 4;
constexpr int64_t kMostBlocksPerPanel = 96;
constexpr int64_t kLeastBlocksPerPanel = 8;

int64_t divide_up(int64_t x, int64_t y) { return (x + y - 1) / y; }

struct Sizes {
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  int64_t batch = 0;
  int64_t strip_rows = 0;  // as many as fill the registers
  int64_t panel_strips = kPanelStrips;
  int64_t panel_depth = kPanelDepth;

  Sizes(const Graph& graph, const Op& dot)
      : rows(graph.type(dot.result()).size(0)),
        depth(graph.type(dot.operands[0]).size(1)),
        columns(graph.type(dot.result()).size(1)),
        batch(product(std::span(graph.type(dot.result()).shape).subspan(2))) {
    const jit::Processor& processor = jit::Processor::host();
    const int64_t vectors = std::bit_floor(static_cast<uint64_t>(processor.vector_registers / (kColumnsAtOnce + 1)));
    strip_rows = vectors * processor.vector_bytes * 8 / width(graph.type(dot.result()).element);
    if (columns <= kFewColumns) panel_strips *= kTaller, panel_depth /= kTaller;
    while (panel_strips > 1 && strips() * batch < panel_strips * processor.cores) panel_strips /= 2;
  }

  int64_t strips() const { return divide_up(rows, strip_rows); }

  bool has_panels() const {
    return columns > kColumnsAtOnce && 2 * rows >= strip_rows && rows * depth * columns >= kLargeProduct;
  }
};

// How much of each of the Sizes is more than padding.
struct Ends {
  ValueId rows;
  ValueId depth;
  ValueId columns;
  ValueId batch;

  Ends(Builder& b, const Sizes& sizes, const Limits& limits, ValueId terms)
      : rows(end(b, limits, 1, sizes.rows)),
        depth(b.apply(kMin, {b.apply(kMax, {terms, b.integer(0)}), b.integer(sizes.depth)})),
        columns(end(b, limits, sizes.rows, sizes.columns)),
        batch(end(b, limits, sizes.rows * sizes.columns, sizes.batch)) {}

  static ValueId end(Builder& b, const Limits& limits, int64_t stride, int64_t size) {
    const std::optional<Limit> limit = size > 1 ? limit_at(limits, stride * size) : std::nullopt;
    return limit ? steps_within(b, *limit, stride) : b.integer(size);
  }
};

class ProductWriter {
 public:
  ProductWriter(const Graph& source, const Op& dot, const Limits& limits, Builder& b, Elements& elements)
      : dot_(dot),
        sizes_(source, dot),
        ends_(b, sizes_, limits,
              dot.operands.size() > 2 ? elements.of(dot.operands[2], b.integer(0)) : b.integer(sizes_.depth)),
        element_(source.type(dot.result()).element),
        b_(b),
        elements_(elements) {}

  ValueId write() {
    const ValueId empty = b_.add(Undefined{{element_, {sizes_.rows * sizes_.columns * sizes_.batch}}});
    if (sizes_.has_panels()) return write_by_panels(empty);
    return over(ends_.batch, empty, [&](ValueId matrix, ValueId result) { return write_in_place(matrix, result); });
  }

 private:
  using Iteration = std::function<ValueId(ValueId, ValueId)>;

  ValueId write_in_place(ValueId matrix, ValueId result) {
    const auto write_row = [&](ValueId row, ValueId first, int64_t count, ValueId vector) {
      Values columns;
      for (int64_t j = 0; j < count; ++j) columns.push_back(sum(j, {{first, 1}}));
      const Values totals = add_terms(matrix, b_.integer(0), ends_.depth, columns, Values(columns.size(), zero()),
                                      [&](ValueId k) { return left(matrix, row, k); });
      for (size_t j = 0; j < totals.size(); ++j)
        vector = b_.store(vector, place(matrix, row, columns[j]), totals[j], b_.boolean(true));
      return vector;
    };
    const ValueId blocks = least(parts(ends_.columns, kColumnsAtOnce), sizes_.columns / kColumnsAtOnce);
    const int64_t rest = sizes_.columns % kColumnsAtOnce;
    const bool has_strips = sizes_.rows >= kRowsForStrips;
    result = over(has_strips ? ends_.rows : blocks, result, [&](ValueId outer, ValueId so_far) {
      return over(has_strips ? blocks : ends_.rows, so_far, [&](ValueId inner, ValueId vector) {
        const ValueId first = sum(0, {{has_strips ? inner : outer, kColumnsAtOnce}});
        return write_row(has_strips ? outer : inner, first, kColumnsAtOnce, vector);
      });
    });
    const ValueId has_rest = b_.apply(kLt, {b_.integer(sizes_.columns - rest), ends_.columns});
    return over(b_.select(has_rest, ends_.rows, b_.integer(0)), result, [&](ValueId row, ValueId so_far) {
      return write_row(row, b_.integer(sizes_.columns - rest), rest, so_far);
    });
  }

  // The left matrix's strips from `strip` on, in its columns from `start` on.
  struct Panel {
    ValueId matrix;
    ValueId strip;
    ValueId start;
    ValueId elements = {};
  };

  // Each task has some strips and some blocks of columns, and goes through the depth in order.
  ValueId write_by_panels(ValueId result) {
    const int64_t bands = divide_up(sizes_.strips(), sizes_.panel_strips);
    const int64_t cores = jit::Processor::host().cores;
    const int64_t blocks = divide_up(sizes_.columns, kColumnsAtOnce);
    const int64_t for_threads = bands * sizes_.batch % cores == 0 ? 1 : divide_up(2 * cores, bands * sizes_.batch);
    const int64_t largest = b_.graph().splat(group_size(b_.integer(blocks), for_threads, blocks)).value();
    const Dims tasks = {bands, divide_up(blocks, largest), sizes_.batch};
    const ValueId wanted = parts(ends_.columns, kColumnsAtOnce);
    const ValueId group = b_.graph().splat(wanted) ? b_.integer(largest) : group_size(wanted, for_threads, tasks[1]);
    const int64_t slices = divide_up(sizes_.depth, sizes_.panel_depth);
    return over(sum(0, {{ends_.batch, tasks[0] * tasks[1]}}), result, [&](ValueId task, ValueId vector) {
      const auto digit = [&](Dims strides) { return Walk{tasks, std::move(strides)}.position(b_, task); };
      const ValueId first = b_.apply(kMul, {digit({0, 1, 0}), group});
      const ValueId depth = b_.select(b_.apply(kLt, {first, wanted}), ends_.depth, b_.integer(0));
      const auto add_slice = [&](const Values& in) {
        b_.assume(in[1], {0, slices - 1});
        const Panel panel =
            pack({digit({0, 0, 1}), digit({sizes_.panel_strips, 0, 0}), sum(0, {{in[1], sizes_.panel_depth}})}, depth);
        const ValueId next = over_part(first, group, wanted, in[2],
                                       [&](ValueId block, ValueId so_far) { return add_block(panel, block, so_far); });
        const ValueId done = sum(1, {{in[1], 1}});
        return Values{b_.apply(kLt, {done, parts(ends_.depth, sizes_.panel_depth)}), done, next};
      };
      return b_.loop({b_.boolean(true), b_.integer(0), vector}, add_slice, {slices, /*is_counted=*/true})[2];
    });
  }

  // How many of the blocks of columns a task takes, if they are to make no more groups than `most_groups`.
  ValueId group_size(ValueId blocks, int64_t for_threads, int64_t most_groups) {
    const ValueId groups =
        least(b_.apply(kMax, {parts(blocks, kMostBlocksPerPanel), b_.integer(for_threads)}), most_groups);
    const ValueId even = b_.apply(kDiv, {sum(-1, {{blocks, 1}, {groups, 1}}), groups});
    return b_.apply(kMax, {even, least(blocks, kLeastBlocksPerPanel)});
  }

  // `iteration` gets a row of the matrix, and where that row starts in the panel.
  ValueId over_rows(const Panel& panel, ValueId vector,
                    const std::function<ValueId(ValueId, ValueId, ValueId)>& iteration) {
    const ValueId strips = parts(ends_.rows, sizes_.strip_rows);
    return over_part(panel.strip, b_.integer(sizes_.panel_strips), strips, vector, [&](ValueId strip, ValueId so_far) {
      return over(b_.integer(sizes_.strip_rows), so_far, [&](ValueId i, ValueId state) {
        const ValueId start =
            sum(0, {{i, 1}, {remainder(strip, sizes_.panel_strips), sizes_.strip_rows * sizes_.panel_depth}});
        return iteration(sum(0, {{strip, sizes_.strip_rows}, {i, 1}}), start, state);
      });
    });
  }

  ValueId in_panel(ValueId start, ValueId k) {
    return sum(0, {{start, 1}, {remainder(k, sizes_.panel_depth), sizes_.strip_rows}});
  }

  // A task that has no columns packs to a `depth` of 0.
  Panel pack(Panel panel, ValueId depth) {
    const ValueId empty = b_.add(Undefined{{element_, {sizes_.strip_rows * sizes_.panel_strips * sizes_.panel_depth}}});
    panel.elements =
        over_part(panel.start, b_.integer(sizes_.panel_depth), depth, empty, [&](ValueId k, ValueId so_far) {
          return over_rows(panel, so_far, [&](ValueId row, ValueId start, ValueId vector) {
            return b_.store(vector, in_panel(start, k), left(panel.matrix, row, k), b_.boolean(true));
          });
        });
    return panel;
  }

  // A block that the matrix's edge cuts short has its last column several times.
  ValueId add_block(const Panel& panel, ValueId block, ValueId result) {
    Values columns;
    for (int64_t j = 0; j < kColumnsAtOnce; ++j) {
      columns.push_back(b_.apply(kMin, {sum(j, {{block, kColumnsAtOnce}}), sum(-1, {{ends_.columns, 1}})}));
    }
    return over_rows(panel, result, [&](ValueId row, ValueId start, ValueId vector) {
      const ValueId is_first = b_.apply(kEq, {panel.start, b_.integer(0)});
      Values totals;
      for (const ValueId column : columns)
        totals.push_back(b_.select(is_first, zero(), b_.load(vector, place(panel.matrix, row, column))));
      totals = add_terms(panel.matrix, panel.start, end_of(panel.start, b_.integer(sizes_.panel_depth), ends_.depth),
                         columns, totals, [&](ValueId k) { return b_.load(panel.elements, in_panel(start, k)); });
      const ValueId is_inside = b_.apply(kLt, {row, b_.integer(sizes_.rows)});
      for (size_t j = 0; j < totals.size(); ++j)
        vector = b_.store(vector, place(panel.matrix, row, columns[j]), totals[j], is_inside);
      return vector;
    });
  }

  // Adds the products of one row's elements with those of each column.
  Values add_terms(ValueId matrix, ValueId begin, ValueId end, const Values& columns, const Values& first,
                   const std::function<ValueId(ValueId)>& element_of_row) {
    const For folding{Dims(columns.size(), static_cast<int64_t>(kAdd))};
    return b_.for_each(begin, end, first, folding, [&](ValueId k, Values totals) {
      const ValueId x = element_of_row(k);
      for (size_t j = 0; ValueId& total : totals) {
        const ValueId at = sum(0, {{k, 1}, {columns[j++], sizes_.depth}, {matrix, sizes_.depth * sizes_.columns}});
        const ValueId y = elements_.of(dot_.operands[1], at);
        total = is_float(element_) ? b_.apply(kMulAdd, {x, y, total}) : b_.apply(kAdd, {total, b_.apply(kMul, {x, y})});
      }
      return totals;
    });
  }

  ValueId left(ValueId matrix, ValueId row, ValueId k) {
    return elements_.of(dot_.operands[0], sum(0, {{row, 1}, {k, sizes_.rows}, {matrix, sizes_.rows * sizes_.depth}}));
  }

  ValueId place(ValueId matrix, ValueId row, ValueId column) {
    return sum(0, {{row, 1}, {column, sizes_.rows}, {matrix, sizes_.rows * sizes_.columns}});
  }

  ValueId remainder(ValueId x, int64_t power_of_two) { return b_.apply(kAnd, {x, b_.integer(power_of_two - 1)}); }
  ValueId zero() { return b_.constant(element_, 0); }

  ValueId least(ValueId x, int64_t y) { return b_.apply(kMin, {x, b_.integer(y)}); }
  ValueId parts(ValueId count, int64_t each) { return b_.apply(kDiv, {sum(each - 1, {{count, 1}}), b_.integer(each)}); }

  ValueId end_of(ValueId begin, ValueId count, ValueId limit) {
    return b_.apply(kMin, {sum(0, {{begin, 1}, {count, 1}}), limit});
  }

  ValueId over_part(ValueId begin, ValueId count, ValueId limit, ValueId vector, const Iteration& iteration) {
    const auto body = [&](ValueId i, const Values& state) { return Values{iteration(i, state[0])}; };
    return b_.for_each(begin, end_of(begin, count, limit), {vector}, {{For::kNoFold}}, body)[0];
  }

  ValueId over(ValueId count, ValueId vector, const Iteration& iteration) {
    if (b_.facts().range(count).high <= 0) return vector;
    if (b_.graph().splat(count) == 1) return iteration(b_.integer(0), vector);
    return over_part(b_.integer(0), count, count, vector, iteration);
  }

  ValueId sum(int64_t constant, std::initializer_list<std::pair<ValueId, int64_t>> terms) {
    Affine total{constant, {}};
    for (const auto& [value, factor] : terms) total = total.plus(b_.facts().affine(value), factor);
    return b_.sum(total);
  }

  const Op& dot_;
  const Sizes sizes_;
  const Ends ends_;
  const Element element_;
  Builder& b_;
  Elements& elements_;
};

}  // namespace

bool suits_loops(const Graph& graph, const Op& dot) {
  const Element element = graph.type(dot.result()).element;
  return is_float(element) ? width(element) > 16 : element != Element::kI1;
}

// For a few columns the left matrix is read once, along whichever way it lies. For more, its columns must be in order.
Reading product_reading(const Graph& graph, const Op& dot, size_t operand) {
  const Sizes sizes(graph, dot);
  if (operand == 1) return sizes.has_panels() ? Reading::kInMemory : Reading::kMany;
  return sizes.columns <= kColumnsAtOnce ? Reading::kOnce : sizes.has_panels() ? Reading::kMany : Reading::kInMemory;
}

ValueId emit_product(const Graph& source, const Op& dot, const Limits& limits, Builder& b, Elements& elements) {
  return ProductWriter(source, dot, limits, b, elements).write();
}

}  // namespace offload::cpu
