#include "core/targets/gpu/codegen/writer.h"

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

Writer::Writer(const Graph& graph, std::set<ValueId> inside, const Values& results)
    : graph_(graph), elements_(graph, source_, [this](ValueId value) { resolve(value); }), inside_(std::move(inside)) {
  if (inside_.size() > kMostValues) throw Unsuitable{};
  for (const ValueId value : inside_) {
    survey(value);
    if (const Op* op = graph.definition(value)) std::ranges::for_each(op->operands, [&](ValueId x) { survey(x); });
  }
  made_.kernel.results = graph.types(results);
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

size_t Writer::add_operand(ValueId value) {
  made_.operands.push_back(value);
  return made_.operands.size() - 1;
}

std::string Writer::input(size_t operand) { return fmt::format("in{}", operand); }
std::string Writer::output(size_t result) { return fmt::format("out{}", result); }

// An operand that a result overwrites is reached only through that result, so no two pointers are to the same memory.
Outlined Writer::finish(int64_t blocks, int64_t threads) {
  Kernel& kernel = made_.kernel;
  std::vector<std::string> parameters;
  for (const ValueId operand : made_.operands) {
    parameters.push_back(
        fmt::format("const {}* __restrict__ {}", elements_.type_name(operand), input(parameters.size())));
  }
  for (size_t i = 0; i < kernel.results.size(); ++i) {
    parameters.push_back(fmt::format("{}* {}", name(kernel.results[i].element), output(i)));
  }
  if (parameters.size() > kMostParameters) throw Unsuitable{};
  kernel.blocks = blocks;
  kernel.threads = threads;
  kernel.source = fmt::format(
      "extern \"C\" __global__ void __launch_bounds__({}) {}({}) {{\n  using index = {};\n{}{}}}\n", threads, kEntry,
      fmt::join(parameters, ", "), largest_ <= kMostNarrowIndex ? "i32" : "i64", declarations_, source_.text());
  return std::move(made_);
}

std::optional<Outlined> attempt(const std::function<Outlined()>& write) {
  try {
    return write();
  } catch (const Unsuitable&) {
    return std::nullopt;
  }
}

}  // namespace offload::gpu
