#include "core/targets/xla/emit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <utility>

#include "core/analysis/counters.h"
#include "core/targets/xla/syntax.h"

namespace offload::xla {
namespace {

using namespace analysis;
using namespace ir;
using Operands = std::vector<Operand>;

std::string list(const Operands& operands, std::string Operand::* field) {
  std::string text;
  for (const Operand& operand : operands) text += (text.empty() ? "" : ", ") + operand.*field;
  return text;
}

std::string declare(const Operands& parameters) {
  std::string text;
  for (const auto& [name, type] : parameters) text += fmt::format("{}{}: {}", text.empty() ? "" : ", ", name, type);
  return text;
}

// With attributes after each type.
Operands annotate(Operands operands, std::span<const Annotation> annotations) {
  for (size_t i = 0; i < annotations.size(); ++i) {
    const auto& [sharding, reused_by] = annotations[i];
    std::vector<std::string> attributes;
    if (sharding) attributes.push_back(sharding_attribute(*sharding));
    if (reused_by) attributes.push_back(fmt::format("tf.aliasing_output = {} : i32", *reused_by));
    if (!attributes.empty()) operands.at(i).type += fmt::format(" {{{}}}", fmt::join(attributes, ", "));
  }
  return operands;
}

Dims whole(const Dims& leading, int64_t rank, int64_t rest) {
  return join(leading, Dims(static_cast<size_t>(rank) - leading.size(), rest));
}

std::string window_attributes(const Window& window, int64_t rank) {
  return fmt::format("window_dimensions = {}, window_strides = {}, window_dilations = {}, padding = {}",
                     size_array(whole(window.size, rank, 1)), size_array(whole(window.stride, rank, 1)),
                     size_array(whole(window.dilation, rank, 1)),
                     padding(whole(window.pad_low, rank, 0), whole(window.pad_high, rank, 0)));
}

// The window that leads from a result, with its elements a stride apart, back to the input.
Window transposed(Window window, const Dims& input, const Dims& result) {
  for (size_t d = 0; d < window.size.size(); ++d) {
    const int64_t reach = (window.size[d] - 1) * window.dilation[d];
    window.pad_high[d] = input[d] + window.pad_low[d] - (result[d] - 1) * window.stride[d] - 1;
    window.pad_low[d] = reach - window.pad_low[d];
    window.stride[d] = 1;
  }
  return window;
}

class Emitter {
 public:
  Emitter(const Graph& graph, const Options& options)
      : graph_(graph), options_(options), printed_(graph.value_count()), nesting_of_(graph.value_count()) {}

  std::string module() {
    const std::string main = function("@main", graph_.main, options_.parameters, options_.results);
    std::string text = "module @offload {\n";
    if (!options_.mesh.empty()) {
      text = fmt::format("module @offload attributes {{mhlo.num_partitions = {} : i32}} {{\n  {}\n",
                         product(options_.mesh), mesh_declaration(options_.mesh));
    }
    return fmt::format("{}{}{}}}\n{}", text, main, callees_, places_.definitions());
  }

 private:
  // An op that is being lowered, with its operands as printed.
  struct Site {
    const Op& op;
    const Type& result;
    Operands in;
  };

  std::string function(const std::string& heading, const Region& body, std::span<const Annotation> of_parameters = {},
                       std::span<const Annotation> of_results = {}) {
    std::string caller = std::exchange(text_, "");
    std::string margin = std::exchange(margin_, "    ");
    const Operands parameters = define(body.parameters);
    const Operands results = emit_ops(body);
    line(fmt::format("\"func.return\"({}) : ({}) -> ()", list(results, &Operand::name), list(results, &Operand::type)));
    margin_ = std::move(margin);
    return fmt::format("  func.func {}({}) -> ({}) {{\n{}  }}\n", heading, declare(annotate(parameters, of_parameters)),
                       list(annotate(results, of_results), &Operand::type), std::exchange(text_, std::move(caller)));
  }

