#include "core/targets/xla/emit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <utility>

#include "core/analysis/counters.h"
#include "core/ir/rules.h"
#include "core/ir/rules/lowering.h"

namespace offload::xla {
namespace {

using namespace analysis;
using namespace ir;
using namespace ir::stablehlo;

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

// XLA's DEFAULT is BFloat16 on a TPU, and its HIGH three products in that. Both are TF32 on a recent GPU.
constexpr std::array kPrecisions = {"HIGHEST", "HIGH", "DEFAULT"};

// Writes functions and control flow. Any other op has a rule for its StableHLO.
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
    return fmt::format("{}{}{}}}\n{}", text, main, callees_, out_.locations());
  }

 private:
  std::string function(const std::string& heading, const Region& body, std::span<const Annotation> of_parameters = {},
                       std::span<const Annotation> of_results = {}) {
    const Operands parameters = fresh(body.parameters);
    Operands results;
    const std::string lines = out_.capture("    ", [&] {
      results = emit_body(body, parameters);
      out_.line(fmt::format("\"func.return\"({}) : ({}) -> ()", names(results), types(results)));
    });
    return fmt::format("  func.func {}({}) -> ({}) {{\n{}  }}\n", heading, declare(annotate(parameters, of_parameters)),
                       types(annotate(results, of_results)), lines);
  }

  Operands emit_body(const Region& region, std::span<const Operand> arguments) {
    bind(region.parameters, arguments);
    for (const OpId id : region.ops) {
      const Op& op = graph_.op(id);
      const Place outer = std::exchange(out_.place, options_.has_places ? op.place : Place{});
      bind(op.results, emit(op, op.as<Elementwise>() ? fusible(op.operands) : lookup(op.operands)));
      nesting_of_[index(op.result())] = nesting_;
      out_.place = outer;
    }
    return lookup(region.yields);
  }

  Operands emit_nested(const Region& region, std::span<const Operand> arguments) {
    ++nesting_;
    Operands results = emit_body(region, arguments);
    --nesting_;
    return results;
  }

  Operands emit(const Op& op, Operands in) {
    if (op.as<While>()) return emit_loop(op, std::move(in));
    if (op.as<If>()) return emit_branch(op, in);
    if (op.as<Call>()) return emit_call(op, in);
    Lowering site{out_,
                  std::move(in),
                  graph_.types(op.operands),
                  graph_.type(op.result()),
                  kPrecisions.at(static_cast<size_t>(options_.precision)),
                  options_.launcher,
                  options_.puts_channels_last};
    return lower(op.kind, site);
  }

  // XLA stores in full what a loop takes from outside, and reads it in each iteration. So a pattern is made again
  // inside.
  Operands fusible(const Values& values) {
    Operands operands = lookup(values);
    for (size_t i = 0; i < values.size(); ++i) {
      if (nesting_of_[index(values[i])] == nesting_ || !is_pattern(values[i])) continue;
      const Op& op = *graph_.definition(values[i]);
      operands[i] = emit(op, fusible(op.operands)).front();
    }
    return operands;
  }

  // A broadcast, or indices from some first one on.
  bool is_pattern(ValueId value) const {
    const Op* shifted = graph_.defined_by(Function::kAdd, value);
    if (shifted && graph_.splat(shifted->operands[1])) return graph_.defined_by<Iota>(shifted->operands[0]) != nullptr;
    return graph_.defined_by<Broadcast>(value) || graph_.defined_by<Iota>(value);
  }

  Operands emit_loop(const Op& op, Operands first) {
    const Type counter{Element::kI64, {}};
    const auto number = [&](int64_t value) { return out_.scalar(Element::kI64, value); };
    const std::optional<int64_t> count = options_.counts_loops ? trip_count(graph_, op) : std::nullopt;
    Operands state = fresh(op.body.parameters);
    Operands results = fresh(op.results);
    if (count) {
      first.push_back(number(0));
      state.push_back(out_.fresh(counter));
      results.push_back(out_.fresh(counter));
    }
    Operands tested = first;
    for (Operand& parameter : tested) parameter.name = out_.fresh_name();
    const std::string test = out_.region(tested, [&] {
      return Operands{count ? out_.apply(Function::kLt, {tested.back(), number(*count)}, counter) : tested[0]};
    });
    const std::string body = out_.region(state, [&] {
      Operands next = emit_nested(op.body, state);
      if (count) next.push_back(out_.apply(Function::kAdd, {state.back(), number(1)}, counter));
      return next;
    });
    out_.write("while", first, results, "", test + ", " + body);
    return results;
  }

  Operands emit_branch(const Op& op, const Operands& in) {
    const auto inputs = in.begin() + 1 + std::ssize(op.results);
    Operands results = fresh(op.results);
    const std::string taken = out_.region({}, [&] { return emit_nested(op.body, {inputs, in.end()}); });
    const std::string skipped = out_.region({}, [&] { return Operands(in.begin() + 1, inputs); });
    out_.write("if", {in[0]}, results, "", taken + ", " + skipped);
    return results;
  }

  Operands emit_call(const Op& op, const Operands& in) {
    const std::string callee = fmt::format("@f{}", callee_count_++);
    callees_ += function("private " + callee, op.body);
    Operands results = fresh(op.results);
    out_.line(fmt::format(
        "{} = \"func.call\"({}) {{callee = {}, mhlo.frontend_attributes = {{inlineable = \"false\"}}}} : ({}) -> ({})",
        names(results), names(in), callee, types(in), types(results)));
    return results;
  }

  Operands fresh(const Values& values) {
    Operands operands;
    for (const ValueId id : values) operands.push_back(out_.fresh(graph_.type(id)));
    return operands;
  }

  void bind(const Values& values, std::span<const Operand> operands) {
    for (size_t i = 0; i < values.size(); ++i) printed_[index(values[i])] = operands[i];
  }

  Operands lookup(const Values& values) const {
    Operands operands;
    for (const ValueId id : values) operands.push_back(printed_[index(id)]);
    return operands;
  }

  const Graph& graph_;
  const Options& options_;
  Writer out_;
  Operands printed_;
  std::vector<int> nesting_of_;  // by value: how many loops and branches enclose its op
  int nesting_ = 0;
  std::string callees_;
  int callee_count_ = 0;
};

}  // namespace

std::string emit(const Graph& graph, const Options& options) { return Emitter(graph, options).module(); }

}  // namespace offload::xla
