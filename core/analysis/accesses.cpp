#include "core/analysis/accesses.h"

#include <algorithm>
#include <functional>
#include <map>

namespace offload::analysis {
namespace {

using namespace ir;

// With every term below this, no sum of them wraps.
constexpr int64_t kModest = int64_t{1} << 52;
// Accesses that move, and are more iterations apart than this, cannot both be inside a vector.
constexpr int64_t kLongestVector = int64_t{1} << 38;
constexpr int kMaxTrials = 1024;

bool is_modest(int64_t factor, Range range) {
  int64_t low = 0;
  int64_t high = 0;
  return !__builtin_mul_overflow(factor, range.low, &low) && !__builtin_mul_overflow(factor, range.high, &high) &&
         Range{std::min(low, high), std::max(low, high)}.within({-kModest, kModest});
}

int64_t floor_divide(int64_t x, int64_t positive) { return x / positive - (x % positive < 0 ? 1 : 0); }

// Whether a sum of multiples of bounded integers can be zero. In doubt, it can.
class Equation {
 public:
  void add(int64_t factor, Range range) {
    is_exact_ &= is_modest(factor, range) && is_modest(factor, {1, 1});
    if (!is_exact_ || factor == 0) return;
    Range& total = unknowns_[std::abs(factor)];
    total.low += factor > 0 ? range.low : -range.high;
    total.high += factor > 0 ? range.high : -range.low;
  }

  bool has_solution() const {
    int trials = 0;
    return !is_exact_ || solve(unknowns_.begin(), 0, trials);
  }

 private:
  using Unknowns = std::map<int64_t, Range, std::greater<>>;  // by factor

  // The largest factor leaves few values to try, as the strides of an array do.
  bool solve(Unknowns::const_iterator next, int64_t sum, int& trials) const {
    if (next == unknowns_.end()) return sum == 0;
    const auto [factor, range] = *next++;
    Range rest{sum, sum};
    for (auto other = next; other != unknowns_.end(); ++other) {
      rest = {rest.low + other->first * other->second.low, rest.high + other->first * other->second.high};
    }
    const int64_t last = std::min(range.high, floor_divide(-rest.low, factor));
    for (int64_t x = std::max(range.low, -floor_divide(rest.high, factor)); x <= last; ++x) {
      ++trials;
      if (trials > kMaxTrials || solve(next, sum + factor * x, trials)) return true;
    }
    return false;
  }

  Unknowns unknowns_;
  bool is_exact_ = true;
};

// The positions of one access less those of another.
class Difference {
 public:
  Difference(const LoopAnalysis& analysis, const Op& loop, const Access& a, const Access& b)
      : analysis_(analysis), loop_(loop) {
    pace_a_ = include(a, 1);
    pace_b_ = include(b, -1);
    rest_.add(1, {fixed_.constant, fixed_.constant});
    for (const auto& [value, coefficient] : fixed_.terms) rest_.add(coefficient, analysis.facts().range(value));
  }

  // `lead` is how many iterations after the second access the first is made.
  bool may_vanish(Range lead) const {
    Equation equation = rest_;
    if (pace_a_ == pace_b_) {
      equation.add(pace_a_, lead);
    } else {
      const int64_t iterations = analysis_.counters(loop_).most_iterations;
      if (iterations == 0) return true;
      equation.add(pace_a_, {0, iterations - 1});
      equation.add(pace_b_, {1 - iterations, 0});
    }
    return equation.has_solution();
  }

 private:
  int64_t include(const Access& access, int64_t sign) {
    const IntegerFacts& facts = analysis_.facts();
    const std::map<ValueId, int64_t>& steps = analysis_.counters(loop_).steps;
    const Affine offset = facts.affine(access.offset());
    Affine pace;  // for its arithmetic, which wraps
    fixed_ = fixed_.plus({offset.constant, {}}, sign);
    for (const auto& [value, coefficient] : offset.terms) {
      const int64_t factor = Affine{}.plus({coefficient, {}}, sign).constant;
      if (const auto step = steps.find(value); step != steps.end()) {
        fixed_ = fixed_.plus(facts.affine(initial_value(loop_, value)), factor);
        pace = pace.plus({step->second, {}}, coefficient);
      } else if (analysis_.is_within(value, loop_)) {
        rest_.add(factor, facts.range(value));
      } else {
        fixed_ = fixed_.plus({0, {{value, 1}}}, factor);
      }
    }
    for (size_t d = 0; d < access.shape.size(); ++d) rest_.add(sign * access.strides[d], {0, access.shape[d] - 1});
    return pace.constant;
  }

  const LoopAnalysis& analysis_;
  const Op& loop_;
  Affine fixed_;        // the part that is the same in every iteration
  Equation rest_;       // all but what the counters add
  int64_t pace_a_ = 0;  // how far they move each access in an iteration
  int64_t pace_b_ = 0;
};

}  // namespace

Access::Access(const Graph& graph, const Op& access) : op(&access) {
  const auto* load = access.as<Load>();
  shape = load ? load->shape : graph.type(access.operands[2]).shape;
  strides = load ? load->strides : access.as<Store>()->strides;
}

bool Access::fits(const Graph& graph, Range offsets) const {
  Range legal{0, graph.type(op->operands[0]).count() - 1};
  for (size_t d = 0; d < shape.size(); ++d) (strides[d] < 0 ? legal.low : legal.high) -= strides[d] * (shape[d] - 1);
  return offsets.within(legal);
}

std::optional<std::vector<Access>> find_accesses(const LoopAnalysis& analysis, const Op& loop, size_t state) {
  std::vector<Access> accesses;
  for (ValueId vector = loop.body.parameters[state];;) {
    const Op* store = nullptr;
    int yields = 0;
    for (const Op* user : analysis.uses().of(vector)) {
      if (!user) {
        ++yields;
      } else if (user->as<Load>() && user->operands[0] == vector) {
        accesses.emplace_back(analysis.graph(), *user);
      } else if (user->as<Store>() && user->operands[0] == vector && !store &&
                 analysis.owner(user->result()) == &loop) {
        store = user;
      } else {
        return std::nullopt;
      }
    }
    if (!store) {
      const bool is_changed = vector != loop.body.parameters[state];
      return is_changed && yields == 1 && loop.body.yields[state] == vector ? std::optional(accesses) : std::nullopt;
    }
    if (yields > 0) return std::nullopt;
    accesses.emplace_back(analysis.graph(), *store);
    vector = store->result();
  }
}

bool are_alike(const LoopAnalysis& analysis, const Access& a, const Access& b) {
  return a.shape == b.shape && a.strides == b.strides &&
         analysis.facts().affine(a.offset()) == analysis.facts().affine(b.offset());
}

bool may_meet_in_an_iteration(const LoopAnalysis& analysis, const Op& loop, const Access& a, const Access& b) {
  return Difference(analysis, loop, a, b).may_vanish({0, 0});
}

bool may_meet_across_iterations(const LoopAnalysis& analysis, const Op& loop, const Access& a, const Access& b) {
  const Difference difference(analysis, loop, a, b);
  const int64_t most = analysis.counters(loop).most_iterations;
  const int64_t apart = (most > 0 ? most : kLongestVector) - 1;
  return difference.may_vanish({-apart, -1}) || difference.may_vanish({1, apart});
}

}  // namespace offload::analysis