  Operands emit_ops(const Region& region) {
    for (const OpId id : region.ops) {
      const Op& op = graph_.op(id);
      const Place outer = std::exchange(place_, options_.has_places ? op.place : Place{});
      printed_[index(op.result())] = emit(op, op.as<Elementwise>() ? fusible(op.operands) : lookup(op.operands));
      nesting_of_[index(op.result())] = nesting_;
      place_ = outer;
    }
    return lookup(region.yields);
  }

  Operand emit(const Op& op, Operands in) {
    const Site site{op, graph_.type(op.result()), std::move(in)};
    return std::visit([&](const auto& kind) { return lower(kind, site); }, op.kind);
  }

  // XLA stores in full what a loop takes from outside, and reads it in each iteration. So a pattern is made again
  // inside.
  Operands fusible(const Values& values) {
    Operands operands = lookup(values);
    for (size_t i = 0; i < values.size(); ++i) {
      if (nesting_of_[index(values[i])] == nesting_ || !is_pattern(values[i])) continue;
      const Op& op = *graph_.definition(values[i]);
      operands[i] = emit(op, fusible(op.operands));
    }
    return operands;
  }

  // A broadcast, or indices from some first one on.
  bool is_pattern(ValueId value) const {
    const Op* shifted = graph_.defined_by(Function::kAdd, value);
    if (shifted && graph_.splat(shifted->operands[1])) return graph_.defined_by<Iota>(shifted->operands[0]) != nullptr;
    return graph_.defined_by<Broadcast>(value) || graph_.defined_by<Iota>(value);
  }

  Operand lower(const Constant& kind, const Site& /*site*/) { return constant(kind); }

  Operand lower(const Iota& kind, const Site& site) {
    return op("iota", site, fmt::format("iota_dimension = {} : i64", site.result.rank() - 1 - kind.dim));
  }

  Operand lower(const Elementwise& kind, const Site& site) {
    return apply(kind.function, site.in, operand_type(site, site.in.size() - 1));
  }

  Operand lower(const Convert& kind, const Site& site) {
    const Type& from = operand_type(site, 0);
    if (!kind.is_unsigned || from.element == Element::kI1) return op("convert", site);
    if (is_float(from.element)) return with_sign(op("convert", site.in, tensor_type(site.result, true)), site.result);
    return op("convert", {without_sign(site.in[0], from)}, tensor_type(site.result));
  }

  Operand lower(const Bitcast& /*kind*/, const Site& site) { return op("bitcast_convert", site); }
  Operand lower(const Reshape& /*kind*/, const Site& site) { return op("reshape", site); }

  Operand lower(const Barrier& /*kind*/, const Site& site) {
    Operands results = site.in;
    for (Operand& result : results) result.name = fresh();
    write("optimization_barrier", site.in, results, "", "");
    return results[0];
  }

  Operand lower(const Broadcast& kind, const Site& site) {
    return op("broadcast_in_dim", site, "broadcast_dimensions = " + array(mirror(kind.dims, site.result.rank())));
  }

  Operand lower(const Transpose& kind, const Site& site) {
    return op("transpose", site, "permutation = " + array(mirror(kind.order, site.result.rank())));
  }

  Operand lower(const Reverse& kind, const Site& site) {
    return op("reverse", site, "dimensions = " + array(mirror(kind.dims, site.result.rank())));
  }

  Operand lower(const Slice& kind, const Site& site) {
    Dims limit = kind.start;
    for (size_t d = 0; d < limit.size(); ++d) limit[d] += (kind.shape[d] - 1) * kind.step[d] + 1;
    return op("slice", site,
              fmt::format("start_indices = {}, limit_indices = {}, strides = {}", size_array(kind.start),
                          size_array(limit), size_array(kind.step)));
  }

  Operand lower(const Concatenate& kind, const Site& site) {
    return op("concatenate", site, fmt::format("dimension = {} : i64", site.result.rank() - 1 - kind.dim));
  }

