#include "core/targets/cpu/codegen/writer.h"

#include <algorithm>

#include "core/kernels/support/machine.h"
#include "core/targets/cpu/arrays/views.h"
#include "core/transforms/finish_derivatives.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

constexpr int64_t kCell = 8;

// An odd number of cache lines, so that equal positions of different vectors do not compete for one set of the cache.
int64_t padded(int64_t bytes) {
  constexpr auto kLine = static_cast<int64_t>(kernels::kCacheLineBytes);
  return ((bytes + kLine - 1) / kLine | 1) * kLine;
}

}  // namespace

Writer::Writer(const Planned& planned, Source& source, Role role)
    : planned_(planned),
      graph_(planned.graph),
      source_(source),
      role_(role),
      math_(out_,
            [this](Function function, const std::vector<Value>& in) { return source_.library(out_, function, in); }),
      memory_(planned.buffers, out_, math_, [this](size_t slot) { return locate(slot); }),
      runtime_(source.assembly, out_),
      lanes_(planned.graph) {}

Routine Writer::write_entry(const Planned& planned, Source& source) {
  Writer writer(planned, source, Role::kEntry);
  for (size_t i = 0; const ValueId parameter : planned.graph.main.parameters) {
    const Type& type = planned.graph.type(parameter);
    if (type.rank() == 0) writer.values_[parameter] = writer.memory_.load(writer.buffer(i), type.element);
    ++i;
  }
  writer.write(planned.graph.main);
  writer.write_results();
  writer.out_.write("ret void");
  return std::move(writer.out_);
}

Routine Writer::write_function(const Planned& planned, Source& source, int lanes) {
  const Graph& graph = planned.graph;
  Writer writer(planned, source, Role::kFunction);
  if (lanes > 1) writer.lanes_ = Lanes::of_function(graph);
  writer.lane_count_ = lanes;
  for (size_t i = 0; const ValueId parameter : graph.main.parameters) {
    writer.values_[parameter] = {fmt::format("%{}", i++), graph.type(parameter).element, lanes};
  }
  const Routine::Variable result = writer.out_.variable(writer.value(graph.main.parameters[0]));
  writer.write_paths(graph.main.ops,
                     find_shortcuts(planned.analysis, analysis::Implications(graph), graph.main, nullptr),
                     [&] { writer.out_.set(result, writer.vector(graph.main.yields[0])); });
  writer.out_.write("ret {}", writer.out_.get(result));
  return std::move(writer.out_);
}

void Writer::write_results() {
  const Buffers& buffers = planned_.buffers;
  write_moves(buffers.final_moves());
  std::vector<std::string> from;
  std::vector<std::string> to;
  Dims sizes;
  for (size_t i = 0; i < graph_.main.yields.size(); ++i) {
    const ValueId yield = graph_.main.yields[i];
    const std::optional<size_t> slot = buffers.result_slots()[i];
    const int64_t bytes = bytes_of(graph_.type(yield));
    if (slot && buffers.is_settled(i)) continue;
    const std::string result = buffer(graph_.main.parameters.size() + i);
    if (!slot) {
      memory_.store(result, value(yield));
    } else if (bytes <= kMostStackBytes) {
      memory_.copy(result, memory_.address(*slot), bytes);
    } else {
      from.push_back(memory_.address(*slot)), to.push_back(result), sizes.push_back(bytes);
    }
  }
  runtime_.settle(from, to, sizes);
}

Value Writer::value(ValueId id) {
  if (const auto found = values_.find(id); found != values_.end()) return found->second;
  return values_[id] = capture(captures_.from->value(id));
}

Value Writer::spread(const Value& x, Stride stride) {
  if (!stride || stride == 0) return math_.splat(x, lane_count_);
  return math_(kAdd, x, Arithmetic::steps(Element::kI64, *stride, lane_count_));
}

Value Writer::vector(ValueId id) { return spread(value(id), lanes_.stride(id)); }

// The function that starts the task is still at the point just before that.
std::string Writer::capture(const std::string& type, const std::string& name) {
  const Value cell = integer(kCell * captures_.count++);
  Routine& outer = captures_.from->out_;
  outer.write("store {} {}, ptr {}", type, name, outer.offset(captures_.cells, cell));
  return out_.in_prologue([&] { return out_.assign("load {}, ptr {}", type, out_.offset("%captures", cell)); });
}

Value Writer::capture(const Value& outer) {
  return outer.name.starts_with('%') ? Value{capture(outer.type(), outer.name), outer.element} : outer;
}

