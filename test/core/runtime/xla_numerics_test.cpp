// The floating-point behaviour of the CPU plugin that Offload relies on. None of it is promised, so a new version of
// the plugin has to pass these first.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "test/core/runtime/support.h"

namespace offload::runtime {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// Scalar code, a vector loop with a remainder, and a loop that is split among threads.
constexpr size_t kLengths[] = {1, 103, 400'003};

// Julia's `isequal`.
bool identical(float a, float b) {
  return (std::isnan(a) && std::isnan(b)) || std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
}

// Compiles `body`, which computes %r from %a, %b and %c. In it !v is their type, !p a mask for them and !r the
// result's.
Executable compile_body(std::string_view body, size_t length, std::string_view result = "!v") {
  const Shape shape = f32({static_cast<int64_t>(length)});
  return cpu().compile(fmt::format(R"(
    !s = tensor<f32>
    !v = tensor<{0}xf32>
    !p = tensor<{0}xi1>
    !r = {1}
    func.func @main(%a: !v, %b: !v, %c: !v) -> !r {{
      {2}
      return %r : !r
    }})",
                                   length, result, body),
                       {shape, shape, shape});
}

Floats evaluate(const Executable& executable, const Floats& a, const Floats& b, const Floats& c) {
  return download(run(executable, upload(a), upload(b), upload(c))[0]);
}

struct Extremum {
  std::string op;
  std::string identity;
  float winning_zero;

  // Each pair is an element and one that must prevail over it.
  std::vector<std::pair<float, float>> contests() const { return {{1, kNaN}, {-winning_zero, winning_zero}}; }
};

class Extrema : public testing::TestWithParam<Extremum> {};

INSTANTIATE_TEST_SUITE_P(Xla, Extrema,
                         testing::Values(Extremum{"maximum", "0xFF800000", 0.f},
                                         Extremum{"minimum", "0x7F800000", -0.f}),
                         [](const auto& test) { return test.param.op; });

void PrintTo(const Extremum& extremum, std::ostream* out) { *out << extremum.op; }

TEST_P(Extrema, ElementwiseKeepsNaNAndOrdersZeros) {
  for (const size_t length : kLengths) {
    const Executable executable = compile_body(fmt::format("%r = stablehlo.{} %a, %b : !v", GetParam().op), length);
    for (const auto& [loser, winner] : GetParam().contests()) {
      const Floats losers(length, loser), winners(length, winner);
      EXPECT_TRUE(std::ranges::equal(evaluate(executable, losers, winners, losers), winners, identical)) << length;
      EXPECT_TRUE(std::ranges::equal(evaluate(executable, winners, losers, losers), winners, identical)) << length;
    }
  }
}

// `reduction` iterations %a and %init into %r, whose elements each cover `window` consecutive elements of %a.
void expect_winner_prevails(const Extremum& extremum, std::string_view reduction, std::string_view attributes,
                            size_t length, size_t window, std::string_view result) {
  const Executable executable = compile_body(fmt::format(R"(
    %init = stablehlo.constant dense<{}> : !s
    %r = "stablehlo.{}"(%a, %init) ({{
      ^bb0(%x: !s, %y: !s):
        %z = stablehlo.{} %x, %y : !s
        stablehlo.return %z : !s
    }}) {{{}}} : (!v, !s) -> !r)",
                                                         extremum.identity, reduction, extremum.op, attributes),
                                             length, result);

  for (const auto& [loser, winner] : extremum.contests()) {
    for (const size_t position : {size_t{0}, length / 2, length - 1}) {
      Floats values(length, loser);
      values[position] = winner;
      EXPECT_PRED2(identical, evaluate(executable, values, values, values)[position / window], winner)
          << "at " << position << " of " << length;
    }
  }
}

TEST_P(Extrema, ReduceKeepsNaNAndOrdersZeros) {
  for (const size_t length : kLengths) {
    expect_winner_prevails(GetParam(), "reduce", "dimensions = array<i64: 0>", length, length, "!s");
  }
}

TEST_P(Extrema, ReduceWindowKeepsNaNAndOrdersZeros) {
  for (const size_t windows : kLengths) {
    expect_winner_prevails(GetParam(), "reduce_window",
                           "window_dimensions = array<i64: 4>, window_strides = array<i64: 4>", 4 * windows, 4,
                           fmt::format("tensor<{}xf32>", windows));
  }
}

