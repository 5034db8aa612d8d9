#include "core/interpreter/equivalence.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "core/interpreter/interpreter.h"
#include "core/ir/rules/scalars.h"

namespace offload::interpreter {
namespace {

using namespace ir;

constexpr unsigned kTrials = 4;
constexpr std::array kFillers = {0, 1, -7, 100};
constexpr int64_t kBudget = int64_t{1} << 22;

// Integers are small, so that many are good indices, counts and Bools.
Tensors draw_arguments(const Graph& graph, unsigned seed) {
  std::mt19937 engine(seed);
  const auto draw = [&](Element element) -> int64_t {
    const auto bits = static_cast<int64_t>(engine());
    if (is_float(element)) return rounded(element, static_cast<double>(bits % 4096) / 1024 - (seed % 2 == 0 ? 2 : 0));
    return width(element) <= 8 ? bits % 2 : (seed % 2 == 0 ? bits % 12 - 3 : bits % 3 + 1);
  };
  Tensors arguments;
  for (const Type& type : graph.types(graph.main.parameters)) {
    arguments.push_back(Tensor::tabulate(type, [&](const Dims& /*index*/) { return draw(type.element); }));
  }
  return arguments;
}

bool is_near(Element element, int64_t expected, int64_t actual) {
  if (!is_float(element) || expected == actual) return expected == actual;
  const double a = float_value(element, expected);
  const double b = float_value(element, actual);
  if (!std::isfinite(a)) return std::isnan(a) && std::isnan(b);
  return std::abs(a - b) <= std::ldexp(std::max(std::abs(a), 1.0), -fraction_width(element) / 2);
}

std::string show(Element element, Scalar x) {
  if (!x) return "unspecified";
  return is_float(element) ? fmt::format("{}", float_value(element, *x)) : fmt::format("{}", *x);
}

std::optional<std::string> find_difference(const Tensors& expected, const Tensors& actual) {
  for (size_t r = 0; r < expected.size(); ++r) {
    const Element element = expected[r].type.element;
    for (int64_t i = 0; i < expected[r].type.count(); ++i) {
      const Scalar a = expected[r][i];
      const Scalar b = actual.at(r)[i];
      if (a && !(b && is_near(element, *a, *b)))
        return fmt::format("element {} of result {} from {} to {}", i, r, show(element, a), show(element, b));
    }
  }
  return std::nullopt;
}

}  // namespace

int check_equivalent(const Graph& before, const Graph& after, std::string_view pass) {
  int64_t size = 0;
  for (const Type& type : before.types(before.main.parameters)) size += type.count();
  int compared = 0;
  for (unsigned seed = 0; seed < kTrials && size < kBudget; ++seed) {
    const Tensors arguments = draw_arguments(before, seed);
    const std::optional<Tensors> expected = interpret(before, arguments, kBudget);
    const std::optional<Tensors> actual = expected ? interpret(after, arguments, 4 * kBudget) : std::nullopt;
    if (!expected || !actual) continue;
    ++compared;
    const std::optional<std::string> difference = find_difference(*expected, *actual);
    // A branch on an unspecified condition is unspecified, even if what follows is the same whichever way it goes.
    const auto agrees_with = [&](int filler) {
      const std::optional<Tensors> filled = interpret(after, arguments, 4 * kBudget, filler);
      return filled && !find_difference(*expected, *filled);
    };
    if (difference && !(after.has<If>() && std::ranges::all_of(kFillers, agrees_with)))
      throw Error(fmt::format("{} changed {}, on the inputs of seed {}", pass, *difference, seed));
  }
  return compared;
}

}  // namespace offload::interpreter