std::string Writer::buffer(size_t number) {
  if (role_ == Role::kTask) return capture("ptr", captures_.from->buffer(number));
  return out_.load_pointer(out_.offset("%buffers", integer(kCell * static_cast<int64_t>(number))));
}

std::string Writer::locate(size_t number) {
  const Buffers& buffers = planned_.buffers;
  const Slot& slot = buffers.slots()[number];
  if (slot.constant) return source_.assembly.table(slot.constant->type.element, slot.constant->bits);
  if (role_ == Role::kTask && number < captures_.first_own_slot)
    return capture("ptr", captures_.from->memory_.address(number));
  if (slot.memory == Slot::Memory::kBuffer) return buffer(slot.buffer);
  if (slot.memory == Slot::Memory::kStack) {
    // To LLVM, a branch on memory that was never written is undefined.
    std::string place = out_.allocate(slot.bytes);
    out_.write("call void @llvm.memset(ptr {}, i8 0, i64 {}, i1 false)", place, slot.bytes);
    return place;
  }
  const int64_t size = padded(slot.bytes);
  const int64_t start = std::exchange(
      source_.scratch_bytes, source_.scratch_bytes + size * (role_ == Role::kTask ? planned_.processor.cores : 1));
  const std::string first = out_.offset(buffer(graph_.main.parameters.size() + buffers.result_count()), integer(start));
  return role_ == Role::kTask ? out_.offset(first, math_(kMul, Value{"%worker"}, integer(size))) : first;
}

void Writer::write(const Region& region) {
  for (const OpId id : region.ops) write(graph_.op(id));
}

void Writer::write(const Op& op) {
  write_moves(planned_.buffers.site(op).before);
  if (is_loop(op)) return write_loop(op);
  if (op.as<If>()) return write_branch(op);
  if (op.as<Store>()) return write_store(op);
  if (op.as<CustomCall>()) return write_call(op);
  if (op.as<Reshape>()) return write_reshape(op);
  if (graph_.type(op.result()).rank() == 0) values_[op.result()] = compute(op);
}

void Writer::write_moves(const Moves& moves) {
  memory_.move(moves, role_ == Role::kEntry ? std::function<void(const std::string&, const std::string&, int64_t)>(
                                                  std::bind_front(&RuntimeCalls::copy, &runtime_))
                                            : nullptr);
}

Value Writer::compute(const Op& op) {
  const Element element = graph_.type(op.result()).element;
  const bool is_vector = !lanes_.stride(op.result());
  if (const auto* kind = op.as<Constant>()) return constant(element, kind->bits[0]);
  if (op.as<Undefined>()) return constant(element, 0);
  if (op.as<Load>()) return memory_.load(access(op, is_vector ? lane_count_ : 1));
  if (const Op* product = is_vector ? nullptr : transforms::match_scale(graph_, op.result()))
    return scale(op, *product);
  std::vector<Value> in;
  for (const ValueId operand : op.operands)
    in.push_back(is_vector && lanes_.stride(operand) != 0 && !known_flag(value(operand)) ? vector(operand)
                                                                                         : value(operand));
  if (shares_its_product(op)) return math_(kAdd, math_(kMul, in[0], in[1]), in[2]);
  const auto* convert = op.as<Convert>();
  const Value result = op.as<Elementwise>() ? math_.apply(op.as<Elementwise>()->function, std::move(in))
                       : convert            ? math_.convert(in[0], element, convert->is_unsigned)
                                            : math_.bitcast(in[0], element);
  return known_flag(result) || !is_vector ? result : math_.splat(result, lane_count_);
}

// Julia does not fuse a `muladd` whose product is needed by itself too, and the digits of `x^n` depend on that.
bool Writer::shares_its_product(const Op& op) const {
  const auto is_its_product = [&](const Op* user) {
    return user && graph_.defined_by(kMul, user->result()) &&
           std::ranges::is_permutation(user->operands, std::span(op.operands).first(2));
  };
  return graph_.defined_by(kMulAdd, op.result()) &&
         std::ranges::any_of(planned_.analysis.uses().of(op.operands[0]), is_its_product);
}

// The tests for zero matter only if the product is NaN. Behind a branch, nothing has to wait for them.
Value Writer::scale(const Op& select, const Op& product) {
  const Value plain = value(product.result());
  const Value zero = constant(plain.element, 0);
  const Routine::Variable result = out_.variable(math_(kAdd, plain, zero));
  const auto hide = [&] {
    // LLVM would otherwise make a select of this again.
    out_.write(R"(call void asm sideeffect "", ""() memory(none))");
    out_.set(result, math_(kSelect, value(select.operands[0]), zero, plain));
  };
  out_.branch(math_(kNot, math_(kEq, plain, plain)), hide, {}, Routine::Odds::kUnlikely);
  return out_.get(result);
}

