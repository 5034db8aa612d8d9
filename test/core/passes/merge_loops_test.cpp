#include "core/transforms/loops/merge_loops.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/ir/text.h"
#include "core/ir/verifier.h"

namespace offload::opt {
namespace {

using namespace transforms;
// The second loop also sums its state. `start`, `step` and `limit` say how it begins, moves and ends.
struct Second {
  std::string start = "%x";
  std::string step = "mul %w, %w";
  std::string limit = "%limit";
};

// The number of states of each loop that is left.
std::vector<size_t> states_after_merging(const Second& second) {
  const ir::Graph graph = merge_loops(ir::parse(R"((%go: i1, %x: f32, %y: f32, %limit: f32) {
    %a, %b = while %go, %x (%again: i1, %v: f32) {
      %next = mul %v, %v
      %more = lt %next, %limit
      yield %more, %next
    }
    %between = neg %b
    %c, %d, %e = while %go, )" + second.start + R"(, %y (%again2: i1, %w: f32, %sum: f32) {
      %next2 = )" + second.step + R"(
      %total = add %sum, %w
      %more2 = lt %next2, )" + second.limit + R"(
      yield %more2, %next2, %total
    }
    yield %between, %d, %e})"));
  ir::verify(graph);
  std::vector<size_t> states;
  for (const ir::OpId id : graph.main.ops) {
    if (graph.op(id).as<ir::While>()) states.push_back(graph.op(id).results.size());
  }
  return states;
}

TEST(MergeLoops, SharesTheStatesThatStayEqual) { EXPECT_EQ(states_after_merging({}), std::vector<size_t>{3}); }

TEST(MergeLoops, LeavesLoopsThatMayTakeOtherIterations) {
  const std::vector<size_t> both = {2, 3};
  EXPECT_EQ(states_after_merging({.start = "%y"}), both);
  EXPECT_EQ(states_after_merging({.step = "mul %w, %sum"}), both);
  EXPECT_EQ(states_after_merging({.limit = "%y"}), both);
}

TEST(MergeLoops, LeavesALoopThatNeedsTheOther) {
  EXPECT_EQ(states_after_merging({.limit = "%between"}), (std::vector<size_t>{2, 3}));
}

}  // namespace
}  // namespace offload::opt