  Operand lower(const DynamicSlice& kind, Site site) {
    std::reverse(site.in.begin() + 1, site.in.end());
    return op("dynamic_slice", site, "slice_sizes = " + size_array(kind.shape));
  }

  Operand lower(const DynamicUpdate& /*kind*/, Site site) {
    std::reverse(site.in.begin() + 2, site.in.end());
    return op("dynamic_update_slice", site);
  }

  Operand lower(const Gather& /*kind*/, const Site& site) {
    return op("gather", site,
              fmt::format("dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], "
                          "index_vector_dim = {}>, slice_sizes = array<i64: 1>",
                          site.result.rank()));
  }

  // Positions outside the vector may repeat, so `unique_indices` cannot be promised.
  Operand lower(const Scatter& /*kind*/, const Site& site) { return scatter(std::nullopt, site); }
  Operand lower(const ScatterReduce& kind, const Site& site) { return scatter(kind.function, site); }

  Operand lower(const Reduce& kind, const Site& site) {
    return reduction("reduce", kind.function, site,
                     "dimensions = " + array(mirror(kind.dims, operand_type(site, 0).rank())));
  }

  Operand lower(const ReduceWindow& kind, const Site& site) {
    return reduction("reduce_window", kind.function, site, window_attributes(kind.window, site.result.rank()));
  }

  // XLA folds a window in any order and starts from the padding's value, so each element brings its position along.
  Operand lower(const WindowSelect& kind, const Site& site) {
    const Function extremum = kind.forward.function;
    const Type& image = operand_type(site, 0);
    const Type scalar{image.element, {}};
    const Type position{Element::kI64, {}};
    const Type flag{Element::kI1, {}};
    const Operand numbers = op("iota", {}, tensor_type({Element::kI64, {image.count()}}), "iota_dimension = 0 : i64");
    const Operands in = {site.in[0],
                         site.in[1],
                         op("reshape", {numbers}, tensor_type({Element::kI64, image.shape})),
                         constant({scalar, {*identity(extremum, image.element)}}),
                         constant({scalar, {0}}),
                         constant({position, {image.count()}})};

    const Operands a = {fresh(scalar), fresh(scalar), fresh(position)};
    const Operands b = {fresh(scalar), fresh(scalar), fresh(position)};
    const std::string choose = region({a[0], a[1], a[2], b[0], b[1], b[2]}, [&] {
      const Operand stays =
          apply(Function::kSelect,
                {apply(Function::kLt, {a[2], b[2]}, position), is_as_extreme(extremum, a[0], b[0], scalar),
                 apply(Function::kNot, {is_as_extreme(extremum, b[0], a[0], scalar)}, flag)},
                flag);
      const auto chosen = [&](size_t i) { return op("select", {stays, a[i], b[i]}, a[i].type); };
      return Operands{chosen(0), chosen(1), chosen(2)};
    });
    const Operands results = {fresh(site.result), fresh(site.result), fresh({Element::kI64, site.result.shape})};
    write("reduce_window", in, results, window_attributes(kind.forward.window, site.result.rank()), choose);
    return results[1];
  }

  Operand lower(const WindowScatter& kind, const Site& site) {
    const auto& [function, window] = kind.forward;
    const int64_t rank = site.result.rank();
    if (function == Function::kAdd) {
      const Window back = transposed(window, site.result.shape, operand_type(site, 1).shape);
      return reduction(
          "reduce_window", function, {site.op, site.result, {site.in[1]}},
          window_attributes(back, rank) + ", base_dilations = " + size_array(whole(window.stride, rank, 1)));
    }
    if (product(window.dilation) != 1) throw Error("window_scatter has no dilated form in StableHLO");
    const Type scalar{site.result.element, {}};
    const Operands pair = {fresh(scalar), fresh(scalar)};
    const Operand zero = constant({scalar, {0}});
    const std::string choose =
        region(pair, [&] { return Operands{is_as_extreme(function, pair[0], pair[1], scalar)}; });
    return op("select_and_scatter", {site.in[0], site.in[1], zero}, tensor_type(site.result),
              fmt::format("window_dimensions = {}, window_strides = {}, padding = {}",
                          size_array(whole(window.size, rank, 1)), size_array(whole(window.stride, rank, 1)),
                          padding(whole(window.pad_low, rank, 0), whole(window.pad_high, rank, 0))),
              choose + ", " + combiner(Function::kAdd, scalar.element));
  }

