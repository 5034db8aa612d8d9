#include "core/eval/values/flow.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <utility>
#include <vector>

namespace offload::eval {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using enum Statement::Kind;

constexpr size_t kNone = Flow::kNone;

// The slots.
constexpr size_t kP = 0;
constexpr size_t kX = 1;
constexpr size_t kY = 2;

Statement statement(Statement::Kind kind, size_t target = kNone, const std::vector<size_t>& reads = {}) {
  Statement result;
  result.kind = kind;
  result.target = target;
  for (const size_t variable : reads) result.operands.push_back({Operand::Kind::kVariable, variable});
  return result;
}

Statement assign(size_t slot, const std::vector<size_t>& reads = {}) {
  Statement result = statement(kCall, kNone, reads);
  result.slot = slot;
  return result;
}

Statement jump(size_t target) { return statement(kGoto, target); }
Statement branch(size_t target) { return statement(kGotoIfNot, target, {kP}); }
Statement give(size_t variable) { return statement(kReturn, kNone, {variable}); }

Code method(std::vector<Statement> statements) {
  Code code;
  code.slot_names.resize(3);
  code.statements = std::move(statements);
  return code;
}

std::vector<size_t> each(const Code& code, size_t Flow::Point::* field) {
  const Flow flow(code);
  std::vector<size_t> values(code.statements.size());
  for (size_t pc = 0; pc < values.size(); ++pc) values[pc] = flow[pc].*field;
  return values;
}

TEST(Flow, RanksAJoinAfterBothArms) {
  const Code code = method({branch(3), assign(kX), jump(4), assign(kX, {kY}), give(kX)});
  const Flow flow(code);
  EXPECT_GT(flow[4].rank, flow[2].rank);
  EXPECT_GT(flow[4].rank, flow[3].rank);
  EXPECT_TRUE(flow[4].is_join);
  EXPECT_FALSE(flow[3].is_join);
  EXPECT_THAT(flow.live(0), ElementsAre(kP, kY));
  EXPECT_THAT(flow.live(1), IsEmpty());
  EXPECT_THAT(flow.live(4), ElementsAre(kX));
}

TEST(Flow, IgnoresWhatCannotBeReached) {
  const Code code = method({jump(2), assign(kX, {kY}), give(kX)});
  const Flow flow(code);
  EXPECT_EQ(flow[1].rank, kNone);
  EXPECT_FALSE(flow[2].is_join);
  EXPECT_THAT(flow.live(0), ElementsAre(kX));
}

TEST(Flow, NestsLoops) {
  const Code code =
      method({assign(kX), branch(7), branch(5), assign(kX, {kX}), jump(2), assign(kY), jump(1), give(kX)});
  const Flow flow(code);
  EXPECT_THAT(each(code, &Flow::Point::loop), ElementsAre(kNone, 1, 2, 2, 2, 1, 1, kNone));
  EXPECT_EQ(flow[2].outer, 1);
  EXPECT_EQ(flow[1].outer, kNone);
  EXPECT_TRUE(flow.is_within(3, 1));
  EXPECT_FALSE(flow.is_within(5, 2));
  EXPECT_TRUE(flow.is_reducible());
}

TEST(Flow, LeavesAnEarlyReturnOutOfItsLoop) {
  const Code code = method({branch(3), assign(kX), give(kX), jump(0)});
  EXPECT_THAT(each(code, &Flow::Point::loop), ElementsAre(0, kNone, kNone, 0));
  EXPECT_TRUE(Flow(code)[0].is_join);
}

TEST(Flow, FindsAJumpIntoTheMiddleOfALoop) {
  const Code code = method({branch(2), assign(kX), assign(kY), branch(1), give(kX)});
  EXPECT_FALSE(Flow(code).is_reducible());
  EXPECT_THAT(each(code, &Flow::Point::loop), ElementsAre(kNone, kNone, kNone, kNone, kNone));
}

TEST(Flow, KeepsAliveWhatTheNextIterationReads) {
  const Code code = method({branch(4), assign(kX, {kY}), assign(kY), jump(0), give(kX)});
  const Flow flow(code);
  EXPECT_THAT(flow.live(1), ElementsAre(kP, kY));
  EXPECT_THAT(flow.live(2), ElementsAre(kP, kX));
  EXPECT_THAT(flow.live(3), ElementsAre(kP, kX, kY));
}

TEST(Flow, TracksStatementsValuesBeyondOneWordOfBits) {
  Code code = method(std::vector(100, statement(kCall)));
  code.statements.push_back(give(code.variable_of(70)));
  const Flow flow(code);
  EXPECT_THAT(flow.live(70), IsEmpty());
  EXPECT_THAT(flow.live(71), ElementsAre(code.variable_of(70)));
}

TEST(Flow, KeepsTheOldValueForTheHandlerOfAnAssignmentThatThrows) {
  const Code code =
      method({statement(kEnter, 4), assign(kX), statement(kLeave, 1), give(kY), statement(kPopException, 0), give(kX)});
  const Flow flow(code);
  EXPECT_THAT(flow.live(1), ElementsAre(kX, kY));
  EXPECT_THAT(flow.live(4), ElementsAre(kX, code.variable_of(0)));
  EXPECT_THAT(flow.live(5), ElementsAre(kX));
}

TEST(Flow, GivesAnInnerHandlerToTheOuterTry) {
  const Code code =
      method({statement(kEnter, 8), statement(kEnter, 5), assign(kX), statement(kLeave, 2), give(kX),
              statement(kPopException, 1), statement(kLeave, 1), give(kX), statement(kPopException, 0), give(kY)});
  EXPECT_THAT(each(code, &Flow::Point::handler), ElementsAre(kNone, 0, 1, 1, kNone, 0, 0, kNone, kNone, kNone));
  EXPECT_THAT(each(code, &Flow::Point::caught),
              ElementsAre(kNone, kNone, kNone, kNone, kNone, 1, kNone, kNone, 0, kNone));
}

}  // namespace
}  // namespace offload::eval
