// Each array state is one variable in each thread, and every thread computes the scalars for itself. The loop suits if
// the code for a lane asks for no other lane of a state.
#include <fmt/format.h>

#include <algorithm>
#include <variant>

#include "core/targets/gpu/codegen/loop_writer.h"

namespace offload::gpu {
namespace {

using namespace ir;
using enum Function;

constexpr int64_t kThreads = 128;
constexpr const char* kLane = "lane";

// What `value` is in a lane where `flag` is false: a Bool, or another value.
std::variant<bool, ValueId> without(const Graph& graph, ValueId flag, ValueId value, int depth = 3) {
  if (value == flag) return false;
  const Op* op = depth > 0 ? graph.defined_by<Elementwise>(value) : nullptr;
  if (!op) return value;
  const Function function = op->as<Elementwise>()->function;
  const auto operand = [&](size_t i) { return without(graph, flag, op->operands[i], depth - 1); };
  for (size_t i = 0; i < (function == kAnd || function == kOr ? 2 : 1); ++i) {
    const auto first = operand(i);
    const bool* known = get_if<bool>(&first);
    if (!known) continue;
    if (function == kSelect) return operand(*known ? 1 : 2);
    if (function == kNot) return !*known;
    if (function == kAnd || function == kOr) return *known == (function == kOr) ? first : operand(1 - i);
  }
  return value;
}

bool is_any_of(const Graph& graph, ValueId flag, ValueId flags) {
  const Op* any = graph.defined_by<Reduce>(flag);
  return any && any->as<Reduce>()->function == kOr && any->operands[0] == flags;
}

class LaneWriter : public LoopWriter {
 public:
  LaneWriter(const Graph& graph, const Op& loop) : LoopWriter(graph, loop) {}

  Outlined write(const std::vector<int>& uses) && {
    const std::vector<size_t> arrays = arrays_of(loop_);
    if (arrays.empty()) throw Unsuitable{};
    lanes_ = count(loop_.results[arrays[0]]);
    source_.line(fmt::format("const index {} = blockIdx.x * index({}) + threadIdx.x;", kLane, kThreads));
    source_.line(fmt::format("if ({} >= {}) return;", kLane, lanes_));
    const Variables scalars = write_loop(loop_);
    for (const size_t i : scalars_of(loop_)) {
      if (!scalars.contains(i) && uses[index(loop_.results[i])] > 0) throw Unsuitable{};
    }
    for (const size_t i : arrays) {
      source_.line(fmt::format("{}[{}] = {};", output(i), kLane, elements_.at(loop_.results[i], kLane)));
    }
    store_scalars(scalars);
    return finish((lanes_ + kThreads - 1) / kThreads, kThreads);
  }

 private:
  // Returns the scalar results. A lane that leaves before the others never learns them.
  Variables write_loop(const Op& loop) {
    const std::optional<size_t> own_flag = find_own_flag(loop);
    std::vector<size_t> shared = scalars_of(loop);
    if (own_flag) std::erase(shared, 0);
    Variables scalars = declare(loop, shared);
    const Variables arrays = declare(loop, arrays_of(loop), kLane);
    std::string goes_on = own_flag ? arrays.at(*own_flag) : scalars.at(0);
    if (own_flag && !is_any_of(graph_, loop.operands[0], loop.operands[*own_flag])) {
      goes_on += " && " + elements_.scalar(loop.operands[0]);
    }
    bind_scalars(loop.body.parameters, scalars);
    bind_lanes(loop.body.parameters, arrays);
    source_.block(fmt::format("while ({})", goes_on), [&] {
      for (const OpId id : loop.body.ops) {
        if (graph_.op(id).as<While>()) write_loop(graph_.op(id));
      }
      const Variables next = compute_next(loop, scalars);
      assign(arrays, compute_next(loop, arrays, kLane));
      assign(scalars, next);
    });
    if (own_flag) scalars = {{0, "false"}};
    bind_scalars(loop.results, scalars);
    bind_lanes(loop.results, arrays);
    return scalars;
  }

  // The state with a flag for each lane, if the loop goes on while any is true and leaves the other lanes as they are.
  std::optional<size_t> find_own_flag(const Op& loop) const {
    const Region& body = loop.body;
    const std::vector<size_t> arrays = arrays_of(loop);
    const auto flag =
        std::ranges::find_if(arrays, [&](size_t i) { return is_any_of(graph_, body.yields[0], body.yields[i]); });
    const auto stays = [&](size_t i) {
      return without(graph_, body.parameters[*flag], body.yields[i]) ==
             without(graph_, body.parameters[*flag], body.parameters[i]);
    };
    return flag != arrays.end() && std::ranges::all_of(arrays, stays) ? std::optional(*flag) : std::nullopt;
  }

  void bind_lanes(const Values& values, const Variables& variables) {
    for (const auto& [i, name] : variables) {
      if (count(values[i]) != lanes_) throw Unsuitable{};
      elements_.bind(values[i],
                     [variable = name](const std::string& at) { return at == kLane ? variable : throw Unsuitable{}; });
    }
  }

  int64_t lanes_ = 0;
};

}  // namespace

std::optional<Outlined> write_lane_kernel(const Graph& graph, const Op& loop, const std::vector<int>& uses) {
  return attempt([&] { return LaneWriter(graph, loop).write(uses); });
}

}  // namespace offload::gpu
