// Every thread computes the scalars for itself. Arrays are in buffers, which the threads fill together between
// barriers; an array that is cheap to compute has none, and is expanded where it is used. Updates are in place.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/targets/gpu/codegen/loop_writer.h"

namespace offload::gpu {
namespace {

using namespace ir;

constexpr int64_t kMostThreads = 512;
// One thread takes less time for so many elements than a barrier does.
constexpr int64_t kMostSerial = 8;
// For more elements than these, or terms of sums, a launch on the whole GPU is faster than one block.
constexpr int64_t kMostElements = 1 << 13;
constexpr int64_t kMostTerms = 1 << 16;
// An array gets a buffer if an element of it takes more ops than this.
constexpr int64_t kMostExpanded = 24;
// How many terms of a long reduction one thread folds.
constexpr int64_t kFanIn = 16;

class BlockWriter : public LoopWriter {
 public:
  // `team` is how many threads run the loop.
  BlockWriter(const Graph& graph, const Op& loop, int64_t team) : LoopWriter(graph, loop), team_(team) {}

  // The most elements that any step of the loop has.
  int64_t widest() const { return widest_; }

  Outlined write() {
    const int64_t threads = std::max(team_, kWarp);
    Buffers states;
    for (const size_t i : arrays_of(loop_)) states[i] = enter(i, threads);
    source_.line("__syncthreads();");
    source_.block(team_ == 1 ? "if (threadIdx.x == 0)" : "", [&] { store_scalars(write_loop(loop_, states)); });
    source_.line("__syncthreads();");
    for (const auto& [i, buffer] : states) {
      if (buffer != output(i)) copy(output(i), loop_.results[i], threads);
    }
    if (scratch_bytes_ > 0) made_.kernel.results.push_back({Element::kI8, {scratch_bytes_}});
    return finish(1, threads);
  }

 private:
  using Buffers = std::map<size_t, std::string>;  // by state
  using Term = std::function<std::string(const std::string& element, const std::string& term)>;

  // The body of a loop that is being written.
  struct Frame {
    std::map<ValueId, int> uses;    // those that are yet to be written, of its own arrays
    std::set<std::string> buffers;  // those that it may overwrite
  };

  // A small state moves to shared memory, and a large one stays where XLA has it.
  std::string enter(size_t state, int64_t threads) {
    const ValueId first = loop_.operands[state];
    if (shared_bytes_ + bytes_of(graph_.type(first)) <= kSharedBytes / 2) {
      std::string buffer = allocate(graph_.type(first), /*is_private=*/false);
      copy(buffer, first, threads);
      return buffer;
    }
    for (const size_t position : {add_operand(first), state})
      made_.kernel.overwritten.push_back(static_cast<int64_t>(position));
    return output(state);
  }

  Variables write_loop(const Op& loop, const Buffers& states) {
    const Variables scalars = declare(loop, scalars_of(loop));
    bind_scalars(loop.body.parameters, scalars);
    source_.forget();
    source_.block(fmt::format("while ({})", scalars.at(0)), [&] {
      open_frame(loop.body);
      for (const auto& [i, buffer] : states) hold(loop.body.parameters[i], buffer);
      for (const OpId id : loop.body.ops) write(graph_.op(id));
      const Variables next = compute_next(loop, scalars);
      for (const auto& [i, buffer] : states) yield(loop.body.yields[i], buffer);
      assign(scalars, next);
      frames_.pop_back();
    });
    source_.forget();
    bind_scalars(loop.results, scalars);
    for (const auto& [i, buffer] : states) hold(loop.results[i], buffer);
    return scalars;
  }

  void open_frame(const Region& body) {
    Values own = body.parameters;
    for (const OpId id : body.ops) own.insert(own.end(), graph_.op(id).results.begin(), graph_.op(id).results.end());
    Frame& frame = frames_.emplace_back();
    for (const ValueId value : own) {
      if (count(value) > 1) frame.uses[value] = 0;
    }
    graph_.for_each_use({While{}, {}, {}, body}, [&](ValueId used) { count_use(used, 1); });
  }

  void count_use(ValueId value, int change) {
    if (const auto own = frames_.back().uses.find(value); own != frames_.back().uses.end()) own->second += change;
  }

  void yield(ValueId value, const std::string& buffer) {
    if (buffer_of(value) != buffer) {
      evacuate(buffer);
      fill(buffer, value);
    }
    count_use(value, -1);
  }

  void write(const Op& op) {
    const ValueId result = op.result();
    std::visit([&](const auto& kind) { write(kind, op); }, op.kind);
    graph_.for_each_use(op, [&](ValueId used) { count_use(used, -1); });
    for (const ValueId taken : std::exchange(taken_[&op], {})) count_use(taken, 1);
    if (count(result) == 1) {
      elements_.bind_scalar(result, elements_.scalar(result));
      buffers_.erase(result);
      sizes_.erase(result);
    }
  }

