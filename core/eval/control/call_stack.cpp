#include "core/eval/control/call_stack.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/ir/rewriter.h"
#include "core/transforms/remove_dead_code.h"

namespace offload::eval {
namespace {

constexpr std::string_view kRecursiveCall = "recursive_call";

bool is_recursive_call(const ir::Op& op) {
  return op.as<ir::CustomCall>() && op.as<ir::CustomCall>()->target == kRecursiveCall;
}

bool recurs(const ir::Graph& graph, const ir::Op& op) {
  return is_recursive_call(op) ||
         std::ranges::any_of(op.body.ops, [&](ir::OpId id) { return recurs(graph, graph.op(id)); });
}

}  // namespace

class CallStack::Emitter {
 public:
  Emitter(const CallStack& plan, ir::Builder& b, int64_t deepest)
      : plan_(plan), graph_(plan.graph_), b_(b), copier_(graph_, b), deepest_(deepest) {
    for (const Block& block : plan.blocks_) registers_for(block.parameters), registers_for(block.passed);
    registers_for(graph_.main.yields);
  }

  Run run(ir::ValueId happens, const ir::Values& given, const ir::Values& captured) {
    const ir::Values& parameters = graph_.main.parameters;
    copier_.bind(parameters[0], b_.integer(0));
    copier_.bind({parameters.end() - std::ssize(captured), parameters.end()}, captured);
    for (const ir::Op* op : plan_.invariant_) copier_.copy(*op);

    State first{b_.select(happens, b_.integer(0), b_.integer(kDone)),
                b_.integer(1),
                unused({ir::Element::kI64, {deepest_}}),
                {},
                {}};
    first.returns = b_.store(first.returns, b_.integer(0), b_.integer(kDone), b_.boolean(true));
    for (const ir::Type& type : registers_) first.registers.push_back(unused(type));
    pass(first, plan_.blocks_[0].parameters, given);
    first.frames.resize(plan_.kept_.size());
    for (const auto& [value, number] : plan_.kept_)
      first.frames[number] = unused({graph_.type(value).element, {graph_.type(value).count() * deepest_}});

    const State last = unpack(b_.loop(pack(happens, first), [&](const ir::Values& in) {
      State state = unpack(in);
      for (size_t block = 0; block < plan_.blocks_.size(); ++block) state = run_if_next(block, state);
      return pack(b_.apply(ir::Function::kLe, {b_.integer(0), state.next}), state);
    }));
    return {b_.apply(ir::Function::kEq, {last.next, b_.integer(kOverflow)}), received(last, graph_.main.yields)};
  }

 private:
  static constexpr int64_t kDone = -1;
  static constexpr int64_t kOverflow = -2;

  struct State {
    ir::ValueId next{};     // the block to run, or one of those
    ir::ValueId depth{};    // from 1
    ir::ValueId returns{};  // by depth, the block at which that call goes on
    ir::Values registers;
    ir::Values frames;  // a vector for each kept value
  };

  static ir::Values pack(ir::ValueId goes_on, const State& state) {
    return ir::concat({goes_on, state.next, state.depth, state.returns}, state.registers, state.frames);
  }

  State unpack(const ir::Values& packed) const {
    ir::Unpacker in(packed);
    in.one();
    return {in.one(), in.one(), in.one(), in.some(registers_.size()), in.rest()};
  }

  ir::ValueId unused(const ir::Type& type) { return type.rank() == 0 ? b_.zeros(type) : b_.add(ir::Undefined{type}); }

  // The nth value of a type has the nth register of that type, so lists that begin alike share their first registers.
  std::vector<size_t> registers_for(const ir::Values& values) {
    std::vector<size_t> chosen;
    std::set<size_t> taken;
    for (const ir::ValueId value : values) {
      size_t r = 0;
      while (r < registers_.size() && (taken.contains(r) || registers_[r] != graph_.type(value))) ++r;
      if (r == registers_.size()) registers_.push_back(graph_.type(value));
      taken.insert(chosen.emplace_back(r));
    }
    return chosen;
  }

  // An array that stayed in a register which is not passed on would have to be copied before it could be changed.
  void pass(State& state, const ir::Values& old, const ir::Values& values) {
    for (size_t r = 0; r < registers_.size(); ++r) {
      if (registers_[r].rank() > 0) state.registers[r] = unused(registers_[r]);
    }
    for (size_t i = 0; const size_t r : registers_for(old)) state.registers[r] = values[i++];
  }

  ir::Values received(const State& state, const ir::Values& old) {
    ir::Values values;
    for (const size_t r : registers_for(old)) values.push_back(state.registers[r]);
    return values;
  }

  // A loop of at most one iteration updates its arrays in place, as a branch does not.
  State run_if_next(size_t block, const State& before) {
    const ir::ValueId is_next = b_.apply(ir::Function::kEq, {before.next, b_.integer(static_cast<int64_t>(block))});
    const auto once = [&](const ir::Values& in) { return pack(b_.boolean(false), run_block(block, unpack(in))); };
    return unpack(b_.loop(pack(is_next, before), once, {.most_iterations = 1, .is_counted = true}));
  }

