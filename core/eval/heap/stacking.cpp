#include "core/eval/heap/stacking.h"

#include <algorithm>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/lane_accesses.h"
#include "core/eval/heap/memory.h"
#include "core/eval/heap/merge.h"
#include "core/eval/values/objects.h"
#include "core/eval/values/prefix.h"

namespace offload::eval {
namespace {

using ir::Function;
using ir::ValueId;

// Stacking copies every element twice in each run. Large ones, such as a model's weights, are stacked only if there are
// so many that nothing else would compile in good time.
constexpr size_t kFewestSmall = 16;
constexpr size_t kFewestLarge = 100;
constexpr int64_t kLargestSmall = int64_t{1} << 14;

// The work that hides the cost of copying a number, and that of handing a buffer to XLA.
constexpr int64_t kWorkForNumber = 16;
constexpr int64_t kWorkForBuffer = 2000;

// Of the Arrays and Memories within each other in an element. This also ends the walk of one that holds itself.
constexpr int kMostNested = 6;

[[noreturn]] void refuse_proxy(const Context& cx) {
  throw Refusal{"a loop that changes, compares or keeps the arrays that it takes from a vector", "", cx.stack, {}};
}

CellId cell_of(const Value& object) { return object.as<Reference>()->cell; }

Values slots_of(Context& cx, CellId id) {
  Values slots = look(cx, id).slots;
  for (Value& slot : slots) slot = narrow(cx, slot);
  return slots;
}

// An object's fields or elements, other than those in columns.
Values parts_of(Context& cx, const Value& value) {
  return value.as<Reference>() ? slots_of(cx, cell_of(value)) : fields_of(cx, value);
}

bool is_definite(const Value& value) {
  return !value.as<Choice>() && !value.as<Undefined>() && !(value.as<Struct>() && value.as<Struct>()->is_deferred);
}

// Whether they differ in nothing but plain data.
bool are_alike(Context& cx, const Value& a, const Value& b, int nested = 0) {
  if (is_identical(cx, a, b)) return true;
  if (!is_definite(a) || !is_definite(b) || type_of(cx, a) != type_of(cx, b)) return false;
  const TypeInfo& info = info_of(cx, a);
  if (info.category == Category::kScalar) return true;
  if (info.is_cell()) {
    const bool is_array = info.category == Category::kMemory || info.is_abstract_array;
    if (!is_array || look(cx, cell_of(a)).has_home || ++nested > kMostNested ||
        !is_same_shape(cx, cell_of(a), cell_of(b)))
      return false;
  } else if (!info.is_aggregate() && info.category != Category::kMemoryRef) {
    return false;
  }
  return std::ranges::equal(parts_of(cx, a), parts_of(cx, b),
                            [&](const Value& x, const Value& y) { return are_alike(cx, x, y, nested); });
}

size_t count_alike(Context& cx, const Values& items) {
  const auto is_alike = [&](const Value& item) { return is_definite(item) && are_alike(cx, items[0], item); };
  return static_cast<size_t>(std::ranges::find_if_not(items, is_alike) - items.begin());
}

// Every cell that some values reach.
std::set<CellId> reach(Context& cx, const Values& values, bool reads_inputs) {
  std::set<CellId> seen;
  for (Values waiting = values; !waiting.empty();) {
    const Value next = std::move(waiting.back());
    waiting.pop_back();
    for_each_reference(next, [&](CellId id) {
      if (!seen.insert(cx.heap.resolve(id)).second) return;
      std::ranges::copy((reads_inputs ? look(cx, id) : cx.heap[id]).slots, std::back_inserter(waiting));
    });
  }
  return seen;
}

// If the first element's integer has just been needed as a size, so will the others'.
void specialize_alike(Context& cx, const Values& scalars) {
  std::vector<std::string> paths;
  for (const Value& scalar : scalars) {
    const auto input = cx.table.integers.find(lift(cx, scalar));
    if (input != cx.table.integers.end()) paths.push_back(cx.table.inputs[input->second.input].path);
  }
  std::set<std::string>& specialized = cx.decisions.specialized;
  if (std::ranges::none_of(paths, [&](const std::string& path) { return specialized.contains(path); })) return;
  specialized.insert(paths.begin(), paths.end());
  throw Restart{};
}

class Proxy {
 public:
  Proxy(Context& cx, Stacking& stacking, Value position)
      : cx_(cx), stacking_(stacking), position_(std::move(position)) {}

  // For the one of some like values that is at the position.
  Value of(const Values& items) {
    const Value& first = items[0];
    if (std::ranges::all_of(items, [&](const Value& item) { return is_identical(cx_, item, first); })) return first;
    if (info_of(cx_, first).category == Category::kScalar) {
      specialize_alike(cx_, items);
      return pick(cx_, items, position_);
    }
    Values parts = of_parts(items);
    if (!first.as<Reference>()) {
      const Object type = type_of(cx_, first);
      return first.as<Struct>() ? Struct{type, std::move(parts)} : make_struct(cx_, type, std::move(parts));
    }

    for (const Value& item : items) add_source(original_of(cx_, cell_of(item)));
    const Cell& source = cx_.heap[cell_of(first)];
    Cell cell;
    cell.type = source.type;
    cell.length = source.length;
    cell.slots = std::move(parts);
    if (source.columns) cell.columns = Columns{source.columns->members, of_columns(items), {}, {}};
    const CellId proxy = allocate(cx_, std::move(cell));
    cx_.heap.edit(proxy).proxy_level = stacking_.level;
    return Reference{proxy};
  }