Access Writer::access(const Op& op, int lanes) {
  const ValueId position = op.operands[1];
  const Type& type = graph_.type(op.operands[0]);
  return {.slot = planned_.buffers.slot_of(op.as<Store>() ? op.result() : op.operands[0]),
          .vector = type,
          .position = value(position),
          .stride = lanes_.stride(position),
          .lanes = lanes,
          .is_inside = planned_.analysis.facts().range(position).within({0, type.count() - 1}),
          .mask = lanes > 1 ? mask_ : std::nullopt};
}

void Writer::write_store(const Op& store) {
  Access target = access(store, lane_count_);
  const Value mask = value(store.operands[3]);
  if (known_flag(mask) == false) return;
  if (!known_flag(mask)) target.mask = masked(mask);
  if (lanes_.is_cursor(store.operands[1])) return memory_.append(std::move(target), vector(store.operands[2]));
  // A check that fails ends the loop, so it nearly always passes.
  const auto to_go_on = loop_ && loop_->as<While>() ? analysis::conjuncts(graph_, loop_->body.yields[0])
                                                    : std::set<std::pair<ValueId, bool>>();
  target.is_erratic =
      loop_ && !known_flag(mask) && !std::ranges::includes(to_go_on, analysis::conjuncts(graph_, store.operands[3]));
  memory_.store(std::move(target), vector(store.operands[2]));
}

// Between a scalar and a vector of one element. Any other leaves its vector where it is.
void Writer::write_reshape(const Op& reshape) {
  const Type& type = graph_.type(reshape.result());
  const ValueId x = reshape.operands[0];
  if (type.rank() == 0) {
    values_[reshape.result()] = memory_.load(memory_.address(planned_.buffers.slot_of(x)), type.element);
  } else if (graph_.type(x).rank() == 0) {
    memory_.store(memory_.address(planned_.buffers.slot_of(reshape.result())), value(x));
  }
}

void Writer::write_call(const Op& call) {
  std::vector<std::string> buffers;
  for (const ValueId id : concat(call.operands, call.results)) {
    const bool is_scalar = graph_.type(id).rank() == 0;
    buffers.push_back(is_scalar ? out_.allocate(kCell) : memory_.address(planned_.buffers.slot_of(id)));
    if (is_scalar && buffers.size() <= call.operands.size()) memory_.store(buffers.back(), value(id));
  }
  runtime_.call_kernel(graph_, call, buffers);
  for (size_t i = call.operands.size(); const ValueId result : call.results) {
    if (graph_.type(result).rank() == 0) values_[result] = memory_.load(buffers[i], graph_.type(result).element);
    ++i;
  }
}

void Writer::write_branch(const Op& branch) {
  const Buffers::Site& site = planned_.buffers.site(branch);
  const size_t count = branch.results.size();
  const Value condition = value(branch.operands[0]);
  std::map<size_t, Routine::Variable> results;
  for (size_t i = 0; i < count; ++i) {
    if (graph_.type(branch.results[i]).rank() > 0) continue;
    results.emplace(i, out_.variable(conformed(branch.operands[1 + i], branch.results[i])));
  }
  const auto taken = [&] {
    for (size_t i = 1 + count; const ValueId parameter : branch.body.parameters) {
      if (graph_.type(parameter).rank() == 0) values_[parameter] = value(branch.operands[i]);
      ++i;
    }
    write(branch.body);
    write_moves(site.after_body);
    for (const auto& [i, result] : results) {
      const Value yielded = conformed(branch.body.yields[i], branch.results[i]);
      const bool is_mixed = condition.lanes > 1 && !graph_.defined_by<Undefined>(branch.operands[1 + i]);
      out_.set(result, is_mixed ? math_(kSelect, condition, yielded, out_.get(result)) : yielded);
    }
  };
  const auto skipped = [&] { write_moves(site.instead_of_body); };
  known_flag(condition) == false
      ? skipped()
      : out_.branch(condition.lanes > 1 ? math_.any(masked(condition)) : condition, taken, skipped);
  for (const auto& [i, result] : results) values_[branch.results[i]] = out_.get(result);
}

}  // namespace offload::cpu
