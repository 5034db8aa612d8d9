// The passes that need no kernels, as IR text in and out.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/ir/text.h"
#include "core/ir/verifier.h"
#include "core/passes/delay_large_results.h"
#include "core/passes/isolate_gathers.h"
#include "core/passes/join_updates.h"
#include "core/passes/keep_updates_in_place.h"
#include "core/passes/legalize.h"
#include "core/passes/lower_memory.h"
#include "core/passes/pin_rounding.h"
#include "core/passes/remove_dead_code.h"
#include "core/passes/simplify_loops.h"
#include "core/passes/vectorize.h"

namespace offload::passes {
namespace {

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

TEST(IsolateGathers, CallsOnlyAGatherThatWouldRepeatWork) {
  const std::string body = "%n = neg %x\n%g = gather %n, %i\nyield %g\n";
  const ir::Graph isolated = isolate_gathers(ir::parse("(%x: f32[1023], %i: i64[1024]) {" + body + "}"));
  ir::verify(isolated);
  EXPECT_NE(isolated.defined_by<ir::Call>(isolated.main.yields[0]), nullptr);

  expect_unchanged(isolate_gathers, "%x: f32[1024], %i: i64[1024]", body);
  expect_unchanged(isolate_gathers, "%x: f32[8], %i: i64[1023]", body);
  expect_unchanged(isolate_gathers, "%x: f32[8], %i: i64[1024]", "%g = gather %x, %i\nyield %g\n");
}

TEST(RemoveDeadCode, DropsUnusedOpsButNoParameters) {
  expect_rewrite(remove_dead_code, "%x: f32, %y: f32", R"(
    %root = sqrt %y
    %unused = mul %root, %x
    %r = neg %x
    yield %r
    =>
    %r = neg %x
    yield %r)");
}

TEST(RemoveDeadCode, DropsUnusedResultsOfAMap) {
  expect_rewrite(remove_dead_code, "%n: i64", R"(
    %unused, %r = map {shape = [4]} (%i: i64) {
      %a = xor %i, %n
      %b = mul %i, %n
      yield %a, %b
    }
    yield %r
    =>
    %r = map {shape = [4]} (%i: i64) {
      %b = mul %i, %n
      yield %b
    }
    yield %r)");
}

TEST(RemoveDeadCode, DropsStateThatOnlyFeedsItselfAndTakesOutStateThatNeverChanges) {
  expect_rewrite(remove_dead_code, "%go: i1, %x: f32, %y: f32", R"(
    %end, %r, %unused, %same = while %go, %x, %x, %y (%going: i1, %a: f32, %b: f32, %limit: f32) {
      %a2 = exp %a
      %b2 = add %b, %a
      %again = lt %a2, %limit
      yield %again, %a2, %b2, %limit
    }
    yield %r, %same
    =>
    %end, %r = while %go, %x (%going: i1, %a: f32) {
      %a2 = exp %a
      %again = lt %a2, %y
      yield %again, %a2
    }
    yield %r, %y)");
}

TEST(RemoveDeadCode, KeepsStateThatDecidesWhenALoopEndsOrThatOnlyALaterTurnReads) {
  expect_unchanged(remove_dead_code, "%go: i1, %x: f32, %y: f32", R"(
    %end, %r, %delayed, %counter = while %go, %x, %x, %x (%going: i1, %a: f32, %b: f32, %c: f32) {
      %c2 = exp %c
      %again = lt %c2, %y
      yield %again, %b, %y, %c2
    }
    yield %r)");
}

TEST(Vectorize, KeepsAnAffineLoadStrided) {
  expect_rewrite(vectorize, "%v: f32[40], %n: i64", R"(
    %three = constant {type = i64, bits = [3]}
    %r = map {shape = [4,3]} (%i: i64, %j: i64) {
      %row = mul %i, %three
      %within = sub %row, %j
      %at = add %within, %n
      %x = load %v, %at {shape = [], strides = [], partial = false}
      %y = sqrt %x
      yield %y
    }
    yield %r
    =>
    %x = load %v, %n {shape = [4,3], strides = [3,-1], partial = false}
    %r = sqrt %x
    yield %r)");
}

TEST(Vectorize, GathersFromOtherPositions) {
  expect_rewrite(vectorize, "%v: f32[40]", R"(
    %r = map {shape = [6]} (%i: i64) {
      %at = mul %i, %i
      %x = load %v, %at {shape = [], strides = [], partial = false}
      yield %x
    }
    yield %r
    =>
    %i = iota {shape = [6], dim = 0}
    %at = mul %i, %i
    %r = gather %v, %at
    yield %r)");
}

TEST(Vectorize, PutsInnerLanesBeforeOuterOnes) {
  expect_rewrite(vectorize, "", R"(
    %r = map {shape = [3]} (%j: i64) {
      %column = map {shape = [2]} (%i: i64) {
        %x = mul %i, %j
        yield %x
      }
      yield %column
    }
    yield %r
    =>
    %outer = iota {shape = [3], dim = 0}
    %i = iota {shape = [2,3], dim = 0}
    %j = broadcast %outer {shape = [2,3], dims = [1]}
    %r = mul %i, %j
    yield %r)");
}

TEST(Vectorize, FreezesTheLanesOfALoopThatAreDone) {
  expect_rewrite(vectorize, "%n: i64", R"(
    %r = map {shape = [4]} (%i: i64) {
      %go = lt %i, %n
      %end, %last = while %go, %i (%going: i1, %k: i64) {
        %next = mul %k, %k
        %again = lt %next, %n
        yield %again, %next
      }
      yield %last
    }
    yield %r
    =>
    %i = iota {shape = [4], dim = 0}
    %limit = broadcast %n {shape = [4], dims = []}
    %go = lt %i, %limit
    %any = reduce %go {function = or, dims = [0]}
    %end, %ends, %r = while %any, %go, %i (%some: i1, %going: i1[4], %k: i64[4]) {
      %next = mul %k, %k
      %again = lt %next, %limit
      %still = select %going, %again, %going
      %kept = select %going, %next, %k
      %more = reduce %still {function = or, dims = [0]}
      yield %more, %still, %kept
    }
    yield %r)");
}

TEST(LowerMemory, RecoversATranspose) {
  expect_rewrite(lower_memory, "%v: f32[12]", R"(
    %zero = constant {type = i64, bits = [0]}
    %r = load %v, %zero {shape = [4,3], strides = [3,1], partial = false}
    yield %r
    =>
    %m = reshape %v {shape = [3,4]}
    %r = transpose %m {order = [1,0]}
    yield %r)");
}

TEST(LowerMemory, RecoversAReversedSliceAndABroadcast) {
  expect_rewrite(lower_memory, "%v: f32[12]", R"(
    %nine = constant {type = i64, bits = [9]}
    %r = load %v, %nine {shape = [5,3], strides = [0,-2], partial = false}
    yield %r
    =>
    %part = slice %v {start = [5], step = [2], shape = [3]}
    %back = reverse %part {dims = [0]}
    %r = broadcast %back {shape = [5,3], dims = [1]}
    yield %r)");
}

TEST(LowerMemory, SlicesAtARunTimeOffset) {
  expect_rewrite(lower_memory, "%v: f32[12], %n: i64", R"(
    %r = load %v, %n {shape = [3], strides = [1], partial = false}
    yield %r
    =>
    %r = dynamic_slice %v, %n {shape = [3]}
    yield %r)");
}

// A dynamic slice would be clamped, which moves the elements that are inside too.
TEST(LowerMemory, GathersALoadThatMayBePartlyOutside) {
  expect_rewrite(lower_memory, "%v: f32[12], %n: i64", R"(
    %r = load %v, %n {shape = [3], strides = [1], partial = true}
    yield %r
    =>
    %i = iota {shape = [3], dim = 0}
    %start = broadcast %n {shape = [3], dims = []}
    %at = add %i, %start
    %r = gather %v, %at
    yield %r)");
}

TEST(LowerMemory, MasksOnlyTheElementsThatAreStored) {
  expect_rewrite(lower_memory, "%v: f32[12], %n: i64, %new: f32[3], %mask: i1[3]", R"(
    %r = store %v, %n, %new, %mask {strides = [1]}
    yield %r
    =>
    %old = dynamic_slice %v, %n {shape = [3]}
    %part = select %mask, %new, %old
    %r = dynamic_update %v, %part, %n
    yield %r)");
}

TEST(LowerMemory, ScattersAStoreWithGaps) {
  expect_rewrite(lower_memory, "%v: f32[12], %n: i64, %new: f32[3], %mask: i1[3]", R"(
    %r = store %v, %n, %new, %mask {strides = [4]}
    yield %r
    =>
    %i = iota {shape = [3], dim = 0}
    %four = constant {type = i64, bits = [4]}
    %stride = broadcast %four {shape = [3], dims = []}
    %steps = mul %i, %stride
    %start = broadcast %n {shape = [3], dims = []}
    %at = add %steps, %start
    %outside = constant {type = i64, bits = [-1]}
    %nowhere = broadcast %outside {shape = [3], dims = []}
    %masked = select %mask, %at, %nowhere
    %r = scatter %v, %masked, %new {distinct = true}
    yield %r)");
}

TEST(Legalize, PacksBitsWithShifts) {
  expect_rewrite(legalize, "%bits: i1[8,2]", R"(
    %r = bitcast %bits {element = i8}
    yield %r
    =>
    %ones = convert %bits {element = i8, unsigned = false}
    %i = iota {shape = [8,2], dim = 0}
    %places = convert %i {element = i8, unsigned = false}
    %placed = shl %ones, %places
    %r = reduce %placed {function = or, dims = [0]}
    yield %r)");
}

TEST(Legalize, UnpacksBitsWithShifts) {
  expect_rewrite(legalize, "%words: i8[2]", R"(
    %r = bitcast %words {element = i1}
    yield %r
    =>
    %repeated = broadcast %words {shape = [8,2], dims = [1]}
    %one = constant {type = i8, bits = [1]}
    %i = iota {shape = [8,2], dim = 0}
    %places = convert %i {element = i8, unsigned = false}
    %shifted = lshr %repeated, %places
    %ones = broadcast %one {shape = [8,2], dims = []}
    %bits = and %shifted, %ones
    %r = eq %bits, %ones
    yield %r)");
}

TEST(Legalize, LetsOnlyTheLastWriterScatter) {
  expect_rewrite(legalize, "%v: f32[5], %at: i64[3], %new: f32[3]", R"(
    %r = scatter %v, %at, %new {distinct = false}
    yield %r
    =>
    %turn = iota {shape = [3], dim = 0}
    %none = constant {type = i64, bits = [-1]}
    %nobody = broadcast %none {shape = [5], dims = []}
    %writers = scatter_reduce %nobody, %at, %turn {function = max}
    %last = gather %writers, %at
    %wins = eq %last, %turn
    %nowhere = broadcast %none {shape = [3], dims = []}
    %masked = select %wins, %at, %nowhere
    %r = scatter %v, %masked, %new {distinct = true}
    yield %r)");
}

TEST(Legalize, LeavesWhatStableHloHas) {
  expect_unchanged(legalize, "%v: f32[5], %at: i64[3], %new: f32[3]", R"(
    %stored = scatter %v, %at, %new {distinct = true}
    %r = bitcast %stored {element = i8}
    yield %r)");
}

TEST(PinRounding, SealsAProductBeforeItIsAdded) {
  expect_rewrite(pin_rounding, "%a: f32, %b: f32, %c: f32", R"(
    %product = mul %a, %b
    %r = add %product, %c
    yield %r
    =>
    %product = mul %a, %b
    %is_number = eq %product, %product
    %nan = constant {type = f32, bits = [2143289344]}
    %sealed = select %is_number, %product, %nan
    %r = add %sealed, %c
    yield %r)");
}

TEST(PinRounding, HidesAConstantBeforeItIsBroadcast) {
  expect_rewrite(pin_rounding, "%x: f32[4]", R"(
    %one = constant {type = f32, bits = [1065353216]}
    %ones = broadcast %one {shape = [4], dims = []}
    %r = add %x, %ones
    yield %r
    =>
    %one = constant {type = f32, bits = [1065353216]}
    %hidden = barrier %one
    %ones = broadcast %hidden {shape = [4], dims = []}
    %r = add %x, %ones
    yield %r)");
}

TEST(PinRounding, LeavesWhatDoesNotRound) {
  expect_unchanged(pin_rounding, "%x: f32, %n: i64", R"(
    %zero = constant {type = f32, bits = [0]}
    %positive = max %x, %zero
    %square = mul %n, %n
    %sum = add %square, %n
    yield %positive, %sum)");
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
    EXPECT_THAT(simplified_loop("1", go), testing::HasSubstr("{most_turns = 10, counted = true}"));
    EXPECT_THAT(simplified_loop("1", go), testing::Not(testing::HasSubstr(" or ")));
  }
  EXPECT_THAT(simplified_loop("3", "%last = eq %i, %ten\n%again = not %last"), testing::HasSubstr("most_turns = 4"));
}

TEST(SimplifyLoops, KeepsTheChecksOfACounterThatMayPassItsLimit) {
  EXPECT_THAT(simplified_loop("2", "%last = eq %i, %ten\n%again = not %last"), testing::HasSubstr(" or "));
  EXPECT_THAT(simplified_loop("1", "%again = le %i, %ten"), testing::HasSubstr(" or "));
  EXPECT_THAT(simplified_loop("1", "%again = lt %i, %n"), testing::HasSubstr(" or "));
}

std::string with_updates_kept(const std::string& array) {
  return ir::print(keep_updates_in_place(ir::parse("(%go: i1, %x: " + array + R"(, %i: i64, %new: f32[1]) {
    %a, %b, %c = while %go, %x, %new (%again: i1, %v: )" +
                                                   array + R"(, %last: f32[1]) {
      %old = dynamic_slice %v, %i {shape = [1]}
      %next = dynamic_update %v, %last, %i
      yield %again, %next, %old
    }
    yield %b})")));
}

TEST(KeepUpdatesInPlace, OrdersAReadOfALargeArrayBeforeItsUpdate) {
  EXPECT_THAT(with_updates_kept("f32[256]"), testing::ContainsRegex("call .*dynamic_slice .* add .*dynamic_update"));
  EXPECT_THAT(with_updates_kept("f32[255]"), testing::Not(testing::HasSubstr("call")));
}

TEST(KeepUpdatesInPlace, AddsNoOrderToAReadThatTheUpdateIsMadeFrom) {
  const ir::Graph graph = keep_updates_in_place(ir::parse(R"((%go: i1, %x: f32[256], %i: i64, %j: i64) {
    %a, %b = while %go, %x (%again: i1, %v: f32[256]) {
      %at = add %i, %j
      %old = dynamic_slice %v, %at {shape = [1]}
      %new = neg %old
      %next = dynamic_update %v, %new, %i
      yield %again, %next
    }
    yield %b})"));
  const ir::Op call = ir::find_ops<ir::Call>(graph, graph.main).at(0);
  EXPECT_EQ(call.results.size(), 1U);
  EXPECT_EQ(ir::find_ops<ir::Elementwise>(graph, call.body).size(), 1U);
}

TEST(KeepUpdatesInPlace, CarriesAnArrayInTheShapeOfItsUpdate) {
  const ir::Graph graph = keep_updates_in_place(ir::parse(R"((%go: i1, %x: f32[12], %i: i64, %new: f32[2,2]) {
    %a, %b = while %go, %x (%again: i1, %v: f32[12]) {
      %matrix = reshape %v {shape = [3,4]}
      %updated = dynamic_update %matrix, %new, %i, %i
      %next = reshape %updated {shape = [12]}
      yield %again, %next
    }
    yield %b})"));
  EXPECT_EQ(graph.type(ir::find_ops<ir::While>(graph, graph.main).at(0).results[1]).shape, (ir::Dims{3, 4}));
  EXPECT_EQ(graph.type(graph.main.yields[0]).shape, ir::Dims{12});
}

}  // namespace
}  // namespace offload::passes