// Defines %`name` as `expression` in a way that hides its origin from its users: `x == x ? x : NaN` is the identity,
// but neither XLA nor LLVM knows that, so nothing is fused or reassociated across it.
std::string rounded(std::string_view name, std::string_view expression) {
  return fmt::format(R"(
    %{0}_raw = stablehlo.{1} : !v
    %{0}_nan = stablehlo.constant dense<0x7FC00000> : !v
    %{0}_ordered = stablehlo.compare EQ, %{0}_raw, %{0}_raw : (!v, !v) -> !p
    %{0} = stablehlo.select %{0}_ordered, %{0}_raw, %{0}_nan : !p, !v
  )",
                     name, expression);
}

// Defines %`name` as a constant whose value the algebraic simplifier cannot see.
std::string opaque(std::string_view name, std::string_view literal) {
  return fmt::format(R"(
    %{0}_raw = stablehlo.constant dense<{1}> : !s
    %{0}_scalar = stablehlo.optimization_barrier %{0}_raw : !s
    %{0} = stablehlo.broadcast_in_dim %{0}_scalar, dims = [] : (!s) -> !v
  )",
                     name, literal);
}

// Runs `body` once inside a loop whose count XLA does not know.
std::string in_loop(std::string_view body) {
  return fmt::format(R"(
    %first = stablehlo.slice %b [0:1] : (!v) -> tensor<1xf32>
    %scalar = stablehlo.reshape %first : (tensor<1xf32>) -> !s
    %start = stablehlo.compare EQ, %scalar, %scalar : (!s, !s) -> tensor<i1>
    %loop:2 = stablehlo.while(%value = %a, %again = %start) : !v, tensor<i1> cond {{
      stablehlo.return %again : tensor<i1>
    }} do {{
      {}
      %stop = stablehlo.not %again : tensor<i1>
      stablehlo.return %result, %stop : !v, tensor<i1>
    }}
    %r = stablehlo.reshape %loop#0 : (!v) -> !v)",
                     body);
}

// `body` computes %result from %value, %b and %c.
void expect_exact(const std::string& body, float (*expected)(float, float, float)) {
  const std::string straight =
      "%value = stablehlo.reshape %a : (!v) -> !v\n" + body + "\n%r = stablehlo.reshape %result : (!v) -> !v";
  std::mt19937 generator(1);
  const auto draw = [&] { return std::uniform_real_distribution<float>(0.5, 4)(generator); };

  for (const std::string& program : {straight, in_loop(body)}) {
    for (const size_t length : {size_t{1}, size_t{103}}) {
      const Executable executable = compile_body(program, length);
      for (int trial = 0; trial < 50; ++trial) {
        Floats a(length), b(length), c(length);
        for (Floats* values : {&a, &b, &c}) std::ranges::generate(*values, draw);
        if (trial == 0) a[0] = -0.f;
        const Floats results = evaluate(executable, a, b, c);
        for (size_t i = 0; i < length; ++i) ASSERT_PRED2(identical, results[i], expected(a[i], b[i], c[i])) << program;
      }
    }
  }
}

TEST(ExactArithmetic, RoundedProductIsNotFused) {
  expect_exact(rounded("p", "multiply %value, %b") + "%result = stablehlo.subtract %p, %c : !v",
               [](float a, float b, float c) { return a * b - c; });
}

TEST(ExactArithmetic, RoundedQuotientIsNotReassociated) {
  expect_exact(rounded("q", "divide %value, %b") + "%result = stablehlo.divide %q, %c : !v",
               [](float a, float b, float c) { return a / b / c; });
}

TEST(ExactArithmetic, RoundedRootDoesNotBecomeReciprocal) {
  expect_exact(rounded("root", "sqrt %b") + "%result = stablehlo.divide %value, %root : !v",
               [](float a, float b, float) { return a / std::sqrt(b); });
}

TEST(ExactArithmetic, OpaqueDivisorDoesNotBecomeReciprocal) {
  expect_exact(opaque("three", "3.0") + "%result = stablehlo.divide %value, %three : !v",
               [](float a, float, float) { return a / 3; });
}

TEST(ExactArithmetic, OpaqueTermsDoNotCancel) {
  expect_exact(opaque("big", "1.0e8") + R"(
    %sum = stablehlo.add %value, %big : !v
    %result = stablehlo.subtract %sum, %big : !v)",
               [](float a, float, float) { return (a + 1e8f) - 1e8f; });
}

TEST(ExactArithmetic, OpaqueZeroIsAdded) {
  expect_exact(opaque("zero", "0.0") + "%result = stablehlo.add %value, %zero : !v",
               [](float a, float, float) { return a + 0.f; });
}

TEST(ExactArithmetic, RunTimeTermsDoNotCancel) {
  expect_exact(R"(
    %sum = stablehlo.add %value, %b : !v
    %result = stablehlo.subtract %sum, %value : !v)",
               [](float a, float b, float) { return (a + b) - a; });
}

}  // namespace
}  // namespace offload::runtime