  void write(const auto& /*kind*/, const Op& op) { defer(op); }

  // Leaves it to be expanded where it is used, if that is cheap.
  void defer(const Op& op) {
    if (!Elements::can_expand(op)) throw Unsuitable{};
    int64_t size = 1;
    for (const ValueId operand : op.operands) size += sizes_.contains(operand) ? sizes_.at(operand) : 0;
    sizes_[op.result()] = size;
    if (size > kMostExpanded && count(op.result()) > 1) store(op.result());
  }

  void write(const Reshape& /*kind*/, const Op& op) {
    const std::string buffer = buffer_of(op.operands[0]);
    frames_.back().buffers.contains(buffer) ? hold(op.result(), buffer) : defer(op);
  }

  void write(const While& /*kind*/, const Op& op) {
    Buffers states;
    for (const size_t i : arrays_of(op)) states[i] = take(op, i);
    write_loop(op, states);
  }

  void write(const DynamicUpdate& /*kind*/, const Op& op) {
    const std::string buffer = take(op, 0);
    const ValueId box = op.operands[1];
    const Dims& shape = graph_.type(box).shape;
    const Coordinates corner = elements_.corner(op, shape);
    step(count(box), [&](const std::string& i) {
      const Coordinates place = Elements::moved(elements_.coordinates(i, shape), corner);
      set(buffer, elements_.index_of(place, graph_.type(op.result()).shape), elements_.at(box, i));
    });
    hold(op.result(), buffer);
  }

  void write(const Scatter& /*kind*/, const Op& op) {
    const std::string buffer = take(op, 0);
    step(count(op.operands[1]), [&](const std::string& i) { scatter(op, buffer, i, std::nullopt); });
    hold(op.result(), buffer);
  }

  // Positions may repeat, so one thread does them all.
  void write(const ScatterReduce& kind, const Op& op) {
    if (count(op.operands[1]) > kMostElements / kWarp) throw Unsuitable{};
    const std::string buffer = take(op, 0);
    step(1, [&](const std::string& /*only*/) {
      source_.repeat(count(op.operands[1]), [&](const std::string& i) { scatter(op, buffer, i, kind.function); });
    });
    hold(op.result(), buffer);
  }

  void scatter(const Op& op, const std::string& buffer, const std::string& i, std::optional<Function> function) {
    const std::string position = elements_.at(op.operands[1], i);
    std::string value = elements_.at(op.operands[2], i);
    if (function) value = fmt::format("op_{}({}[{}], {})", name(*function), buffer, position, value);
    source_.block(fmt::format("if (op_ult<i64>({}, {}))", position, count(op.result())),
                  [&] { set(buffer, position, value); });
  }

  void write(const Reduce& kind, const Op& op) {
    const Type& all = graph_.type(op.operands[0]);
    Dims folded;
    for (const int64_t d : kind.dims) folded.push_back(all.size(d));
    fold(op.result(), kind.function, product(folded), [&](const std::string& element, const std::string& term) {
      Coordinates place = elements_.coordinates(element, graph_.type(op.result()).shape);
      const Coordinates along = elements_.coordinates(term, folded);
      for (size_t k = 0; k < along.size(); ++k) place.insert(place.begin() + kind.dims[k], along[k]);
      return elements_.at(op.operands[0], place);
    });
  }

  void write(const Dot& /*kind*/, const Op& op) {
    const int64_t terms = graph_.type(op.operands[0]).size(1);
    fold(op.result(), Function::kAdd, terms, [&](const std::string& element, const std::string& term) {
      Coordinates left = elements_.coordinates(element, graph_.type(op.result()).shape);
      Coordinates right = left;
      left[1] = right[0] = {term};
      const std::string first = elements_.at(op.operands[0], left);
      return fmt::format("op_mul({}, {})", first, elements_.at(op.operands[1], right));
    });
  }

  // While there are threads to spare, each folds some of the terms into a partial result.
  void fold(ValueId result, Function function, int64_t terms, const Term& term_at) {
    const Element element = graph_.type(result).element;
    const int64_t length = count(result);
    if (length * terms > kMostTerms) throw Unsuitable{};
    const int64_t parts = length < team_ ? (terms + kFanIn - 1) / kFanIn : 1;
    const std::string buffer = allocate({element, {length * parts}}, team_ == 1);
    widest_ = std::max(widest_, length * terms / 2);
    step(length * parts, [&](const std::string& i) {
      const Coordinates place = elements_.coordinates(i, {length, parts});
      const std::string own = source_.let("index", place[0].text());
      const std::string total =
          source_.variable(name(element), Elements::literal(element, *identity(function, element)));
      source_.repeat((terms + parts - 1) / parts, [&](const std::string& k) {
        const std::string term = source_.let("index", fmt::format("{} * {} + {}", k, parts, place[1].text()));
        source_.line(fmt::format("if ({0} < {1}) {2} = op_{3}({2}, {4});", term, terms, total, name(function),
                                 term_at(own, term)));
      });
      set(buffer, i, total);
    });
    if (parts == 1) return hold(result, buffer);
    fold(result, function, parts, [&](const std::string& own, const std::string& part) {
      return fmt::format("{}[{} + {} * {}]", buffer, own, length, part);
    });
  }

