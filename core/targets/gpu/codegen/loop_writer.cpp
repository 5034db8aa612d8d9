#include "core/targets/gpu/codegen/loop_writer.h"

#include <fmt/format.h>

namespace offload::gpu {
namespace {

using namespace ir;

void add_definitions(const Graph& graph, const Region& region, std::set<ValueId>& defined) {
  for (const ValueId parameter : region.parameters) {
    if (graph.type(parameter).count() == 0) throw Unsuitable{};
    defined.insert(parameter);
  }
  for (const OpId id : region.ops) {
    defined.insert(graph.op(id).results.begin(), graph.op(id).results.end());
    add_definitions(graph, graph.op(id).body, defined);
  }
}

std::set<ValueId> defined_in(const Graph& graph, const Op& loop) {
  std::set<ValueId> defined;
  add_definitions(graph, loop.body, defined);
  return defined;
}

}  // namespace

LoopWriter::LoopWriter(const Graph& graph, const Op& loop)
    : Writer(graph, defined_in(graph, loop), loop.results), loop_(loop) {}

std::vector<size_t> LoopWriter::arrays_of(const Op& loop) const {
  std::vector<size_t> states;
  for (size_t i = 0; i < loop.results.size(); ++i) {
    if (count(loop.results[i]) > 1) states.push_back(i);
  }
  return states;
}

std::vector<size_t> LoopWriter::scalars_of(const Op& loop) const {
  std::vector<size_t> states;
  for (size_t i = 0; i < loop.results.size(); ++i) {
    if (count(loop.results[i]) == 1) states.push_back(i);
  }
  return states;
}

LoopWriter::Variables LoopWriter::declare(const Op& loop, const std::vector<size_t>& states, const std::string& index) {
  Variables variables;
  for (const size_t i : states) {
    variables[i] = source_.variable(elements_.type_name(loop.operands[i]), elements_.at(loop.operands[i], index));
  }
  return variables;
}

LoopWriter::Variables LoopWriter::compute_next(const Op& loop, const Variables& variables, const std::string& index) {
  Variables next;
  for (const auto& [i, name] : variables) {
    next[i] = source_.variable(elements_.type_name(loop.operands[i]), elements_.at(loop.body.yields[i], index));
  }
  return next;
}

void LoopWriter::assign(const Variables& variables, const Variables& next) {
  for (const auto& [i, name] : variables) source_.line(fmt::format("{} = {};", name, next.at(i)));
}

void LoopWriter::bind_scalars(const Values& values, const Variables& variables) {
  for (const auto& [i, name] : variables) elements_.bind_scalar(values[i], name);
}

void LoopWriter::store_scalars(const Variables& variables) {
  source_.block("if (blockIdx.x == 0 && threadIdx.x == 0)", [&] {
    for (const auto& [i, name] : variables) source_.line(fmt::format("*{} = {};", output(i), name));
  });
}

}  // namespace offload::gpu
