#include "core/saved/state.h"

#include <algorithm>

namespace offload::saved {
namespace {

using Kind = Node::Kind;

void expect(bool holds, std::string_view expected) {
  if (!holds) throw Error("the program's manifest is not valid: expected " + std::string(expected));
}

bool is(const Item& item, Kind kind) { return item.node && item.node->kind == kind; }

}  // namespace

State::State(const Program& program)
    : State(program, [&program](const Source& source) {
        using enum Input::Role;
        const Input* input = source.kind == Source::Kind::kInput ? &program.inputs[source.index] : nullptr;
        if (!input || (input->role != kFixed && input->role != kConstant)) throw NotYetKnown{};
        return *input->contents;
      }) {}

bool State::threw() const {
  return program_.status ? result(*program_.status, DType::kI64, 0) == 0 : !program_.returned;
}

Item State::at(size_t node, bool is_changed) const {
  const Node* found = &program_.nodes[node];
  while (found->kind == Kind::kChoice) {
    const auto chosen = static_cast<size_t>(result(*found->selector, DType::kI64, 0));
    expect(chosen < found->parts.size(), "one of a choice's parts");
    found = &program_.nodes[found->parts[chosen]];
  }
  if (found->kind == Kind::kNumber) return {nullptr, found->data.data(), 0, is_changed};
  return {found, nullptr, 0, is_changed};
}

Item State::part(const Item& item, size_t position) const {
  expect(item.node && position < item.node->parts.size(), "a node with more parts");
  const auto changed = item.node->new_parts.find(position);
  if (changed != item.node->new_parts.end()) return at(changed->second, true);
  return at(item.node->parts[position], item.is_changed);
}

Item State::field(const Item& item, std::string_view name) const {
  const std::vector<std::string>& fields = type(item).fields;
  return part(item, static_cast<size_t>(std::ranges::find(fields, name) - fields.begin()));
}

int64_t State::integer(const Item& item) const {
  expect(!item.node && type(item).size == sizeof(int64_t), "an Int64");
  return formats::load<int64_t>(read(item, {"", DType::kI64, 0}).bytes.data());
}

Dims State::integers(const Item& tuple) const {
  if (is(tuple, Kind::kAtom)) return {};
  expect(is(tuple, Kind::kStruct), "a tuple");
  Dims values;
  for (size_t i = 0; i < tuple.node->parts.size(); ++i) values.push_back(integer(part(tuple, i)));
  return values;
}

Elements State::elements(const Item& item) const {
  if (is(item, Kind::kStorage)) return {item, 0, {static_cast<int64_t>(item.node->length)}};
  expect(is(item, Kind::kArray), "an array");
  const Item window = part(item, 0);
  const Item size = part(item, 1);
  Elements elements{part(window, 1), static_cast<size_t>(integer(part(window, 0))), integers(size)};
  elements.storage.is_changed |= size.is_changed;
  expect(is(elements.storage, Kind::kStorage) || is(elements.storage, Kind::kUnread), "a storage");
  const size_t length = elements.storage.node->length;
  expect(
      is(elements.storage, Kind::kUnread) || (elements.first <= length && elements.count() <= length - elements.first),
      "an array within its storage");
  return elements;
}

std::optional<Item> State::plain(const Elements& elements) const {
  const Node& storage = *elements.storage.node;
  if (!storage.new_data && storage.data.size() != 1) return std::nullopt;
  const Data& data = storage.new_data ? *storage.new_data : storage.data[0];
  return Item{nullptr, &data, elements.first * program_.types[data.type].size,
              elements.storage.is_changed || storage.new_data};
}

Item State::element(const Elements& elements, size_t index) const {
  expect(index < elements.count(), "an index within an array");
  if (is(elements.storage, Kind::kUnread)) return elements.storage;
  if (std::optional<Item> item = plain(elements)) {
    item->offset += index * type(*item).size;
    return *item;
  }
  const Node& storage = *elements.storage.node;
  const size_t position = elements.first + index;
  if (storage.data.empty()) return part(elements.storage, position);
  const auto member = static_cast<size_t>(result(*storage.selector, DType::kI8, position));
  expect(member < storage.data.size(), "one of a storage's types");
  const Data& data = storage.data[member];
  return {nullptr, &data, position * program_.types[data.type].size, elements.storage.is_changed};
}

formats::Tensor State::read(const Source& source, const Slice& slice) const {
  return gather(source.kind == Source::Kind::kLiteral ? formats::copy_of(source.literal) : fetch_(source), slice);
}

formats::Tensor State::read(const Item& plain, const Column& column) const {
  return read(plain.data->source, {column.dtype, {}, plain.offset + column.offset, info(column.dtype).size});
}

int64_t State::result(size_t index, DType dtype, size_t position) const {
  const size_t size = info(dtype).size;
  const Bytes bytes = read({Source::Kind::kResult, index, {}}, {dtype, {}, position * size, size}).bytes;
  return dtype == DType::kI8 ? formats::load<uint8_t>(bytes.data()) : formats::load<int64_t>(bytes.data());
}

}  // namespace offload::saved