  State run_block(size_t number, State state) {
    const Block& block = plan_.blocks_[number];
    const auto offset = [&](const ir::Type& type) {
      return b_.apply(ir::Function::kMul, {state.depth, b_.integer(type.count())});
    };
    plan_.for_each_use(block, [&](ir::ValueId old) {
      const auto kept = plan_.kept_.find(old);
      if (kept == plan_.kept_.end() || plan_.homes_.at(old) == number) return;
      const ir::Type& type = graph_.type(old);
      const ir::Load load{type.shape, ir::dense_strides(type.shape)};
      copier_.bind(old, b_.add(load, {state.frames[kept->second], offset(type)}));
    });
    copier_.bind(block.parameters, received(state, block.parameters));
    for (const ir::Op* op : block.ops) copier_.copy(*op);
    for (const auto& [old, slot] : plan_.kept_) {
      if (plan_.homes_.at(old) != number) continue;
      const ir::Type& type = graph_.type(old);
      state.frames[slot] =
          b_.add(ir::Store{ir::dense_strides(type.shape)},
                 {state.frames[slot], offset(type), copier_.lookup(old), b_.splat({ir::Element::kI1, type.shape}, 1)});
    }
    pass(state, block.passed, copier_.lookup(block.passed));
    leave(block, state);
    return state;
  }

  void leave(const Block& block, State& state) {
    using enum ir::Function;
    if (block.exit == Block::Exit::kReturn) {
      state.depth = b_.apply(kSub, {state.depth, b_.integer(1)});
      state.next = b_.load(state.returns, state.depth);
      return;
    }
    const ir::ValueId condition = copier_.lookup(block.condition);
    const ir::ValueId otherwise = b_.integer(static_cast<int64_t>(block.otherwise));
    ir::ValueId taken = b_.integer(static_cast<int64_t>(block.taken));
    if (block.exit == Block::Exit::kCall) {
      state.returns = b_.store(state.returns, state.depth, otherwise, b_.boolean(true));
      const ir::ValueId deeper = b_.apply(kAdd, {state.depth, b_.integer(1)});
      taken = b_.select(b_.apply(kLt, {deeper, b_.integer(deepest_)}), taken, b_.integer(kOverflow));
      state.depth = b_.select(condition, deeper, state.depth);
    }
    state.next = b_.select(condition, taken, otherwise);
  }

  const CallStack& plan_;
  const ir::Graph& graph_;
  ir::Builder& b_;
  ir::Copier copier_;
  const int64_t deepest_;
  ir::Types registers_;
};

ir::CustomCall CallStack::recursive_call(ir::Types results) {
  return {std::string(kRecursiveCall), {}, std::move(results)};
}

CallStack::CallStack(const ir::Graph& graph, size_t states, size_t arguments)
    : graph_(transforms::remove_dead_code(graph)), inputs_(states + arguments) {
  const auto first = graph_.main.parameters.begin() + 1;
  blocks_.push_back({{first, first + static_cast<ptrdiff_t>(inputs_)}});
  for (const ir::ValueId parameter : blocks_[0].parameters) homes_[parameter] = 0;
  cut(graph_.main);
  blocks_.back().passed = graph_.main.yields;
  find_kept();
}

int64_t CallStack::frame_size() const {
  int64_t size = 1;
  for (const auto& [value, number] : kept_) size += graph_.type(value).count();
  return size;
}

CallStack::Run CallStack::emit(ir::Builder& b, ir::ValueId happens, const ir::Values& given, const ir::Values& captured,
                               int64_t deepest) const {
  return Emitter(*this, b, deepest).run(happens, given, captured);
}

// Appends the ops to the last block, and begins new ones.
void CallStack::cut(const ir::Region& region) {
  const auto define = [&](const ir::Values& values) {
    for (const ir::ValueId value : values) homes_[value] = blocks_.size() - 1;
  };
  const auto begin = [&](const ir::Values& parameters) {
    blocks_.push_back({parameters});
    define(parameters);
  };
  const auto end = [&](size_t block, Block::Exit exit, ir::ValueId condition, ir::Values passed, size_t taken) {
    blocks_[block].exit = exit;
    blocks_[block].condition = condition;
    blocks_[block].passed = std::move(passed);
    blocks_[block].taken = taken;
    blocks_[block].otherwise = blocks_.size();
  };
  for (const ir::OpId id : region.ops) {
    const ir::Op& op = graph_.op(id);
    const size_t current = blocks_.size() - 1;
    if (is_recursive_call(op)) {
      end(current, Block::Exit::kCall, op.operands[1], {op.operands.begin() + 2, op.operands.end()}, 0);
      begin(op.results);
    } else if (recurs(graph_, op)) {
      if (!op.as<ir::While>()) throw ir::Error("a recursive call is within an op that is no loop");
      begin(op.body.parameters);
      cut(op.body);
      end(current, Block::Exit::kBranch, op.operands[0], op.operands, current + 1);
      end(blocks_.size() - 1, Block::Exit::kBranch, op.body.yields[0], op.body.yields, current + 1);
      begin(op.results);
    } else if (!has_body(op.kind) &&
               std::ranges::none_of(op.operands, [&](ir::ValueId x) { return homes_.contains(x); })) {
      invariant_.push_back(&op);
    } else {
      blocks_.back().ops.push_back(&op);
      define(op.results);
    }
  }
}

void CallStack::find_kept() {
  for (size_t number = 0; number < blocks_.size(); ++number) {
    for_each_use(blocks_[number], [&](ir::ValueId value) {
      const auto home = homes_.find(value);
      if (home != homes_.end() && home->second != number) kept_.try_emplace(value, kept_.size());
    });
  }
}

void CallStack::for_each_use(const Block& block, const std::function<void(ir::ValueId)>& visit) const {
  for (const ir::Op* op : block.ops) graph_.for_each_use(*op, visit);
  std::ranges::for_each(block.passed, visit);
  if (block.exit != Block::Exit::kReturn) visit(block.condition);
}

}  // namespace offload::eval
