#include "core/passes/keep_updates_in_place.h"

#include <map>
#include <set>
#include <utility>

#include "core/ir/rewriter.h"

namespace offload::passes {
namespace {

using namespace ir;
using enum Function;

// Copying fewer elements than this, or than this many times those read, costs no more than a call.
constexpr int64_t kMinElements = 256;
constexpr int64_t kMinRatio = 8;

class UpdateKeeper : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  // Of the body of the innermost loop. Arrays are named by the source's value, before any reshape.
  struct Arrays {
    std::set<ValueId> changing;
    std::map<ValueId, ValueId> tokens;  // zeros that follow the reads so far
  };

  void rewrite(const Op& op) override {
    if (is_small_read(op)) return read(op);
    // The operand that waits: a loop's flag, or an update's position.
    const size_t gate = op.as<DynamicUpdate>() ? 2 : op.as<While>() ? 0 : 1;
    Values operands = lookup(op.operands);
    for (const ValueId array : written_by(op)) {
      const auto token = arrays_.tokens.find(array);
      if (token != arrays_.tokens.end()) operands.at(gate) = after(token->second, operands.at(gate));
    }
    if (!op.as<While>()) return bind(op.result(), b_.add(op.kind, std::move(operands)));

    Arrays outer = std::exchange(arrays_, {find_changing(op.body), {}});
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
    const auto turn = [&](const Values& state) {
      return reshape_all(apply(loop.body, reshape_all(state, loop.results)), carried);
    };
    return reshape_all(b_.loop(reshape_all(operands, carried), turn, *loop.as<While>()), loop.results);
  }

  ValueId array_of(ValueId value) const {
    const Op* reshape = source().defined_by<Reshape>(value);
    return reshape ? reshape->operands[0] : value;
  }

  Values written_by(const Op& op) const {
    const bool is_update = op.as<DynamicUpdate>() || op.as<Scatter>() || op.as<ScatterReduce>();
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
    if (!op.as<DynamicSlice>() && !op.as<Slice>() && !op.as<Gather>()) return false;
    const int64_t length = source().type(op.operands[0]).count();
    return arrays_.changing.contains(array_of(op.operands[0])) && length >= kMinElements &&
           length >= kMinRatio * source().type(op.result()).count();
  }

  void read(const Op& op) {
    ValueId& token = arrays_.tokens.try_emplace(array_of(op.operands[0]), b_.integer(0)).first->second;
    const Values operands = concat({token}, lookup(op.operands));
    b_.open();
    Unpacker parameters(b_.parameters(b_.graph().types(operands)));
    const ValueId passed = parameters.one();
    const Values results = b_.close(Call{}, operands, {passed, b_.add(op.kind, parameters.rest())});
    token = results[0];
    bind(op.result(), results[1]);
  }

  ValueId after(ValueId token, ValueId gate) {
    if (b_.type(gate).element == Element::kI1) return b_.apply(kAnd, {gate, b_.apply(kEq, {token, b_.integer(0)})});
    return b_.apply(kAdd, {gate, token});
  }

  Builder& b_ = builder();
  Arrays arrays_;
};

}  // namespace

Graph keep_updates_in_place(const Graph& graph) { return UpdateKeeper(graph).run(); }

}  // namespace offload::passes