  // In the order of kMax and kMin: a NaN beats any number, and -0.0 is below 0.0.
  Operand is_as_extreme(Function extremum, const Operand& a, const Operand& b, const Type& type) {
    const Type flag{Element::kI1, {}};
    const Operand ordered = op(
        "compare", extremum == Function::kMax ? Operands{b, a} : Operands{a, b}, tensor_type(flag),
        fmt::format(
            "comparison_direction = #stablehlo<comparison_direction LE>, compare_type = #stablehlo<comparison_type {}>",
            is_float(type.element) ? "TOTALORDER" : "SIGNED"));
    const Operand a_is_nan = apply(Function::kNot, {apply(Function::kEq, {a, a}, type)}, flag);
    return apply(Function::kOr, {a_is_nan, apply(Function::kAnd, {apply(Function::kEq, {b, b}, type), ordered}, flag)},
                 flag);
  }

  // Reversing the dimensions transposes each matrix, and (A B)' is B' A'.
  Operand lower(const Dot& /*kind*/, Site site) {
    const int64_t batch = site.result.rank() - 2;
    std::swap(site.in[0], site.in[1]);
    return op("dot_general", site,
              fmt::format("dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = [{0}], "
                          "rhs_batching_dimensions = [{0}], lhs_contracting_dimensions = [{1}], "
                          "rhs_contracting_dimensions = [{2}]>, {3}",
                          fmt::join(sequence(0, batch), ", "), batch + 1, batch, precision(site)));
  }

  Operand lower(const Convolution& kind, Site site) {
    if (kind.reversed) site.in[1] = reverse_space(site.in[1], site.result.rank());
    return convolve(site, "[b, f, {0}]x[o, i, {0}]->[b, f, {0}]", kind.window, {}, kind.groups, 1);
  }

  Operand lower(const ConvolutionInput& kind, Site site) {
    const auto& [window, groups, reversed] = kind.forward;
    if (!reversed) site.in[1] = reverse_space(site.in[1], site.result.rank());
    if (groups > 1) {
      // The groups move from the filters' outputs to their inputs.
      const Type& w = operand_type(site, 1);
      const int64_t space = w.rank() - 2;
      const int64_t outputs = w.size(space + 1) / groups;
      const auto type = [&](const Dims& channels) { return tensor_type({w.element, join(window.size, channels)}); };
      const Dims order = join(sequence(0, space + 1), Dims{space + 2, space + 1});
      const Operand split = op("reshape", {site.in[1]}, type({w.size(space), outputs, groups}));
      const Operand moved = op("transpose", {split}, type({w.size(space), groups, outputs}),
                               "permutation = " + array(mirror(order, space + 3)));
      site.in[1] = op("reshape", {moved}, type({w.size(space) * groups, outputs}));
    }
    const Window back = transposed(window, kind.shape, operand_type(site, 0).shape);
    return convolve(site, "[b, f, {0}]x[i, o, {0}]->[b, f, {0}]", back, window.stride, groups, 1);
  }