 private:
  Values of_parts(const Values& items) {
    std::vector<Values> by_part;
    for (const Value& item : items) {
      const Values parts = parts_of(cx_, item);
      by_part.resize(parts.size());
      for (size_t i = 0; i < parts.size(); ++i) by_part[i].push_back(parts[i]);
    }
    Values parts;
    for (const Values& alike : by_part) parts.push_back(of(alike));
    return parts;
  }

  ir::Values of_columns(const Values& memories) {
    ir::Builder& b = cx_.builder;
    const auto vectors_of = [&](const Value& memory) {
      note_read(cx_, cell_of(memory), std::nullopt);
      return flush(cx_, cx_.heap.refine(cell_of(memory)));
    };
    const int64_t length = cx_.heap[cell_of(memories[0])].length;
    const std::optional<int64_t> at = static_integer(cx_, position_);
    if (at || length == 0) return vectors_of(memories[static_cast<size_t>(at.value_or(0))]);
    std::vector<ir::Values> by_column;
    for (const Value& memory : memories) {
      const ir::Values vectors = vectors_of(memory);
      by_column.resize(vectors.size());
      for (size_t c = 0; c < vectors.size(); ++c) by_column[c].push_back(vectors[c]);
    }
    ir::Values stacks;
    for (ir::Values& column : by_column) stacks.push_back(b.add(ir::Concatenate{0}, std::move(column)));
    const ValueId offset = b.apply(Function::kMul, {lift(cx_, position_), b.integer(length)});
    return load_from(cx_, std::move(stacks), offset, {length}, {1});
  }

  void add_source(CellId id) {
    if (stacking_.written.contains(id)) refuse_proxy(cx_);
    stacking_.sources.insert(id);
  }

  Context& cx_;
  Stacking& stacking_;
  Value position_;
};

bool is_proxy(const Context& cx, CellId id) { return cx.heap[id].proxy_level > 0; }

bool is_proxy_or_source(const Context& cx, CellId id) {
  for (const Stacking* stacking = cx.stacking; stacking; stacking = stacking->outer) {
    if (stacking->sources.contains(id)) return true;
  }
  return is_proxy(cx, id);
}

}  // namespace

bool is_worth_stacking(Context& cx, CellId memory, double work) {
  if (cx.heap[memory].slots.size() < kFewestSmall) return false;
  const Values items = slots_of(cx, memory);
  const size_t count = count_alike(cx, items);
  if (count < kFewestSmall) return false;
  int64_t size = 0;
  int64_t buffers = 0;
  for (const CellId id : reach(cx, {items[0]}, /*reads_inputs=*/true)) {
    size += cx.heap[id].length;
    buffers += cx.heap[id].columns ? 1 : 0;
  }
  const bool is_busy = work >= static_cast<double>(kWorkForNumber * size + kWorkForBuffer * buffers);
  // What exceeds a budget is left to Julia, which is faster at a loop that is not busy.
  return size <= kLargestSmall ? is_busy || !cx.budget.has_allowance() : is_busy && count >= kFewestLarge;
}

std::optional<Value> load_proxy(Context& cx, CellId memory, const Value& position) {
  Stacking* stacking = cx.stacking;
  while (stacking && !stacking->memories.contains(cx.heap.resolve(memory))) stacking = stacking->outer;
  if (!stacking) return std::nullopt;
  Values items = slots_of(cx, memory);
  const size_t count = count_alike(cx, items);
  if (count == 0) return std::nullopt;
  const ValueId at = lift(cx, position);
  const Condition is_among =
      count == items.size() && !position.object()
          ? Condition::kAlways
          : cx.conditions.of(compare_integers(cx, Function::kUlt, at, cx.builder.integer(static_cast<int64_t>(count))));
  if (is_among == Condition::kNever) return std::nullopt;
  // A vector that has grown has room to spare. Any other rest is for after a prefix.
  const auto is_unassigned = [](const Value& item) { return item.as<Undefined>() != nullptr; };
  if (is_among != Condition::kAlways && !std::ranges::all_of(std::span(items).subspan(count), is_unassigned)) {
    Refusal refusal = make_refusal(cx, "a loop over arrays of different sizes", "", {});
    refusal.static_depth = cx.builder.depth(at);
    throw Refusal(refusal);
  }
  items.resize(count);
  return choose(cx, is_among, Proxy(cx, *stacking, position).of(items), Value());
}

void note_write(Context& cx, CellId id) {
  if (!cx.stacking) return;
  id = original_of(cx, id);
  if (is_proxy_or_source(cx, id)) refuse_proxy(cx);
  for (Stacking* stacking = cx.stacking; stacking; stacking = stacking->outer) stacking->written.insert(id);
}

void note_distinct(Context& cx, CellId a, CellId b) {
  if (!is_proxy(cx, a) && !is_proxy(cx, b)) return;
  const CellId other = is_proxy(cx, a) ? b : a;
  if (is_proxy_or_source(cx, other)) refuse_proxy(cx);
  if (const std::optional<size_t> input = cx.heap[other].input) cx.table.inputs[*input].is_exclusive = true;
}

void require_no_proxies(Context& cx, const Values& values) {
  for (const CellId id : reach(cx, values, /*reads_inputs=*/false)) {
    if (cx.heap[id].proxy_level >= cx.stacking->level) refuse_proxy(cx);
  }
}

}  // namespace offload::eval
