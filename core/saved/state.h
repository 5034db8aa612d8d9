// The objects of a program as a call leaves them.
#pragma once

#include <functional>
#include <string_view>

#include "core/saved/slice.h"

namespace offload::saved {

// A node that is no choice, or else a value of plain data within a source.
struct Item {
  const Node* node = nullptr;
  const Data* data = nullptr;
  size_t offset = 0;
  bool is_changed = false;  // the call put it where it was found, or put there something that it was found through
};

// An array, as a run of a storage's elements.
struct Elements {
  Item storage;
  size_t first = 0;
  Dims dims;

  size_t count() const { return formats::byte_count(dims, 1); }
};

struct NotYetKnown {};

// Its functions throw an Error where the nodes or the results make no sense.
class State {
 public:
  // Gives the bytes of an input or a result.
  using Fetch = std::function<Bytes(const Source&)>;

  State(const Program& program, Fetch fetch) : program_(program), fetch_(std::move(fetch)) {}
  // Before any call: it has only what the file does, and throws NotYetKnown for the rest.
  explicit State(const Program& program);

  const Program& program() const { return program_; }
  bool threw() const;

  Item at(size_t node, bool is_changed = false) const;
  const Type& type(const Item& item) const { return program_.types[item.node ? item.node->type : item.data->type]; }
  Item part(const Item& item, size_t position) const;
  Item field(const Item& item, std::string_view name) const;
  int64_t integer(const Item& item) const;
  Dims integers(const Item& tuple) const;

  // Of an array or a storage.
  Elements elements(const Item& item) const;
  Item element(const Elements& elements, size_t index) const;
  // The first of them, if they are all plain data of one type.
  std::optional<Item> plain(const Elements& elements) const;

  formats::Tensor read(const Source& source, const Slice& slice) const;
  formats::Tensor read(const Item& plain, const Column& column) const;

 private:
  int64_t result(size_t index, DType dtype, size_t position) const;

  const Program& program_;
  Fetch fetch_;
};

}  // namespace offload::saved
