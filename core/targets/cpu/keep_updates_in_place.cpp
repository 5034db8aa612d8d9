#include "core/targets/cpu/keep_updates_in_place.h"

#include <map>
#include <set>
#include <utility>

#include "core/ir/rewriter.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

// Copying fewer elements than this, or than this many times those read, costs no more than a call.
constexpr int64_t kMinElements = 256;
constexpr int64_t kMinRatio = 8;

constexpr size_t kMaxTerms = 3;

bool is_read(const Op& op) { return op.is(Trait::kReadsPart); }

class UpdateKeeper : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  // Of the body of the innermost loop. Arrays are named by the source's value, before any reshape.
  struct Arrays {
    std::set<ValueId> changing;
    std::set<ValueId> unordered;        // results of reads
    std::map<ValueId, ValueId> tokens;  // zeros that follow those reads so far
  };

  void rewrite(const Op& op) override {
    if (op.as<Call>() || op.as<If>()) return copy(op);
    if (is_small_read(op)) return read(op);
    // The operand that waits: a loop's flag, or an update's position.
    const size_t delayed = op.as<DynamicUpdate>() ? 2 : op.as<While>() ? 0 : 1;
    Values operands = lookup(op.operands);
    for (const ValueId array : written_by(op)) {
      const auto token = arrays_.tokens.find(array);
      if (token != arrays_.tokens.end()) operands.at(delayed) = after(token->second, operands.at(delayed));
    }
    if (!op.as<While>()) return bind(op.results, b_.add_all(op.kind, std::move(operands)));

    Arrays outer = std::exchange(arrays_, {find_changing(op.body), find_unordered(op.body), {}});
    bind(op.results, carry_as_updated(op, operands));
    arrays_ = std::move(outer);
  }

  // An update is in place only if the loop carries the array in the shape that the update has.
  Values carry_as_updated(const Op& loop, const Values& operands) {
    const auto reshape_all = [&](Values values, const Values& like) {
      for (size_t i = 0; i < values.size(); ++i) values[i] = b_.reshape(values[i], source().type(like[i]).shape);
      return values;
    };
    Values carried = loop.body.yields;
    for (ValueId& value : carried) {
      if (source().defined_by<DynamicUpdate>(array_of(value))) value = array_of(value);
    }
    const auto iteration = [&](const Values& state) {
      return reshape_all(apply(loop.body, reshape_all(state, loop.results)), carried);
    };
    return reshape_all(b_.loop(reshape_all(operands, carried), iteration, *loop.as<While>()), loop.results);
  }

  ValueId array_of(ValueId value) const { return unshaped(source(), value); }

  Values written_by(const Op& op) const {
    const bool is_update = op.is(Trait::kUpdatesPart);
    Values arrays = op.as<While>() ? op.operands : is_update ? Values{op.operands[0]} : Values{};
    for (ValueId& array : arrays) array = array_of(array);
    return arrays;
  }

  // An update's result counts too, or XLA would fuse the update into a read of it, which then reads the old array.
  std::set<ValueId> find_changing(const Region& body) const {
    std::set<ValueId> changing;
    for (const OpId id : body.ops) {
      const Op& op = source().op(id);
      for (const ValueId array : written_by(op)) changing.insert(array);
      if (op.as<DynamicUpdate>()) changing.insert(op.result());
    }
    return changing;
  }

  bool is_small_read(const Op& op) const {
    if (!is_read(op)) return false;
    const int64_t length = source().type(op.operands[0]).count();
    return arrays_.changing.contains(array_of(op.operands[0])) && length >= kMinElements &&
           length >= kMinRatio * source().type(op.result()).count();
  }

  // The reads that a later write to their array is not made from.
  std::set<ValueId> find_unordered(const Region& body) const {
    std::map<ValueId, Values> reads;
    std::set<ValueId> unordered;
    for (const OpId id : body.ops) {
      const Op& op = source().op(id);
      if (is_read(op)) reads[array_of(op.operands[0])].push_back(op.result());
      for (const ValueId array : written_by(op)) {
        if (reads[array].empty()) continue;
        const std::set<ValueId> ordered = ancestors(op, reads[array].front());
        for (const ValueId value : reads[array]) {
          if (!ordered.contains(value)) unordered.insert(value);
        }
      }
    }
    return unordered;
  }

  // Back to `oldest`, and not through a loop, since XLA may drop the part of its state that links the two.
  std::set<ValueId> ancestors(const Op& op, ValueId oldest) const {
    std::set<ValueId> found;
    for (Values open = op.as<While>() ? Values{} : op.operands; !open.empty();) {
      const ValueId value = open.back();
      open.pop_back();
      const Op* definition = source().definition(value);
      if (value < oldest || !definition || definition->as<While>() || !found.insert(value).second) continue;
      open.insert(open.end(), definition->operands.begin(), definition->operands.end());
    }
    return found;
  }

  // XLA stores each operand and result of a call, and for several results their addresses too. So a position is added
  // up inside, and a zero comes out only if it is needed.
  void read(const Op& op) {
    Values operands;
    b_.open();
    const auto pass = [&](ValueId outside) {
      operands.push_back(outside);
      return b_.parameter(b_.type(outside));
    };
    Values inside = {pass(lookup(op.operands[0]))};
    for (size_t i = 1; i < op.operands.size(); ++i) {
      const Values terms = terms_of(op.operands[i]);
      inside.push_back(pass(lookup(terms[0])));
      for (size_t k = 1; k < terms.size(); ++k) inside.back() = b_.apply(kAdd, {inside.back(), pass(lookup(terms[k]))});
    }
    const ValueId part = b_.add(op.kind, inside);
    if (!arrays_.unordered.contains(op.result())) return bind(op.results, b_.close(Call{}, operands, {part}));

    ValueId& token = arrays_.tokens.try_emplace(array_of(op.operands[0]), b_.integer(0)).first->second;
    const ValueId passed = pass(token);
    const Values results = b_.close(Call{}, operands, {passed, part});
    token = results[0];
    bind(op.result(), results[1]);
  }

  // A few values whose sum is `position`.
  Values terms_of(ValueId position) const {
    Values terms = {position};
    for (size_t i = 0; i < terms.size() && terms.size() < kMaxTerms;) {
      const Op* sum = source().type(position).rank() == 0 ? source().defined_by(kAdd, terms[i]) : nullptr;
      if (sum) {
        terms[i] = sum->operands[0];
        terms.push_back(sum->operands[1]);
      } else {
        ++i;
      }
    }
    return terms;
  }

  ValueId after(ValueId token, ValueId delayed) {
    if (b_.type(delayed).element == Element::kI1)
      return b_.apply(kAnd, {delayed, b_.apply(kEq, {token, b_.integer(0)})});
    return b_.apply(kAdd, {delayed, token});
  }

  Builder& b_ = builder();
  Arrays arrays_;
};

}  // namespace

Graph keep_updates_in_place(const Graph& graph) { return UpdateKeeper(graph).run(); }

}  // namespace offload::cpu
