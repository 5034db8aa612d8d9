#include "core/ir/builder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "core/ir/text.h"
#include "core/ir/verifier.h"

namespace offload::ir {
namespace {

using enum Element;
using enum Function;

class Building : public testing::Test {
 protected:
  Builder b;
  ValueId go = b.input({kI1, {}});
  ValueId n = b.input({kI64, {}});
  ValueId m = b.input({kI64, {}});
  ValueId x = b.input({kF32, {}});
  ValueId vector = b.input({kF32, {24}});
};

TEST_F(Building, SharesEqualOpsAndNoOthers) {
  EXPECT_EQ(b.apply(kSqrt, {x}), b.apply(kSqrt, {x}));
  EXPECT_EQ(b.apply(kXor, {b.integer(3), n}), b.apply(kXor, {n, b.integer(3)}));
  EXPECT_NE(b.apply(kDiv, {n, m}), b.apply(kDiv, {m, n}));
  EXPECT_NE(b.reshape(vector, {4, 6}), b.reshape(vector, {6, 4}));
  EXPECT_NE(b.constant(kI32, 1), b.constant(kI64, 1));
}

TEST_F(Building, SharesSumsThatAreWrittenDifferently) {
  const ValueId next = b.apply(kAdd, {n, b.integer(1)});
  EXPECT_EQ(b.apply(kSub, {next, b.integer(1)}), n);
  EXPECT_EQ(b.apply(kSub, {next, n}), b.integer(1));
  EXPECT_EQ(b.apply(kAdd, {n, n}), b.apply(kShl, {n, b.integer(1)}));
}

TEST_F(Building, PlacesAnOpInTheOutermostRegionThatHasItsOperands) {
  const ValueId outer = b.open_map({4})[0];
  const ValueId inner = b.open_map({5})[0];
  EXPECT_EQ(b.depth(b.apply(kMul, {n, m})), 0);
  EXPECT_EQ(b.depth(b.apply(kMul, {outer, m})), 1);
  const ValueId both = b.apply(kAdd, {b.apply(kAdd, {inner, outer}), n});
  EXPECT_EQ(b.depth(both), 2);
  EXPECT_EQ(b.depth(b.apply(kSub, {both, inner})), 1);
  const Values column = b.close(Map{{5}}, {}, {both});
  EXPECT_EQ(b.depth(column[0]), 1);
  const Values matrix = b.close(Map{{4}}, {}, column);
  EXPECT_NO_THROW(verify(std::move(b).finish(matrix)));
}

TEST_F(Building, HoistsAWholeBodyThatIgnoresTheOneAroundIt) {
  b.open_map({4});
  const ValueId inner = b.open_map({5})[0];
  EXPECT_EQ(b.depth(b.close(Map{{5}}, {}, {b.apply(kMul, {inner, n})})[0]), 0);
}

TEST_F(Building, KeepsWhatWasHoistedOutOfAnAbandonedBody) {
  const ValueId lane = b.open_map({4})[0];
  const ValueId hoisted = b.apply(kMul, {n, m});
  b.apply(kMul, {hoisted, lane});
  b.abandon();
  const Graph graph = std::move(b).finish({hoisted});
  EXPECT_EQ(graph.main.ops.size(), 1);
  EXPECT_NO_THROW(verify(graph));
}

TEST_F(Building, FoldsIntegersInTheirOwnWidth) {
  EXPECT_EQ(b.apply(kAdd, {b.constant(kI8, 127), b.constant(kI8, 1)}), b.constant(kI8, -128));
  EXPECT_EQ(b.apply(kLshr, {b.constant(kI8, -1), b.constant(kI8, 4)}), b.constant(kI8, 15));
  EXPECT_EQ(b.apply(kShl, {b.integer(1), b.integer(64)}), b.integer(0));
  EXPECT_EQ(b.add(Convert{kI64, true}, {b.constant(kI8, -1)}), b.integer(255));
}

// -0.0 + 0.0 is 0.0, and a NaN is neither equal to itself nor zero when multiplied by zero.
TEST_F(Building, AppliesNoIdentitiesToFloats) {
  const ValueId zero = b.constant(kF32, 0);
  EXPECT_NE(b.apply(kAdd, {x, zero}), x);
  EXPECT_NE(b.apply(kMul, {x, zero}), zero);
  EXPECT_NE(b.apply(kEq, {x, x}), b.boolean(true));
}

TEST_F(Building, CancelsOnlyConversionsThatLoseNothing) {
  const ValueId byte = b.add(Convert{kI8}, {n});
  const ValueId widened = b.add(Convert{kI64}, {byte});
  EXPECT_NE(widened, n);
  EXPECT_EQ(b.add(Convert{kI8}, {widened}), byte);
}

TEST_F(Building, SimplifiesSelects) {
  EXPECT_EQ(b.select(b.boolean(false), n, m), m);
  EXPECT_EQ(b.select(go, n, n), n);
  EXPECT_EQ(b.select(b.apply(kNot, {go}), n, m), b.select(go, m, n));
  EXPECT_EQ(b.select(go, b.select(go, n, b.integer(7)), m), b.select(go, n, m));
  EXPECT_EQ(b.select(b.apply(kLt, {n, m}), n, m), b.apply(kMin, {n, m}));
}

TEST_F(Building, ComposesRearrangements) {
  const ValueId cube = b.reshape(vector, {2, 3, 4});
  const ValueId turned = b.add(Transpose{{1, 2, 0}}, {cube});
  EXPECT_EQ(b.flatten(cube), vector);
  EXPECT_EQ(b.add(Transpose{{2, 0, 1}}, {turned}), cube);
  EXPECT_EQ(b.add(Transpose{{1, 0, 2}}, {turned}), b.add(Transpose{{2, 1, 0}}, {cube}));
  EXPECT_EQ(b.add(Load{{2, 3, 4}, {1, 2, 6}}, {vector, b.integer(0)}), cube);
}

TEST_F(Building, ForwardsAStoreOnlyIfItSurelyWroteWhatIsLoaded) {
  const auto stored = [&](ValueId mask) { return b.add(Store{}, {vector, n, x, mask}); };
  EXPECT_EQ(b.add(Load{}, {stored(b.boolean(true)), n}), x);
  EXPECT_NE(b.add(Load{}, {stored(b.boolean(true)), m}), x);
  EXPECT_NE(b.add(Load{}, {stored(go), n}), x);
  EXPECT_EQ(stored(b.boolean(false)), vector);
}

TEST_F(Building, DecidesTheBoundsCheckOfALane) {
  const ValueId shifted = b.apply(kAdd, {b.open_map({10})[0], b.integer(2)});
  EXPECT_EQ(b.apply(kUlt, {shifted, b.integer(12)}), b.boolean(true));
  EXPECT_FALSE(b.graph().splat(b.apply(kUlt, {shifted, b.integer(11)})));
}

TEST_F(Building, DoesNotOrderSumsThatMayWrap) {
  EXPECT_FALSE(b.graph().splat(b.apply(kLt, {n, b.apply(kAdd, {n, b.integer(1)})})));
}

// Random integer expressions of two lanes, each with the value that it should have at every point.
class Expressions {
 public:
  explicit Expressions(unsigned seed) : random_(seed) {
    const Values lanes = b_.open_map({kSide, kSide});
    terms_ = {{lanes[0], {}}, {lanes[1], {}}};
    for (int64_t point = 0; point < kSide * kSide; ++point) {
      terms_[0].values.emplace_back(point % kSide);
      terms_[1].values.emplace_back(point / kSide);
    }
  }

