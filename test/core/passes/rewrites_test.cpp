// The thresholds of passes, from both sides. What a pass makes is in the files in `ir`.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/ir/text.h"
#include "core/ir/verifier.h"
#include "core/targets/cpu/delay_large_results.h"
#include "core/transforms/join_updates.h"
#include "core/transforms/loops/simplify_loops.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::opt {
namespace {

using namespace cpu;
using namespace transforms;
using Pass = std::function<ir::Graph(const ir::Graph&)>;

// The order in which a pass adds independent ops can depend on the C++ compiler, so they are put in order of use.
std::string print_in_order(ir::Graph graph) {
  std::vector<ir::OpId> unplaced = std::exchange(graph.main.ops, {});
  const std::function<void(ir::ValueId)> place = [&](ir::ValueId value) {
    const auto at = std::ranges::find(unplaced, graph.definition(value), [&](ir::OpId id) { return &graph.op(id); });
    if (at == unplaced.end()) return;
    const ir::OpId id = *at;
    unplaced.erase(at);
    graph.for_each_use(graph.op(id), place);
    graph.main.ops.push_back(id);
  };
  std::ranges::for_each(graph.main.yields, place);
  graph.main.ops.insert(graph.main.ops.end(), unplaced.begin(), unplaced.end());
  return ir::print(graph);
}

// `bodies` is the graph's body before the pass, "=>", and its body afterwards. Names, and types left out, do not
// matter.
void expect_rewrite(const Pass& pass, const std::string& parameters, const std::string& bodies) {
  const auto parse = [&](const std::string& body) { return ir::parse("(" + parameters + ") {" + body + "}"); };
  const size_t arrow = bodies.find("=>");
  const ir::Graph result = pass(parse(bodies.substr(0, arrow)));
  ir::verify(result);
  EXPECT_EQ(print_in_order(remove_dead_code(result)), print_in_order(parse(bodies.substr(arrow + 2))));
}

void expect_unchanged(const Pass& pass, const std::string& parameters, const std::string& body) {
  expect_rewrite(pass, parameters, body + "\n=>" + body);
}

// Updates of a matrix's rows from 2 and from `row`.
std::string two_updates(const std::string& array, int row) {
  return "%left = constant {type = i64, bits = [0]}\n%two = constant {type = i64, bits = [2]}\n" +
         (row == 0 ? "" : "%row = constant {type = i64, bits = [" + std::to_string(row) + "]}\n") +
         "%half = dynamic_update " + array + ", %a, %two, %left\n%both = dynamic_update %half, %b, " +
         (row == 0 ? "%left" : "%row") + ", %left\n";
}

TEST(JoinUpdates, ConcatenatesSlabsThatCoverAnArray) {
  expect_rewrite(join_updates, "%x: f32[5,4], %a: f32[3,4], %b: f32[2,4]",
                 two_updates("%x", 0) + "yield %both\n=>%joined = concatenate %b, %a {dim = 0}\nyield %joined\n");
}

TEST(JoinUpdates, LeavesSlabsThatOverlapOrLeaveAGap) {
  expect_unchanged(join_updates, "%x: f32[5,4], %a: f32[3,4], %b: f32[2,4]", two_updates("%x", 1) + "yield %both\n");
  expect_unchanged(join_updates, "%x: f32[5,4], %a: f32[3,4], %b: f32[1,4]", two_updates("%x", 0) + "yield %both\n");
  expect_unchanged(join_updates, "%x: f32[5,4], %a: f32[3,3], %b: f32[2,3]", two_updates("%x", 0) + "yield %both\n");
}

TEST(JoinUpdates, ReadsZerosThatNoUpdateHasReached) {
  const auto reads_an_update = [](int row) {
    const ir::Graph graph = remove_dead_code(
        join_updates(ir::parse("(%a: f32[2,4], %b: f32[1,4]) {%zero = constant {type = f32, bits = [0]}\n"
                               "%x = broadcast %zero {shape = [5,4], dims = []}\n" +
                               two_updates("%x", 0) + "%row = slice %both {start = [" + std::to_string(row) +
                               ",0], step = [1,1], shape = [1,4]}\nyield %row}")));
    return !ir::find_ops<ir::DynamicUpdate>(graph, graph.main).empty();
  };
  for (const int row : {0, 2, 3}) EXPECT_TRUE(reads_an_update(row)) << row;
  for (const int row : {1, 4}) EXPECT_FALSE(reads_an_update(row)) << row;
}

TEST(DelayLargeResults, HoldsBackOnlyALargeProductThatNothingReads) {
  const std::string body = "%p = dot %a, %b\n%n = neg %a\nyield %p, %n\n";
  const ir::Graph delayed = delay_large_results(ir::parse("(%a: f32[2048,4], %b: f32[4,2048]) {" + body + "}"));
  ir::verify(delayed);
  const ir::Op* call = delayed.defined_by<ir::Call>(delayed.definition(delayed.main.yields[0])->operands[0]);
  ASSERT_NE(call, nullptr);
  EXPECT_THAT(call->operands, testing::Contains(delayed.main.yields[1]));

  expect_unchanged(delay_large_results, "%a: f32[2047,4], %b: f32[4,2048]", body);
  expect_unchanged(delay_large_results, "%a: f32[2048,129], %b: f32[129,2048]", body);
  expect_unchanged(delay_large_results, "%a: f32[2048,4], %b: f32[4,2048]",
                   "%p = dot %a, %b\n%n = neg %p\nyield %p, %n\n");
}

// A loop whose counter starts at 1, and which yields whether that was ever 11 or more.
std::string simplified_loop(const std::string& step, const std::string& go) {
  return ir::print(remove_dead_code(simplify_loops(ir::parse(R"((%n: i64) {
    %yes = constant {type = i1, bits = [1]}
    %no = constant {type = i1, bits = [0]}
    %one = constant {type = i64, bits = [1]}
    %ten = constant {type = i64, bits = [10]}
    %step = constant {type = i64, bits = [)" + step + R"(]}
    %a, %b, %c = while %yes, %one, %no (%go: i1, %i: i64, %seen: i1) {
      %next = add %i, %step
      %is_past = lt %ten, %i
      %now = or %seen, %is_past
      )" + go + R"(
      yield %again, %next, %now
    }
    yield %b, %c})"))));
}

TEST(SimplifyLoops, BoundsACounterThatMeetsItsLimit) {
  for (const char* go :
       {"%last = eq %i, %ten\n%again = not %last", "%again = le %next, %ten", "%again = ult %i, %ten"}) {
    EXPECT_THAT(simplified_loop("1", go),
                testing::HasSubstr("{most_iterations = 10, counted = true, derived = false}"));
    EXPECT_THAT(simplified_loop("1", go), testing::Not(testing::HasSubstr(" or ")));
  }
  EXPECT_THAT(simplified_loop("3", "%last = eq %i, %ten\n%again = not %last"),
              testing::HasSubstr("most_iterations = 4"));
}

TEST(SimplifyLoops, KeepsTheChecksOfACounterThatMayPassItsLimit) {
  EXPECT_THAT(simplified_loop("2", "%last = eq %i, %ten\n%again = not %last"), testing::HasSubstr(" or "));
  EXPECT_THAT(simplified_loop("1", "%again = le %i, %ten"), testing::HasSubstr(" or "));
  EXPECT_THAT(simplified_loop("1", "%again = lt %i, %n"), testing::HasSubstr(" or "));
}

}  // namespace
}  // namespace offload::opt
