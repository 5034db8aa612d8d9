// The type rules, the verifier, the printer and the parser.
#include "core/ir/text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "core/ir/verifier.h"

namespace offload::ir {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

std::string error_of(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string parse_error(const std::string& text) {
  return error_of([&] { parse(text); });
}

std::string with_operands(const std::string& op) {
  return "(%go: i1, %n: i64, %v: f32[12], %m: f32[3,4], %t: f32[4,2], %at: i64[3,4], %mask: i1[3,4], %image: "
         "f32[9,4,2], %w: f32[3,2,6], %features: f32[5,6,2], %pooled: f32[5,4,2], %square: f32[3,3]) {\n%r = " +
         op + "\nyield %r\n}";
}

struct Row {
  std::string op;
  std::string expected;
};

const std::string kWindow = "size = [3], stride = [2], pad_low = [1], pad_high = [1], dilation = [1]";

const std::vector<Row> kWellTyped = {
    {"constant {type = i8[2], bits = [-1,7]}", "i8[2]"},
    {"iota {shape = [2,5], dim = 1}", "i64[2,5]"},
    {"add %m, %m", "f32[3,4]"},
    {"lt %m, %m", "i1[3,4]"},
    {"select %mask, %at, %at", "i64[3,4]"},
    {"convert %at {element = f16, unsigned = true}", "f16[3,4]"},
    {"bitcast %v {element = i32}", "i32[12]"},
    {"bitcast %v {element = i8}", "i8[4,12]"},
    {"bitcast %n {element = i1}", "i1[64]"},
    {"reshape %v {shape = [2,6]}", "f32[2,6]"},
    {"broadcast %m {shape = [3,7,4], dims = [0,2]}", "f32[3,7,4]"},
    {"transpose %image {order = [1,2,0]}", "f32[4,2,9]"},
    {"reverse %m {dims = [1]}", "f32[3,4]"},
    {"slice %v {start = [1], step = [5], shape = [3]}", "f32[3]"},
    {"concatenate %m, %m, %m {dim = 1}", "f32[3,12]"},
    {"dynamic_slice %m, %n, %n {shape = [3,1]}", "f32[3,1]"},
    {"dynamic_update %m, %m, %n, %n", "f32[3,4]"},
    {"load %v, %n {shape = [5,2], strides = [0,-1], partial = false}", "f32[5,2]"},
    {"store %v, %n, %m, %mask {strides = [4,-1]}", "f32[12]"},
    {"gather %v, %at", "f32[3,4]"},
    {"scatter %v, %at, %m {distinct = false}", "f32[12]"},
    {"scatter_reduce %v, %at, %m {function = max}", "f32[12]"},
    {"reduce %image {function = add, dims = [0,2]}", "f32[4]"},
    {"dot %m, %t", "f32[3,2]"},
    {"convolution %image, %w {" + kWindow + ", groups = 2, reversed = true}", "f32[5,6,2]"},
    {"reduce_window %image {function = max, " + kWindow + "}", "f32[5,4,2]"},
    {"while %go (%again: i1) { yield %again }", "i1"},
    {"if %go, %v, %m (%inside: f32[3,4]) { %flat = reshape %inside {shape = [12]} yield %flat }", "f32[12]"},
    {"for %n, %n, %v {folds = [-1]} (%i: i64, %own: f32[12]) { yield %own }", "f32[12]"},
    {"map {shape = [5]} (%i: i64) { yield %m }", "f32[3,4,5]"},
    {"convolution_input %features, %w {" + kWindow + ", groups = 2, reversed = true, shape = [9,4,2]}", "f32[9,4,2]"},
    {"convolution_filter %image, %features {" + kWindow + ", groups = 2, reversed = true}", "f32[3,2,6]"},
    {"window_select %image, %image {function = max, " + kWindow + "}", "f32[5,4,2]"},
    {"window_scatter %image, %pooled {function = add, " + kWindow + "}", "f32[9,4,2]"},
    {"random_draw %at {steps = 5, element = f32}", "f32[6,5]"},
    {"random_skip %at {steps = 5}", "i64[3,4]"},
    {"barrier %v, %n", "f32[12]"},
    {"variable %v {serial = 1}", "f32[12]"},
    {"stop_gradient %v", "f32[12]"},
    {"custom_gradient %v, %m (%dy: f32[12]) { yield %m }", "f32[12]"},
    {"call %n (%k: i64) { yield %k }", "i64"},
    {"custom_call %v {target = kernel, options = {a = 1, b = -2}, results = [i8[3]], overwritten = []}", "i8[3]"},
    {"record %n, %go, %v {effect = 2}", "i64"},
    {"collective %n, %go, %n, %n, %n, %m {movement = 1, hosts = 5, serial = 1, token = false}", "f32[3,4,5]"},
    {"mask_unused %features, %pooled {dims = 2}", "f32[5,6,2]"},
    {"kernel %v {results = [f32[12]], overwritten = [0,0], blocks = 1, threads = 32, source = code, in_place = []}",
     "f32[12]"},
    {"undefined {type = i8[3]}", "i8[3]"},
    {"cumulative_sum %v", "f32[12]"},
    {"sort %at {positions = true, first = 1, count = 2}", "i64[3,4]"},
    {"fourier %image {inverse = false, dims = 2, real_length = 9}", "f32[2,5,4,2]"},
    {"cholesky %square", "f32[3,3]"},
    {"triangular_solve %m, %square {lower = true, unit = false}", "f32[3,4]"},
    {"routine %image {name = getrf, letters = _, adjoint = _, complex = false, results = [f32[9,4], i64[4,1]], which = "
     "1}",
     "i64[4,1,2]"},
    {"nearby %v, %v", "f32[12]"},
};

TEST(TypeRules, GiveEachOpItsResultType) {
  std::set<size_t> covered;
  for (const auto& [op, expected] : kWellTyped) {
    const Graph graph = parse(with_operands(op));
    EXPECT_EQ(to_string(graph.type(graph.main.yields[0])), expected) << op;
    covered.insert(graph.op(graph.main.ops[0]).kind.index());
  }
  EXPECT_EQ(covered.size(), std::variant_size_v<Kind>) << "a new op needs a row";
}

TEST(TypeRules, SayWhichPartIsBroken) {
  const std::vector<Row> rows = {
      {"constant {type = i8[2], bits = [1]}", "wrong number of elements"},
      {"iota {shape = [2], dim = 1}", "dimension out of range"},
      {"iota {shape = [-2], dim = 0}", "negative size"},
      {"add %m", "wrong number of operands"},
      {"add %m, %t", "add(f32[3,4], f32[4,2]): operand types differ"},
      {"sqrt %n", "wrong element type"},
      {"shl %m, %m", "wrong element type"},
      {"select %go, %m, %m", "the condition must be an i1 of the same shape"},
      {"convert %n {element = i1, unsigned = false}", "compare to get an i1"},
      {"bitcast %v {element = i1}", "only integers hold i1s"},
      {"bitcast %m {element = f64}", "dimension 0 must hold the pieces of one element"},
      {"reshape %v {shape = [5]}", "the number of elements changes"},
      {"broadcast %m {shape = [4,3], dims = [1,0]}", "dimensions must increase"},
      {"broadcast %m {shape = [3,5], dims = [0,1]}", "the operand's sizes must be kept"},
      {"transpose %m {order = [0,0]}", "not a permutation"},
      {"reverse %m {dims = [2]}", "dimension out of range"},
      {"slice %v {start = [2], step = [5], shape = [3]}", "out of range"},
      {"concatenate %m, %t {dim = 0}", "operands differ outside the joined dimension"},
      {"dynamic_slice %v, %n {shape = [13]}", "the box must fit in the operand"},
      {"dynamic_update %m, %m, %n", "needs an i64 per dimension"},
      {"load %m, %n {shape = [], strides = [], partial = false}", "needs a vector and an i64"},
      {"store %v, %n, %m, %mask {strides = [1,2]}", "positions must be distinct"},
      {"store %v, %n, %m, %go {strides = [1,3]}", "needs an i1 per value"},
      {"mask_unused %features, %pooled {dims = 1}", "needs a cotangent per slice"},
      {"custom_call %v {target = k, options = {}, results = [f32[3]], overwritten = [0,0]}",
       "an overwritten operand must be like its result"},
      {"gather %v, %m", "needs a vector and i64 positions"},
      {"scatter %v, %at, %t {distinct = true}", "needs a value per position"},
      {"reduce %v {function = sub, dims = [0]}", "not a reducing function"},
      {"dot %t, %m", "inner sizes differ"},
      {"convolution %image, %w {" + kWindow + ", groups = 1, reversed = true}", "bad channels"},
      {"reduce_window %n {function = max, " + kWindow + "}", "the window has too many dimensions"},
      {"while %n (%k: i64) { yield %k }", "the first operand must be an i1"},
      {"while %go (%again: i1) { yield %n }", "the body must keep the state's types"},
      {"if %go, %v (%k: i64) { yield %v }", "needs an i1, a fallback per result, and the body's inputs"},
      {"map {shape = [5,2]} (%i: i64) { yield %i }", "the body takes an i64 per dimension"},
  };
  for (const auto& [op, expected] : rows) EXPECT_THAT(parse_error(with_operands(op)), EndsWith(expected)) << op;
}

class Verifier : public testing::Test {
 protected:
  Verifier() { graph.main = {{x}, {first, second}, {graph.op(second).result()}}; }

  std::string error() const {
    return error_of([&] { verify(graph); });
  }

  Graph graph;
  ValueId x = graph.create_parameter({Element::kF32, {}});
  OpId first = graph.create_op(Barrier{}, {x});
  OpId second = graph.create_op(Barrier{}, {graph.op(first).result()});
};

TEST_F(Verifier, AcceptsAWellFormedGraph) { EXPECT_EQ(error(), "no error"); }

TEST_F(Verifier, RejectsAUseBeforeTheDefinition) {
  graph.main.ops = {second, first};
  EXPECT_EQ(error(), "barrier uses value 1, which is not in scope");
}

TEST_F(Verifier, RejectsAnOpThatIsPlacedTwice) {
  graph.main.ops.push_back(first);
  EXPECT_EQ(error(), "value 1 is defined twice");
}

TEST_F(Verifier, RejectsAValueOfAnotherGraph) {
  graph.main.yields = {ValueId{99}};
  EXPECT_EQ(error(), "yield uses value 99, which is not in scope");
}

TEST_F(Verifier, RejectsAValueThatLeavesItsBody) {
  graph.main.ops = {graph.create_op(Map{}, {}, {{}, {first}, {x}}), second};
  EXPECT_EQ(error(), "barrier uses value 1, which is not in scope");
}

TEST_F(Verifier, RejectsABodyOnAnOpThatTakesNone) {
  graph.main.ops.push_back(graph.create_op(Barrier{}, {x}, {{}, {}, {x}}));
  EXPECT_EQ(error(), "barrier takes no body");
}

TEST(Text, EveryOpSurvivesARoundTrip) {
  for (const Row& row : kWellTyped) {
    const Graph graph = parse(with_operands(row.op));
    const Graph again = parse(print(graph));
    EXPECT_TRUE(again.op(again.main.ops[0]).kind == graph.op(graph.main.ops[0]).kind) << row.op;
    EXPECT_EQ(print(again), print(graph));
  }
}

TEST(Text, IsPrintedWithNumbersAndTypesWhateverWasParsed) {
  const Graph graph = parse(R"(# counts up
    (%go: i1, %limit: i64) {
      %one = constant {type = i64, bits = [1]}  # the step
      %stopped, %last = while %go, %one (%going: i1, %n: i64) {
        %next = add %n, %one
        %again = lt %next, %limit : i1
        yield %again, %next
      }
      yield %last
    })");
  EXPECT_EQ(print(graph), R"((%0: i1, %1: i64) {
  %2 = constant {type = i64, bits = [1]} : i64
  %3, %4 = while %0, %2 (%5: i1, %6: i64) {
    %7 = add %6, %2 : i64
    %8 = lt %7, %1 : i1
    yield %8, %7
  } : i1, i64
  yield %4
}
)");
}

TEST(Text, TakesWindowsLineEndings) {
  EXPECT_EQ(print(parse("(%x: f32) {\r\n\t%y = neg %x\r\n\tyield %y\r\n}\r\n")),
            "(%0: f32) {\n  %1 = neg %0 : f32\n  yield %1\n}\n");
}

TEST(Text, ErrorsGiveTheLine) {
  const auto third_line = [](const std::string& op) { return parse_error("(%x: f32) {\n\n" + op + "\nyield %x\n}"); };
  EXPECT_EQ(third_line("%y = frobnicate %x"), "line 3: expected an op");
  EXPECT_EQ(third_line("%y = neg %z"), "line 3: %z is not defined");
  EXPECT_EQ(third_line("%x = neg %x"), "line 3: %x is defined twice");
  EXPECT_EQ(third_line("%y neg %x"), "line 3: expected '='");
  EXPECT_EQ(third_line("%y, %z = neg %x"), "line 3: the op has 1 results");
  EXPECT_EQ(third_line("%y = neg %x : f64"), "line 3: the result's type is f32");
  EXPECT_EQ(third_line("%y = not %x"), "line 3: not(f32): wrong element type");
  EXPECT_EQ(third_line("%y = reshape %x {size = []}"), "line 3: expected 'shape'");
  EXPECT_EQ(third_line("%y = reshape %x {shape = [1.0]}"), "line 3: expected an integer");
  EXPECT_EQ(third_line("%y = reshape %x {shape = [99999999999999999999]}"), "line 3: expected an integer");
  EXPECT_EQ(third_line("%y = convert %x {element = f8, unsigned = false}"), "line 3: expected an element type");
  EXPECT_EQ(third_line("%y = convert %x {element = i8, unsigned = 0}"), "line 3: expected true or false");
  EXPECT_EQ(parse_error(""), "line 1: expected '('");
  EXPECT_EQ(parse_error("(%x: f32[-1]) { yield }"), "line 1: negative size");
  EXPECT_EQ(parse_error("() {\nyield\n"), "line 3: expected '}'");
}

TEST(Text, RejectsWhatFollowsTheGraph) { EXPECT_THAT(parse_error("() { yield } }"), EndsWith("expected the end")); }

TEST(Text, RejectsEveryTruncation) {
  const std::string text = with_operands("map {shape = [5]} (%i: i64) {\n%j = add %i, %n : i64\nyield %j\n}");
  for (size_t size = 0; size < text.size(); ++size) EXPECT_THAT(parse_error(text.substr(0, size)), HasSubstr("line "));
}

TEST(Text, LimitsNestingBeforeTheStackRunsOut) {
  std::string text = "() {";
  for (int depth = 0; depth < 100'000; ++depth) text += "%x = map {shape = []} () {";
  EXPECT_EQ(parse_error(text), "line 1: regions nest too deeply");
}

}  // namespace
}  // namespace offload::ir