  // Adds one, and checks whatever the builder claims about it.
  void grow() {
    const Term term = random_() % 5 == 0 ? conversion() : application();
    const Range range = b_.facts().range(term.id);
    const auto twin = std::ranges::find(terms_, term.id, &Term::id);
    for (size_t point = 0; point < term.values.size(); ++point) {
      const int64_t value = term.values[point];
      ASSERT_TRUE(range.low <= value && value <= range.high) << value << " is outside its range\n" << text(term);
      ASSERT_TRUE(twin == terms_.end() || twin->values[point] == value) << "wrongly shared\n" << text(term);
    }
    terms_.push_back(term);
  }

 private:
  static constexpr int64_t kSide = 5;

  struct Term {
    ValueId id;
    std::vector<int64_t> values;
  };

  template <class Items>
  Items::value_type pick(const Items& items) {
    return items[random_() % items.size()];
  }

  Element element(const Term& term) const { return b_.type(term.id).element; }

  Term operand(Element wanted) {
    for (int attempt = 0; attempt < 2; ++attempt) {
      if (Term term = pick(terms_); element(term) == wanted) return term;
    }
    const Range all = Range::of(wanted);
    const std::array<int64_t, 10> edges = {0, 1, -1, 2, 3, -7, width(wanted) - 1, all.low, all.high, all.high / 2};
    const int64_t bits = canonical_bits(wanted, pick(edges));
    return {b_.constant(wanted, bits), std::vector<int64_t>(kSide * kSide, bits)};
  }

