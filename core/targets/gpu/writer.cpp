#include "core/targets/gpu/writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace offload::gpu {
namespace {

using namespace ir;

// A kernel's parameters may take 4 KiB.
constexpr size_t kMostParameters = 500;
// Expanding an op recurses into its operands, and NVIDIA's compiler takes seconds for this many.
constexpr size_t kMostValues = 8000;
// With room to count past the end.
constexpr int64_t kMostNarrowIndex = int64_t{1} << 30;

}  // namespace

Writer::Writer(const Graph& graph, const Op& loop)
    : graph_(graph), loop_(loop), elements_(graph, source_, [this](ValueId value) { resolve(value); }) {
  survey(loop.body);
  graph.for_each_use(loop, [&](ValueId used) { survey(used); });
  if (inside_.size() > kMostValues) throw Unsuitable{};
  made_.kernel.results = graph.types(loop.results);
}

void Writer::survey(const Region& region) {
  for (const ValueId parameter : region.parameters) {
    if (count(parameter) == 0) throw Unsuitable{};
    inside_.insert(parameter);
  }
  for (const OpId id : region.ops) {
    inside_.insert(graph_.op(id).results.begin(), graph_.op(id).results.end());
    survey(graph_.op(id).body);
  }
}

// CUDA has its 16-bit floats in headers, which need not be installed.
void Writer::survey(ValueId value) {
  const Element element = graph_.type(value).element;
  if (element == Element::kF16 || element == Element::kBF16) throw Unsuitable{};
  largest_ = std::max(largest_, count(value));
}

// A broadcast or an iota is cheaper to expand than to read.
void Writer::resolve(ValueId value) {
  if (inside_.contains(value) || graph_.defined_by<Broadcast>(value) || graph_.defined_by<Iota>(value)) return;
  const std::string pointer = input(add_operand(value));
  if (count(value) > 1) return elements_.bind_memory(value, pointer);
  declarations_ += fmt::format("  const {0} {1}_value = *{1};\n", elements_.type_name(value), pointer);
  elements_.bind_scalar(value, pointer + "_value");
}

std::vector<size_t> Writer::arrays_of(const Op& loop) const {
  std::vector<size_t> states;
  for (size_t i = 0; i < loop.results.size(); ++i) {
    if (count(loop.results[i]) > 1) states.push_back(i);
  }
  return states;
}

std::vector<size_t> Writer::scalars_of(const Op& loop) const {
  std::vector<size_t> states;
  for (size_t i = 0; i < loop.results.size(); ++i) {
    if (count(loop.results[i]) == 1) states.push_back(i);
  }
  return states;
}

size_t Writer::add_operand(ValueId value) {
  made_.operands.push_back(value);
  return made_.operands.size() - 1;
}

std::string Writer::input(size_t operand) { return fmt::format("in{}", operand); }
std::string Writer::output(size_t result) { return fmt::format("out{}", result); }

Writer::Variables Writer::declare(const Op& loop, const std::vector<size_t>& states, const std::string& index) {
  Variables variables;
  for (const size_t i : states) {
    variables[i] = source_.variable(elements_.type_name(loop.operands[i]), elements_.at(loop.operands[i], index));
  }
  return variables;
}

Writer::Variables Writer::compute_next(const Op& loop, const Variables& variables, const std::string& index) {
  Variables next;
  for (const auto& [i, name] : variables) {
    next[i] = source_.variable(elements_.type_name(loop.operands[i]), elements_.at(loop.body.yields[i], index));
  }
  return next;
}

void Writer::assign(const Variables& variables, const Variables& next) {
  for (const auto& [i, name] : variables) source_.line(fmt::format("{} = {};", name, next.at(i)));
}

void Writer::bind_scalars(const Values& values, const Variables& variables) {
  for (const auto& [i, name] : variables) elements_.bind_scalar(values[i], name);
}

void Writer::store_scalars(const Variables& variables) {
  source_.block("if (blockIdx.x == 0 && threadIdx.x == 0)", [&] {
    for (const auto& [i, name] : variables) source_.line(fmt::format("*{} = {};", output(i), name));
  });
}

// An operand that a result overwrites is reached only through that result, so no two pointers are to the same memory.
LoopKernel Writer::finish(int64_t blocks, int64_t threads) {
  Kernel& kernel = made_.kernel;
  std::vector<std::string> parameters;
  for (const ValueId operand : made_.operands) {
    parameters.push_back(fmt::format("const {}* __restrict__ {}", elements_.type_name(operand), input(parameters.size())));
  }
  for (size_t i = 0; i < kernel.results.size(); ++i) {
    parameters.push_back(fmt::format("{}* {}", name(kernel.results[i].element), output(i)));
  }
  if (parameters.size() > kMostParameters) throw Unsuitable{};
  kernel.blocks = blocks;
  kernel.threads = threads;
  kernel.source = fmt::format("extern \"C\" __global__ void __launch_bounds__({}) {}({}) {{\n  using index = {};\n{}{}}}\n",
                              threads, kEntry, fmt::join(parameters, ", "), largest_ <= kMostNarrowIndex ? "i32" : "i64",
                              declarations_, source_.text());
  return std::move(made_);
}

std::optional<LoopKernel> attempt(const std::function<LoopKernel()>& write) {
  try {
    return write();
  } catch (const Unsuitable&) {
    return std::nullopt;
  }
}

}  // namespace offload::gpu
