#include "core/cli/answer.h"

#include <fmt/format.h>

#include <cmath>

#include "core/saved/numbers.h"
#include "core/saved/outputs.h"

namespace offload::cli {
namespace {

using formats::DType;
using formats::Tensor;
using Difference = std::optional<std::string>;

// Of the error's norm, relative to the answer's norm or to kSmallNorm.
double tolerance(DType dtype) {
  using enum DType;
  return dtype == kF64 || dtype == kC128 ? 1e-8 : dtype == kF32 || dtype == kC64 ? 1e-4 : 1e-2;
}

constexpr double kSmallNorm = 1e-2;

Difference compare(const std::string& name, const Tensor& answer, const Tensor& output, bool is_exact) {
  if (answer.dtype != output.dtype || answer.dims != output.dims) {
    return fmt::format("{} is {}, but Julia's is {}", name, describe(output.dtype, output.dims),
                       describe(answer.dtype, answer.dims));
  }
  const Tensor want = in_order(answer, formats::Order::kColumnMajor);
  const Tensor got = in_order(output, formats::Order::kColumnMajor);
  const size_t halves = is_complex(want.dtype) ? 2 : 1;
  const size_t size = info(want.dtype).size / halves;
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < want.bytes.size() / size; ++i) {
    const double a = real_at(want, i);
    const double b = real_at(got, i);
    if (is_inexact(want.dtype) && !is_exact && std::isfinite(a) && std::isfinite(b)) {
      error = std::hypot(error, a - b);
      norm = std::hypot(norm, a);
    } else if (want.bytes.view.substr(i * size, size) != got.bytes.view.substr(i * size, size) &&
               !(std::isnan(a) && std::isnan(b))) {
      return fmt::format("{}{} is {}, but Julia's is {}", name,
                         want.dims.empty() ? "" : fmt::format("[{}]", i / halves + 1), saved::spell(got, i / halves),
                         saved::spell(want, i / halves));
    }
  }
  const double relative = error / std::max(norm, kSmallNorm);
  if (relative <= tolerance(want.dtype)) return std::nullopt;
  return fmt::format("{} differs from Julia's by {:.1e} of its norm; {:.0e} is allowed", name, relative,
                     tolerance(want.dtype));
}

}  // namespace

Difference find_difference(const saved::State& state, const saved::Tensors& inputs,
                           const formats::Safetensors& answer) {
  const auto ending = [](const std::string& type) { return type.empty() ? "returns" : "throws a " + type; };
  const std::string expected = answer.metadata.contains("throws") ? answer.metadata.at("throws") : "";
  const std::string thrown = state.threw() ? state.type(state.at(*state.program().thrown)).name : "";
  if (thrown != expected) return fmt::format("it {}, but Julia {}", ending(thrown), ending(expected));

  // An argument that is not among the outputs is as it was given.
  saved::Tensors tensors = inputs;
  for (const saved::Output& output : outputs_of(state, !state.threw()).tensors) {
    if (!answer.tensors.contains(output.name)) return "Julia has no " + output.name;
    tensors[output.name] = read(state, output);
  }
  for (const auto& [name, want] : answer.tensors) {
    const auto got = tensors.find(name);
    if (got == tensors.end()) return name + " is missing";
    if (Difference difference = compare(name, want, got->second, answer.metadata.contains("exact"))) return difference;
  }
  return std::nullopt;
}

}  // namespace offload::cli