  // The cotangent is the window here, and the batch is what is summed over.
  Operand lower(const ConvolutionFilter& kind, const Site& site) {
    const auto& [window, groups, reversed] = kind.forward;
    Window across{{}, window.dilation, window.pad_low, {}, window.stride};
    for (size_t d = 0; d < window.size.size(); ++d) {
      across.size.push_back(operand_type(site, 1).shape[d]);
      const int64_t reach = (across.size[d] - 1) * window.stride[d] + (window.size[d] - 1) * window.dilation[d] + 1;
      across.pad_high.push_back(reach - operand_type(site, 0).shape[d] - window.pad_low[d]);
    }
    const Operand filters = convolve(site, "[f, b, {0}]x[i, o, {0}]->[f, b, {0}]", across, {}, 1, groups);
    return reversed ? reverse_space(filters, site.result.rank()) : filters;
  }

  Operand reverse_space(const Operand& x, int64_t rank) {
    return op("reverse", {x}, x.type, "dimensions = " + array(mirror(sequence(0, rank - 2), rank)));
  }

  // `spacing` is how far apart the first operand's elements are taken to be, if not 1.
  Operand convolve(const Site& site, std::string_view roles, const Window& window, const Dims& spacing,
                   int64_t feature_groups, int64_t batch_groups) {
    const int64_t space = std::ssize(window.size);
    return op("convolution", site,
              fmt::format("dimension_numbers = #stablehlo.conv<{}>, window_strides = {}, padding = {}, "
                          "lhs_dilation = {}, rhs_dilation = {}, feature_group_count = {} : i64, "
                          "batch_group_count = {} : i64, {}",
                          fmt::format(fmt::runtime(roles), fmt::format("{}", fmt::join(sequence(0, space), ", "))),
                          size_array(window.stride), padding(window.pad_low, window.pad_high),
                          size_array(whole(spacing, space, 1)), size_array(window.dilation), feature_groups,
                          batch_groups, precision(site)));
  }

  // XLA's DEFAULT is BFloat16 on a TPU, and its HIGH three products in that. Both are TF32 on a recent GPU.
  std::string precision(const Site& site) const {
    constexpr std::array kNames = {"HIGHEST", "HIGH", "DEFAULT"};
    const Precision allowed = site.result.element == Element::kF32 ? options_.precision : Precision::kFull;
    return fmt::format("precision_config = [#stablehlo<precision {0}>, #stablehlo<precision {0}>]",
                       kNames.at(static_cast<size_t>(allowed)));
  }

  Operand lower(const While& /*kind*/, const Site& site) {
    const Type counter{Element::kI64, {}};
    const auto number = [&](int64_t value) { return constant({counter, {value}}); };
    const std::optional<int64_t> count = options_.counts_loops ? trip_count(graph_, site.op) : std::nullopt;
    Operands first = site.in;
    Operands state = define(site.op.body.parameters);
    Operands results = define(site.op.results);
    if (count) {
      first.push_back(number(0));
      state.push_back(fresh(counter));
      results.push_back(fresh(counter));
    }
    Operands tested = first;
    for (Operand& parameter : tested) parameter.name = fresh();
    const std::string test = region(tested, [&] {
      return Operands{count ? apply(Function::kLt, {tested.back(), number(*count)}, counter) : tested[0]};
    });
    ++nesting_;
    const std::string body = region(state, [&] {
      Operands next = emit_ops(site.op.body);
      if (count) next.push_back(apply(Function::kAdd, {state.back(), number(1)}, counter));
      return next;
    });
    --nesting_;
    write("while", first, results, "", test + ", " + body);
    return results[0];
  }

  Operand lower(const If& /*kind*/, const Site& site) {
    const Region& body = site.op.body;
    const auto inputs = site.in.begin() + 1 + std::ssize(body.yields);
    for (auto input = inputs; const ValueId parameter : body.parameters) printed_[index(parameter)] = *input++;
    const Operands results = define(site.op.results);
    ++nesting_;
    const std::string taken = region({}, [&] { return emit_ops(body); });
    --nesting_;
    const std::string skipped = region({}, [&] { return Operands(site.in.begin() + 1, inputs); });
    write("if", {site.in[0]}, results, "", taken + ", " + skipped);
    return results[0];
  }

