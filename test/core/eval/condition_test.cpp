#include "core/eval/values/condition.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bitset>
#include <map>
#include <random>
#include <vector>

namespace offload::eval {
namespace {

using enum ir::Function;

constexpr size_t kBools = 5;
using Table = std::bitset<size_t{1} << kBools>;  // row r sets Bool k to bit k of r

struct Formula {
  Condition condition = Condition::kNever;
  Table table;
};

// Many random formulas, each built both as a condition and as a truth table.
class RandomConditions : public testing::Test {
 protected:
  RandomConditions() {
    formulas = {{Condition::kNever, Table()}, {Condition::kAlways, ~Table()}};
    for (size_t k = 0; k < kBools; ++k) {
      const ir::ValueId boolean = bools.emplace_back(builder.input({ir::Element::kI1, {}}));
      Table& table = tables_[boolean];
      for (size_t row = 0; row < table.size(); ++row) table[row] = (row >> k & 1) != 0;
      formulas.push_back({conditions.of(boolean), table});
    }
    while (formulas.size() < 1000) {
      const Formula a = pick();
      const Formula b = pick();
      formulas.insert(formulas.end(), {{conditions.both(a.condition, b.condition), a.table & b.table},
                                       {conditions.either(a.condition, b.condition), a.table | b.table},
                                       {conditions.without(a.condition, b.condition), a.table & ~b.table},
                                       {conditions.negate(a.condition), ~a.table}});
    }
  }

  Formula pick() { return formulas[random_() % formulas.size()]; }
  Table table_of(Condition condition) { return evaluate(conditions.emit(condition)); }

  ir::Builder builder;
  Conditions conditions{builder};
  ir::Values bools;
  std::vector<Formula> formulas;

 private:
  Table evaluate(ir::ValueId value) {
    const ir::Graph& graph = builder.graph();
    if (const auto bits = graph.splat(value)) return *bits != 0 ? ~Table() : Table();
    if (const auto found = tables_.find(value); found != tables_.end()) return found->second;
    std::vector<Table> in;
    for (const ir::ValueId operand : graph.definition(value)->operands) in.push_back(evaluate(operand));
    if (graph.defined_by(kNot, value)) return tables_[value] = ~in[0];
    if (graph.defined_by(kAnd, value)) return tables_[value] = in[0] & in[1];
    if (graph.defined_by(kOr, value)) return tables_[value] = in[0] | in[1];
    EXPECT_TRUE(graph.defined_by(kSelect, value));
    return tables_[value] = (in[0] & in[1]) | (~in[0] & in.back());
  }

  std::mt19937 random_{1};
  std::map<ir::ValueId, Table> tables_;
};

TEST_F(RandomConditions, AreEqualExactlyWhenEquivalent) {
  for (const Formula& a : formulas) {
    for (const Formula& b : formulas) ASSERT_EQ(a.condition == b.condition, a.table == b.table);
  }
}

TEST_F(RandomConditions, EmitTheirTruthTables) {
  for (const Formula& formula : formulas) ASSERT_EQ(table_of(formula.condition), formula.table);
}

TEST_F(RandomConditions, AreRecoveredFromWhatTheyEmit) {
  for (const Formula& formula : formulas)
    ASSERT_EQ(conditions.of(conditions.emit(formula.condition)), formula.condition);
}

TEST_F(RandomConditions, SeeThroughTheProgramsOwnLogic) {
  for (const Formula& a : formulas) {
    const Formula b = pick();
    const ir::ValueId x = conditions.emit(a.condition);
    const ir::ValueId y = conditions.emit(b.condition);
    ASSERT_EQ(conditions.of(builder.apply(kOr, {x, y})), conditions.either(a.condition, b.condition));
    ASSERT_EQ(conditions.of(builder.apply(kAnd, {x, builder.apply(kNot, {y})})),
              conditions.without(a.condition, b.condition));
  }
}

TEST_F(RandomConditions, OverlapIfSomeRowSatisfiesBoth) {
  for (const Formula& a : formulas) {
    const Formula b = pick();
    ASSERT_EQ(conditions.overlap(a.condition, b.condition), (a.table & b.table).any());
  }
}

TEST_F(RandomConditions, KeepTheirMeaningWhereWhatIsGivenHolds) {
  for (const Formula& a : formulas) {
    const Formula known = pick();
    const Condition simpler = conditions.given(a.condition, known.condition);
    ASSERT_EQ(table_of(simpler) & known.table, a.table & known.table);
    // A Bool that came in from what is known might be out of scope where the result is used.
    ASSERT_TRUE(std::ranges::includes(conditions.support(a.condition), conditions.support(simpler)));
  }
}

TEST_F(RandomConditions, BecomeConstantIfWhatIsGivenDecidesThem) {
  for (const Formula& a : formulas) {
    const Condition known = conditions.both(a.condition, pick().condition);
    if (known == Condition::kNever) continue;
    ASSERT_EQ(conditions.given(a.condition, known), Condition::kAlways);
    ASSERT_EQ(conditions.given(conditions.negate(a.condition), known), Condition::kNever);
  }
}

TEST_F(RandomConditions, DependOnJustTheBoolsThatMatter) {
  for (const Formula& formula : formulas) {
    ir::Values expected;
    for (size_t k = 0; k < kBools; ++k) {
      bool matters = false;
      for (size_t row = 0; row < formula.table.size(); ++row) {
        matters |= formula.table[row] != formula.table[row ^ (size_t{1} << k)];
      }
      if (matters) expected.push_back(bools[k]);
    }
    ASSERT_EQ(conditions.support(formula.condition), expected);
  }
}

TEST(Conditions, GrowByAConstantForEachFurtherBranch) {
  constexpr size_t kBranches = 1000;
  ir::Builder builder;
  Conditions conditions(builder);
  Condition path = Condition::kAlways;
  for (size_t i = 0; i < kBranches; ++i) {
    path = conditions.without(path, conditions.of(builder.input({ir::Element::kI1, {}})));
  }
  EXPECT_LT(conditions.work(), 3 * kBranches);
}

}  // namespace
}  // namespace offload::eval