  // A buffer that has the elements of an operand, and that the op may overwrite.
  std::string take(const Op& op, size_t operand) {
    const ValueId value = op.operands[operand];
    std::string buffer = buffer_of(value);
    count_use(value, -1);
    taken_[&op].push_back(value);
    if (frames_.back().buffers.contains(buffer)) {
      evacuate(buffer);
      return buffer;
    }
    buffer = allocate(graph_.type(value), team_ == 1);
    fill(buffer, value);
    return buffer;
  }

  // Gives a buffer of its own to each array that is still needed and would read this one.
  void evacuate(const std::string& buffer) {
    for (const auto& [value, uses] : frames_.back().uses) {
      if (uses > 0 && reads(value, buffer)) store(value);
    }
  }

  bool reads(ValueId value, const std::string& buffer) const {
    if (!sizes_.contains(value)) return buffer_of(value) == buffer;
    return std::ranges::any_of(graph_.definition(value)->operands, [&](ValueId x) { return reads(x, buffer); });
  }

  std::string buffer_of(ValueId value) const { return buffers_.contains(value) ? buffers_.at(value) : ""; }

  void store(ValueId value) {
    const std::string buffer = allocate(graph_.type(value), team_ == 1);
    fill(buffer, value);
    hold(value, buffer);
  }

  void hold(ValueId value, const std::string& buffer) {
    buffers_[value] = buffer;
    sizes_.erase(value);
    elements_.bind_memory(value, buffer);
    if (!frames_.empty()) frames_.back().buffers.insert(buffer);
  }

  void fill(const std::string& buffer, ValueId value) {
    step(count(value), [&](const std::string& i) { set(buffer, i, elements_.at(value, i)); });
  }

  // The team writes `length` elements. Other threads may still be reading the old ones, and will read the new.
  void step(int64_t length, const std::function<void(const std::string&)>& body) {
    if (length > kMostElements) throw Unsuitable{};
    widest_ = std::max(widest_, length);
    if (team_ == 1) {
      source_.repeat(length, body);
    } else {
      source_.line("__syncthreads();");
      share_out(length, team_, body);
      source_.line("__syncthreads();");
    }
    source_.forget();
  }

  void copy(const std::string& buffer, ValueId value, int64_t threads) {
    share_out(count(value), threads, [&](const std::string& i) { set(buffer, i, elements_.at(value, i)); });
  }

  void share_out(int64_t length, int64_t threads, const std::function<void(const std::string&)>& body) {
    const std::string i = source_.fresh();
    source_.block(fmt::format("for (index {0} = threadIdx.x; {0} < {1}; {0} += {2})", i, length, threads),
                  [&] { body(i); });
  }

  void set(const std::string& buffer, const std::string& i, const std::string& value) {
    source_.line(fmt::format("{}[{}] = {};", buffer, i, value));
  }

  static int64_t bytes_of(const Type& type) { return (type.count() * std::max(width(type.element), 8) + 63) / 64 * 8; }

  // In registers, in shared memory, or else in a further result.
  std::string allocate(const Type& type, bool is_private) {
    std::string buffer = source_.fresh();
    if (is_private || shared_bytes_ + bytes_of(type) <= kSharedBytes) {
      declarations_ +=
          fmt::format("  {}{} {}[{}];\n", is_private ? "" : "__shared__ ", name(type.element), buffer, type.count());
      shared_bytes_ += is_private ? 0 : bytes_of(type);
    } else {
      declarations_ += fmt::format("  {0}* const {1} = reinterpret_cast<{0}*>({2} + {3});\n", name(type.element),
                                   buffer, output(loop_.results.size()), scratch_bytes_);
      scratch_bytes_ += bytes_of(type);
    }
    return buffer;
  }

  const int64_t team_;
  std::vector<Frame> frames_;
  std::map<ValueId, std::string> buffers_;
  std::map<ValueId, int64_t> sizes_;   // in ops, of the arrays that are expanded
  std::map<const Op*, Values> taken_;  // the operands whose use has been counted early
  int64_t widest_ = 1;
  int64_t shared_bytes_ = 0;
  int64_t scratch_bytes_ = 0;
};

}  // namespace

// The first draft shows how many threads are of use.
std::optional<Outlined> write_block_kernel(const Graph& graph, const Op& loop) {
  return attempt([&] {
    BlockWriter draft(graph, loop, kMostThreads);
    draft.write();
    const auto useful = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(draft.widest())));
    return BlockWriter(graph, loop, draft.widest() <= kMostSerial ? 1 : std::clamp(useful, kWarp, kMostThreads))
        .write();
  });
}

}  // namespace offload::gpu