  Operand lower(const Call& /*kind*/, const Site& site) {
    const std::string callee = fmt::format("@f{}", names_++);
    callees_ += function("private " + callee, site.op.body);
    const Operands results = define(site.op.results);
    line(fmt::format(
        "{} = \"func.call\"({}) {{callee = {}, mhlo.frontend_attributes = {{inlineable = \"false\"}}}} : ({}) -> ({})",
        list(results, &Operand::name), list(site.in, &Operand::name), callee, list(site.in, &Operand::type),
        list(results, &Operand::type)));
    return results[0];
  }

  Operand lower(const CustomCall& kind, const Site& site) {
    std::vector<std::string> options;
    for (const auto& [key, value] : kind.options) options.push_back(fmt::format("{} = {} : i64", key, value));
    return op("custom_call", site,
              fmt::format("call_target_name = \"{}\", api_version = 4 : i32, backend_config = {{{}}}, {}", kind.target,
                          fmt::join(options, ", "), layouts(site.op)));
  }

  Operand lower(const Kernel& kind, const Site& site) {
    std::vector<std::string> aliases;
    for (size_t i = 0; i < kind.overwritten.size(); i += 2) {
      aliases.push_back(
          fmt::format("#stablehlo.output_operand_alias<output_tuple_indices = [{}], operand_index = {}, "
                      "operand_tuple_indices = []>",
                      kind.overwritten[i + 1], kind.overwritten[i]));
    }
    const Operands results = define(site.op.results);
    write("custom_call", site.in, results,
          fmt::format("{}, output_operand_aliases = [{}], {}", options_.launcher(kind), fmt::join(aliases, ", "),
                      layouts(site.op)),
          "");
    return results[0];
  }

  // Without these, XLA may hand a custom call its arrays in any order that it likes.
  std::string layouts(const Op& call) const {
    const auto row_major = [&](const Values& values) {
      std::vector<std::string> orders;
      for (const Type& type : graph_.types(values)) {
        const std::string order = type.rank() == 0 ? "" : "[" + sizes(sequence(0, type.rank())) + "]";
        orders.push_back(fmt::format("dense<{}> : tensor<{}xindex>", order, type.rank()));
      }
      return fmt::format("[{}]", fmt::join(orders, ", "));
    };
    return fmt::format("operand_layouts = {}, result_layouts = {}", row_major(call.operands), row_major(call.results));
  }

  template <OneOf<Load, Store, RandomDraw, RandomSkip, Map, Variable, StopGradient, CustomGradient> K>
  Operand lower(const K& /*kind*/, const Site& /*site*/) {
    throw Error(fmt::format("{} has no StableHLO counterpart", K::kName));
  }

  Operand constant(const Constant& kind) {
    // A literal of several i1s is a flat list, so it needs a flat type.
    const bool listed = kind.type.element == Element::kI1 && kind.type.rank() > 1 && kind.bits.size() > 1;
    const std::string type = tensor_type(listed ? Type{Element::kI1, {kind.type.count()}} : kind.type);
    const Operand result = op("constant", {}, type, fmt::format("value = {} : {}", dense_literal(kind), type));
    return listed ? op("reshape", {result}, tensor_type(kind.type)) : result;
  }

  Operand apply(Function function, Operands in, const Type& type) {
    const FunctionInfo& row = info(function);
    if (function == Function::kMulAdd) {
      return apply(Function::kAdd, {apply(Function::kMul, {in[0], in[1]}, type), in[2]}, type);
    }
    const bool is_unsigned = row.domain == Domain::kUnsigned;
    if (is_unsigned) {
      for (Operand& operand : in) operand = without_sign(operand, type);
    }
    if (!row.comparison.empty()) {
      return op(row.stablehlo, in, tensor_type({Element::kI1, type.shape}),
                fmt::format("comparison_direction = #stablehlo<comparison_direction {}>", row.comparison));
    }
    const Operand result = op(row.stablehlo, in, in.back().type);
    return is_unsigned ? with_sign(result, type) : result;
  }