  Term conversion() {
    Term term = pick(terms_);
    const Convert convert{pick(std::array{kI8, kI32, kI64, kI64}), random_() % 2 == 0};
    for (int64_t& value : term.values) {
      if (convert.is_unsigned) value = static_cast<int64_t>(zero_extend(element(term), value));
      value = canonical_bits(convert.element, value);
    }
    return {b_.add(convert, {term.id}), term.values};
  }

  Term application() {
    while (true) {
      const Function function = pick(std::array{kAdd, kAdd,  kAdd,  kSub, kSub,  kMul,  kDiv,    kRem,     kMax, kMin,
                                                kNeg, kUdiv, kUrem, kShl, kAshr, kLshr, kClz,    kAnd,     kOr,  kXor,
                                                kNot, kEq,   kLt,   kLe,  kUlt,  kUle,  kSelect, kPopcount});
      const Element type = element(pick(terms_));
      if (!accepts(info(function).domain, type)) continue;
      std::vector<Term> operands;
      if (function == kSelect) operands.push_back(operand(kI1));
      while (std::ssize(operands) < info(function).arity) operands.push_back(operand(type));
      if (const auto values = evaluate(function, type, operands)) {
        Values ids;
        for (const Term& term : operands) ids.push_back(term.id);
        return {b_.apply(function, ids), *values};
      }
    }
  }

  // Nothing if the result is unspecified at some point.
  static std::optional<std::vector<int64_t>> evaluate(Function function, Element type, const std::vector<Term>& terms) {
    std::vector<int64_t> values;
    for (size_t point = 0; point < terms[0].values.size(); ++point) {
      std::vector<int64_t> in(terms.size());
      std::ranges::transform(terms, in.begin(), [&](const Term& term) { return term.values[point]; });
      const auto value = function == kSelect ? in[in[0] != 0 ? 1 : 2] : apply_to_integers(function, type, in);
      if (!value) return std::nullopt;
      values.push_back(*value);
    }
    return values;
  }

  std::string text(const Term& result) const {
    Graph graph = b_.graph();
    graph.main = b_.innermost();
    graph.main.yields = {result.id};
    return print(graph);
  }

  std::mt19937 random_;
  Builder b_;
  std::vector<Term> terms_;
};

// A comparison that is wrongly decided shows as a constant outside its range.
TEST(IntegerFacts, HoldAtEveryPointOfRandomExpressions) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    Expressions expressions(seed);
    for (int step = 0; step < 30; ++step) ASSERT_NO_FATAL_FAILURE(expressions.grow()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace offload::ir
