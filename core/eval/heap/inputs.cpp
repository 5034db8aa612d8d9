#include "core/eval/heap/inputs.h"

#include <fmt/format.h>

#include "core/eval/heap/cells.h"
#include "core/eval/heap/construction.h"
#include "core/eval/heap/homes.h"
#include "core/eval/heap/room.h"
#include "core/eval/values/layout.h"
#include "core/eval/values/limits.h"
#include "core/eval/values/objects.h"

namespace offload::eval {
namespace {

using Source = Input::Source;
using Check = Input::Check;

// Whether the numbers in an object are inputs, or part of what the program is compiled for.
enum class Numbers : uint8_t { kDynamic, kConstant, kStructure };

Input child(const Context& cx, Source source, size_t parent, size_t index, const std::string& suffix) {
  Input input;
  input.source = source;
  input.parent = parent;
  input.index = index;
  input.path = cx.table.inputs[parent].path + suffix;
  return input;
}

Input field_input(Context& cx, size_t parent, const TypeInfo& info, size_t index) {
  const Object name = info.fields[index].name;
  Input input =
      child(cx, Source::kField, parent, index, name ? "." + cx.host.show(name) : fmt::format("[{}]", index + 1));
  input.name = name;
  return input;
}

size_t record(Context& cx, Input input, Check check, Object expected) {
  input.check = check;
  input.expected = expected;
  cx.table.inputs.push_back(std::move(input));
  return cx.table.inputs.size() - 1;
}

ir::ValueId add_parameter(Context& cx, size_t input, ir::Type type) {
  cx.table.parameters.push_back(input);
  return cx.builder.input(std::move(type));
}

// Null unless the size of that Array is to vary.
const std::vector<signature::Lengths>* varying_size(const Context& cx, size_t array) {
  const auto found = cx.decisions.varying.find(cx.table.inputs[array].path);
  return found == cx.decisions.varying.end() ? nullptr : &found->second;
}

int64_t most_elements(Context& cx, const std::vector<signature::Lengths>& size, const std::string& path) {
  int64_t count = 1;
  for (const signature::Lengths& lengths : size) {
    if (__builtin_mul_overflow(count, lengths.most, &count) || count > limits::kVaryingElements) {
      refuse(cx, fmt::format("a varying size of more than {} elements, as {} has", limits::kVaryingElements, path),
             "Give it a lower bound with `upto`.");
    }
  }
  return count;
}

// `object` is the mutable object, or for an Array's storage the Array.
Value import_cell(Context& cx, Input input, Object object, Object type, Numbers numbers) {
  const bool is_storage = cx.host.info(type).category == Category::kMemory;
  const Storage identity = is_storage ? cx.host.storage(object) : Storage{object, -1};
  const auto key = std::pair(identity.data, identity.length);
  // All empty arrays of a type share one Memory, which is no aliasing.
  if (const auto seen = cx.table.cells.find(key); seen != cx.table.cells.end() && identity.length != 0) {
    if (cx.heap[seen->second].type == type) {
      input.alias = *cx.heap[seen->second].input;
      record(cx, std::move(input), Check::kAlias, type);
      return Reference{seen->second};
    }
  }
  Cell cell;
  cell.type = type;
  cell.length = input.length = is_storage ? identity.length : 0;
  if (const auto* size = input.source == Source::kStorage ? varying_size(cx, input.parent) : nullptr) {
    cell.length = input.length = most_elements(cx, *size, input.path);
    input.is_padded = true;
    cx.table.rewritten.insert(cx.table.inputs.size());  // Comparing is what keeps the padding from the caller.
  }
  cell.input = record(cx, std::move(input), is_storage ? Check::kStorage : Check::kObject, type);
  const CellId id = cx.table.cells[key] = cx.heap.add(std::move(cell));
  cx.table.unread[id] = {object, numbers == Numbers::kStructure};
  if (cx.host.info(type).is_array) read_input(cx, id);  // its size is part of the signature even if it is not used
  return Reference{id};
}

// Whether an input is part of something that is made anew for each call, so that no later call would have its value.
bool is_per_call(const Context& cx, size_t index) {
  const Input& input = cx.table.inputs[index];
  if (input.source == Source::kPacked) return true;
  return input.is_part() ? is_per_call(cx, input.parent) : input.source == Source::kCall;
}

Value import(Context& cx, Input input, Object given, Numbers numbers) {
  if (!given) {
    record(cx, std::move(input), Check::kUndefined, nullptr);
    return {};
  }
  const Object object = cx.host.unwrap(given);
  const Object type = cx.host.unwrapped_type(object);
  const TypeInfo& info = cx.host.info(type);
  input.is_specialized = cx.decisions.specialized.contains(input.path);
  if (info.category == Category::kOpaque || input.is_specialized ||
      (numbers != Numbers::kDynamic && is_inert(cx, object))) {
    record(cx, std::move(input), Check::kIdentical, object);
    return Static{object};
  }
  if (info.is_cell()) return import_cell(cx, std::move(input), object, type, numbers);
  if (info.category == Category::kMemoryRef) {
    refuse(cx, fmt::format("a MemoryRef as an input ({})", input.path), "Pass the array that it points into.");
  }
  const size_t self = record(cx, std::move(input), Check::kType, type);
  if (info.category == Category::kScalar) {
    const ir::ValueId id = add_parameter(cx, self, {info.element, {}});
    if (!is_float(info.element) && !is_per_call(cx, self)) cx.table.integers[id] = {self, cx.host.unbox(object)};
    return Dynamic{type, id};
  }
  Values fields;
  for (size_t i = 0; i < info.fields.size(); ++i) {
    const Numbers own = info.fields[i].is_structure ? Numbers::kStructure : numbers;
    fields.push_back(import(cx, field_input(cx, self, info, i), cx.host.field(object, i), own));
  }
  return make_struct(cx, type, std::move(fields));
}

void fill_cell(Context& cx, CellId id, Object occupancy);

Value import_extent(Context& cx, size_t size, size_t dimension, const signature::Lengths& lengths) {
  if (lengths.least == lengths.most) return integer(cx, lengths.most);
  Input input = child(cx, Source::kExtent, size, dimension, "");
  if (const auto first = cx.table.ties.find(lengths.tie); first != cx.table.ties.end()) {
    input.alias = first->second.first;
    record(cx, std::move(input), Check::kAlias, nullptr);
    return first->second.second;
  }
  const size_t self = record(cx, std::move(input), Check::kAny, nullptr);
  // The binder has tested the range. Clamping shows it to every pass, as no assumption of this builder's would.
  ir::Builder& b = cx.builder;
  const ir::ValueId given = add_parameter(cx, self, {ir::Element::kI64, {}});
  const ir::ValueId raised = b.apply(ir::Function::kMax, {given, b.integer(lengths.least)});
  Value extent = scalar(cx, cx.known.int_type, b.apply(ir::Function::kMin, {raised, b.integer(lengths.most)}));
  if (lengths.tie != 0) cx.table.ties[lengths.tie] = {self, extent};
  return extent;
}

Value import_size(Context& cx, size_t array, Object example, Object eltype) {
  Input input = child(cx, Source::kSize, array, 1, "");
  input.could_vary = cx.host.is_concrete(eltype) && cx.host.info(eltype).is_bits;
  const std::vector<signature::Lengths>* size = varying_size(cx, array);
  if (!size) {
    for (const Value& extent : fields_of(cx, Static{example})) input.dims.push_back(static_integer(cx, extent).value());
    record(cx, std::move(input), Check::kSize, example);
    return Static{example};
  }
  for (const signature::Lengths& lengths : *size) {
    input.least.push_back(lengths.least);
    input.dims.push_back(lengths.most);
  }
  const size_t self = record(cx, std::move(input), Check::kSize, example);
  Values extents;
  for (const signature::Lengths& lengths : *size) extents.push_back(import_extent(cx, self, extents.size(), lengths));
  return tuple_of(cx, extents);
}

// A Dict that has room takes any keys.
Values import_fields(Context& cx, size_t self, Object object, const TypeInfo& info) {
  const bool is_roomy = cx.decisions.roomy.contains(site_of_input(cx, self));
  Values fields;
  for (size_t i = 0; i < info.fields.size(); ++i) {
    const Field& field = info.fields[i];
    if (info.is_array && i == 0) {
      // An Array's own elements stand for its Memory, so spare capacity is no part of the signature.
      const Object memory = cx.host.info(field.type).fields[1].type;
      const Value storage =
          import_cell(cx, child(cx, Source::kStorage, self, 0, ""), object, memory, Numbers::kDynamic);
      fields.emplace_back(Struct{field.type, {integer(cx, 0), storage}});
    } else if (info.is_array) {
      const Object memory = cx.host.info(info.fields[0].type).fields[1].type;
      fields.push_back(import_size(cx, self, cx.host.field(object, i), cx.host.info(memory).eltype));
    } else {
      const bool is_structure = field.is_structure && !is_roomy;
      const Numbers numbers = is_structure ? Numbers::kStructure : Numbers::kDynamic;
      fields.push_back(import(cx, field_input(cx, self, info, i), cx.host.field(object, i), numbers));
      // A Dict's first field marks the slots that are in use. The keys of the others are whatever was in memory.
      if (is_structure && field.name == cx.host.symbol("keys")) {
        fill_cell(cx, fields.back().as<Reference>()->cell, cx.host.field(object, 0));
      }
    }
  }
  return fields;
}

void import_elements(Context& cx, Cell& cell, const InputTable::Unread& unread, Object occupancy) {
  const size_t self = *cell.input;
  const Object eltype = cx.host.info(cell.type).eltype;
  const bool is_plain = cx.host.is_concrete(eltype) && cx.host.info(eltype).is_bits;
  if (is_plain) cell.columns = Columns{{eltype}, {}, {}, {}};
  if (is_plain && !unread.is_structure) {
    const ir::ValueId bytes = add_parameter(cx, self, transfer_type(cx.host, eltype, cell.length));
    cell.columns->vectors = to_columns(cx, eltype, bytes);
    return;
  }
  if (cell.length > limits::kBoxedElements) {
    refuse(cx,
           fmt::format("an input with {} elements of type {} ({})", cell.length, cx.host.show(eltype),
                       cx.table.inputs[self].path),
           "Only arrays of plain data can be large: give the array a concrete element type that has no references.");
  }
  for (int64_t i = 0; i < cell.length; ++i) {
    if (is_plain && occupancy && cx.host.unbox(cx.host.element(occupancy, i)) >= 0) continue;
    Value element =
        import(cx, child(cx, Source::kElement, self, static_cast<size_t>(i), fmt::format("[{}]", i + 1)),
               cx.host.element(unread.object, i), unread.is_structure ? Numbers::kStructure : Numbers::kDynamic);
    if (is_plain) {
      cell.columns->items[i] = std::move(element);
      cell.columns->pending.push_back(i);
    } else {
      cell.slots.push_back(std::move(element));
    }
  }
}

void fill_cell(Context& cx, CellId id, Object occupancy) {
  const auto found = cx.table.unread.find(id);
  if (found == cx.table.unread.end()) return;
  const InputTable::Unread unread = found->second;
  cx.table.unread.erase(found);
  Cell cell = cx.heap[id];
  const TypeInfo& info = cx.host.info(cell.type);
  try {
    if (info.category == Category::kMemory) {
      import_elements(cx, cell, unread, occupancy);
    } else {
      cell.slots = import_fields(cx, *cell.input, unread.object, info);
      prepare_home(cx, cell);
    }
  } catch (const Refusal&) {
    cx.table.unread[id] = unread;  // whoever tries another way will be refused again
    throw;
  }
  cx.table.initial_slots[id] = cell.slots;
  cx.heap.refine(id) = std::move(cell);
  try {
    if (info.category == Category::kMutable) claim_memory(cx, id);
  } catch (Refusal& refusal) {
    refusal.is_final = true;  // The input cannot be read again.
    throw;
  }
}

Value import_root(Context& cx, Object object, Source source, Object root, Object name, const std::string& path,
                  Object scope = nullptr) {
  if (source == Source::kConstant && object && is_inert(cx, object)) return Static{object};
  Input input;
  input.source = source;
  input.root = root;
  input.name = name;
  input.scope = scope;
  input.path = path;
  return import(cx, std::move(input), object, source == Source::kConstant ? Numbers::kConstant : Numbers::kDynamic);
}

// These are the only way to objects that a call's arguments do not reach.
Value find_root(Context& cx, std::pair<Object, Object> key, const auto& import_new) {
  auto found = cx.table.roots.find(key);
  if (found == cx.table.roots.end()) found = cx.table.roots.emplace(key, import_new()).first;
  if (cx.isolation) for_each_reference(found->second, [](CellId /*id*/) { throw NotIsolated{}; });
  return found->second;
}

}  // namespace

Value import_argument(Context& cx, Object argument, size_t position) {
  Input input;
  input.index = position;
  input.path = position == 0   ? "(the function)"
               : position == 1 ? "(the keywords)"
                               : fmt::format("(argument {})", position - 1);
  return import(cx, std::move(input), argument, Numbers::kDynamic);
}

Value import_literal(Context& cx, Object literal) {
  if (is_inert(cx, literal)) return Static{literal};
  return find_root(cx, {literal, Object{}}, [&] {
    const std::string path = fmt::format("(the constant at {})", fmt::ptr(literal));
    return import_root(cx, literal, Source::kConstant, literal, nullptr, path);
  });
}

Value import_global(Context& cx, Object module, Object name) {
  return find_root(cx, {module, name}, [&] {
    const auto [value, is_const] = cx.host.binding(module, name);
    if (is_const && value && is_inert(cx, value)) return Value(Static{value});
    const std::string path = fmt::format("{}.{}", cx.host.show(module), cx.host.show(name));
    return is_const && value ? import_root(cx, value, Source::kConstant, value, nullptr, path, module)
                             : import_root(cx, value, Source::kGlobal, module, name, path, module);
  });
}

Value import_per_call(Context& cx, Object make, Object example, Object finish) {
  return find_root(cx, {make, example}, [&] {
    return import_root(cx, cx.host.call(example, {}), Source::kCall, make, finish, cx.host.show(make));
  });
}

Value import_packed(Context& cx, CellId memory, CellId owner, size_t slot) {
  const Object elements = cx.table.unread.extract(memory).mapped().object;
  Input input = child(cx, Source::kPacked, *cx.heap[memory].input, 0, "[…]");
  input.root = cx.known.pack;
  const Object packed = cx.host.call_once(input.root, elements);
  if (packed == cx.known.nothing) {
    refuse(cx, fmt::format("a run-time index into a vector of values that are on the device ({})", input.path),
           "Leave them on the host.");
  }
  cx.table.packed.push_back({owner, slot, cx.table.inputs.size(), packed});
  return import(cx, std::move(input), packed, Numbers::kDynamic);
}

Site site_of_input(const Context& cx, size_t input) {
  return static_cast<Site>(std::hash<std::string>()(cx.table.inputs[input].path));
}

void replace_on_host(Context& cx, CellId owner, size_t slot) {
  cx.table.initial_slots.at(owner)[slot] = {};
  cx.heap.refine(owner).is_written = true;
}

void require_resizable(Context& cx, CellId array) {
  if (cx.decisions.varying.empty() || !cx.host.info(cx.heap[array].type).is_array) return;
  for_each_reference(look(cx, array).slots[0], [&](CellId memory) {
    const std::optional<size_t>& input = cx.heap[original_of(cx, memory)].input;
    if (!input || !cx.table.inputs[*input].is_padded) return;
    refuse(cx, fmt::format("resizing an input of varying size ({})", cx.table.inputs[*input].path),
           "Resize a copy of it, and return that.");
  });
}

void read_input(Context& cx, CellId id) { fill_cell(cx, id, nullptr); }

}  // namespace offload::eval