  Operand without_sign(const Operand& x, const Type& type) {
    return op("bitcast_convert", {x}, tensor_type(type, true));
  }
  Operand with_sign(const Operand& x, const Type& type) { return op("bitcast_convert", {x}, tensor_type(type)); }

  // A region that combines two elements, or keeps the second.
  std::string combiner(std::optional<Function> function, Element element) {
    const Type scalar{element, {}};
    const Operands pair = {{fresh(), tensor_type(scalar)}, {fresh(), tensor_type(scalar)}};
    return region(pair, [&] { return Operands{function ? apply(*function, pair, scalar) : pair[1]}; });
  }

  Operand reduction(std::string_view name, Function function, const Site& site, const std::string& attributes) {
    const Element element = site.result.element;
    const Operand neutral = constant({{element, {}}, {*identity(function, element)}});
    return op(name, {site.in[0], neutral}, tensor_type(site.result), attributes, combiner(function, element));
  }

  Operand scatter(std::optional<Function> function, const Site& site) {
    return op("scatter", site.in, tensor_type(site.result),
              fmt::format("scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], "
                          "scatter_dims_to_operand_dims = [0], index_vector_dim = {}>",
                          operand_type(site, 1).rank()),
              combiner(function, site.result.element));
  }

  std::string region(const Operands& parameters, const auto& emit_body) {
    std::string outer = std::exchange(text_, fmt::format("{{\n{}^bb0({}):\n", margin_, declare(parameters)));
    margin_ += "  ";
    write("return", emit_body(), {}, "", "");
    margin_.resize(margin_.size() - 2);
    return std::exchange(text_, std::move(outer)) + margin_ + "}";
  }

  Operand op(std::string_view name, const Site& site, const std::string& attributes = "") {
    return op(name, site.in, tensor_type(site.result), attributes);
  }

  Operand op(std::string_view name, const Operands& in, const std::string& type, const std::string& attributes = "",
             const std::string& regions = "") {
    Operand result{fresh(), type};
    write(name, in, {result}, attributes, regions);
    return result;
  }

  // MLIR's generic form, which changes less between versions than each op's own.
  void write(std::string_view name, const Operands& in, const Operands& out, const std::string& attributes,
             const std::string& regions) {
    line(fmt::format("{}\"stablehlo.{}\"({}){}{} : ({}) -> {}", out.empty() ? "" : list(out, &Operand::name) + " = ",
                     name, list(in, &Operand::name), regions.empty() ? "" : " (" + regions + ")",
                     attributes.empty() ? "" : " {" + attributes + "}", list(in, &Operand::type),
                     out.size() == 1 ? out[0].type : "(" + list(out, &Operand::type) + ")"));
  }

  void line(const std::string& text) { text_ += margin_ + text + places_.reference(place_) + "\n"; }
  Operand fresh(const Type& type) { return {fresh(), tensor_type(type)}; }
  std::string fresh() { return fmt::format("%{}", names_++); }
  const Type& operand_type(const Site& site, size_t i) const { return graph_.type(site.op.operands[i]); }

  Operands define(const Values& values) {
    for (const ValueId id : values) printed_[index(id)] = {fresh(), tensor_type(graph_.type(id))};
    return lookup(values);
  }

  Operands lookup(const Values& values) const {
    Operands operands;
    for (const ValueId id : values) operands.push_back(printed_[index(id)]);
    return operands;
  }

  const Graph& graph_;
  const Options& options_;
  Operands printed_;
  std::vector<int> nesting_of_;  // by value: how many loops and branches enclose its op
  int nesting_ = 0;
  Locations places_;
  Place place_;
  std::string text_;
  std::string callees_;
  std::string margin_;
  int64_t names_ = 0;
};

}  // namespace

std::string emit(const Graph& graph, const Options& options) { return Emitter(graph, options).module(); }

}  // namespace offload::xla
