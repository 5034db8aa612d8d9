#include "core/saved/outputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/saved/show.h"

namespace offload::saved {
namespace {

using Kind = Node::Kind;
using Form = Type::Form;

constexpr size_t kMaxDepth = 1000;
constexpr size_t kMaxItems = size_t{1} << 20;

class Flattener {
 public:
  explicit Flattener(const State& state) : state_(state) {}

  Outputs run(bool with_result) && {
    const Program& program = state_.program();
    if (with_result && program.returned) visit(state_.at(*program.returned, true), {"result", false});
    for (const Argument& argument : program.arguments) visit(state_.at(argument.node), {argument.name, false});
    return std::move(outputs_);
  }

 private:
  struct Place {
    std::string name;
    bool is_wrapped = false;

    Place operator+(const std::string& suffix) const { return {name + suffix, is_wrapped}; }
  };

  // An object that occurs twice is written twice, unless it is within itself.
  void visit(const Item& item, const Place& place) {
    if (++items_ > kMaxItems || open_.size() > kMaxDepth) {
      throw Error(fmt::format("the outputs have more than {} parts, or nest more than {} deep", kMaxItems, kMaxDepth));
    }
    if (!item.node) return add_columns(item, {}, place);
    if (!open_.insert(item.node).second) return;
    switch (item.node->kind) {
      case Kind::kStruct:
        visit_struct(item, place);
        break;
      case Kind::kArray:
      case Kind::kStorage:
        visit_elements(state_.elements(item), place);
        break;
      case Kind::kAtom:
      case Kind::kCall:
        if (item.is_changed) outputs_.texts.emplace_back(place.name, print(state_, item));
        break;
      case Kind::kUnread:
        if (item.is_changed) outputs_.texts.emplace_back(place.name, "part of an argument, unchanged");
        break;
      case Kind::kUndefined:
      case Kind::kWindow:
      case Kind::kNumber:
      case Kind::kChoice:
        break;
    }
    open_.erase(item.node);
  }

  void visit_struct(const Item& item, Place place) {
    const Type& type = state_.type(item);
    if (type.form == Form::kBits) return add_bits(item, place);
    if (type.form == Form::kDictionary) return visit_entries(item, place);
    if (type.form == Form::kTransposed && add_transposed(state_.part(item, 0), place)) return;
    if (type.columns.size() == 1 && type.columns[0].path.empty()) return add_complex(item, place);
    place.is_wrapped |= type.form == Form::kWrapper || type.form == Form::kTransposed;
    for (size_t i = 0; i < type.fields.size(); ++i) {
      visit(state_.part(item, i),
            place + (type.form == Form::kTuple ? fmt::format("[{}]", i + 1) : "." + type.fields[i]));
    }
  }

  void visit_elements(const Elements& elements, const Place& place) {
    if (const std::optional<Item> first = state_.plain(elements)) return add_columns(*first, elements.dims, place);
    if (elements.storage.node->kind == Kind::kUnread) return visit(elements.storage, place);
    for (size_t i = 0; i < elements.count(); ++i)
      visit(state_.element(elements, i), place + fmt::format("[{}]", i + 1));
  }

  // A slot is in use if its high bit is set.
  void visit_entries(const Item& dictionary, const Place& place) {
    const auto table = [&](std::string_view name) { return state_.field(dictionary, name); };
    if (const Item values = table("vals"); values.node && values.node->kind == Kind::kUnread)
      return visit(values, place);
    const Elements slots = state_.elements(table("slots"));
    for (size_t i = 0; i < slots.count(); ++i) {
      const Item slot = state_.element(slots, i);
      if (slot.node || real_at(state_.read(slot, {"", DType::kI8, 0}), 0) >= 0) continue;
      const std::string key = show(state_, state_.element(state_.elements(table("keys")), i));
      visit(state_.element(state_.elements(table("vals")), i), place + fmt::format("[{}]", key));
    }
  }

  void add_columns(const Item& first, const Dims& dims, const Place& place) {
    if (!first.is_changed) return;
    const Type& type = state_.type(first);
    if (type.columns.empty()) outputs_.texts.emplace_back(place.name, print(state_, first));
    items_ += type.columns.size();
    for (const auto& [path, dtype, offset] : type.columns) {
      add(place + path, first, {dtype, dims, first.offset + offset, type.size});
    }
  }

  void add_complex(const Item& number, const Place& place) {
    const Item real = state_.part(number, 0);
    const Item imaginary = state_.part(number, 1);
    const DType half = state_.type(number).columns[0].dtype == DType::kC64 ? DType::kF32 : DType::kF64;
    if (real.node || imaginary.node) throw Error("the program's manifest is not valid: expected a complex number");
    if (real.is_changed) add(place, real, {half, {}, 0, info(half).size}).imaginary = imaginary.data->source;
  }

  void add_bits(const Item& bits, const Place& place) {
    const Item length = state_.field(bits, "len");
    const std::optional<Item> words = state_.plain(state_.elements(state_.field(bits, "chunks")));
    if (!words) throw Error("the program's manifest is not valid: expected the words of a BitArray");
    if (!words->is_changed && !length.is_changed) return;
    // A BitVector leaves its `dims` unset.
    Dims dims = state_.integers(state_.field(bits, "dims"));
    if (dims.size() == 1) dims = {state_.integer(length)};
    add(place, *words, {DType::kBool, dims, words->offset, 1, true});
  }

  bool add_transposed(const Item& parent, const Place& place) {
    if (!parent.node || parent.node->kind != Kind::kArray) return false;
    Elements elements = state_.elements(parent);
    const std::optional<Item> first = state_.plain(elements);
    if (!first || elements.dims.empty() || elements.dims.size() > 2) return false;
    elements.dims.resize(2, 1);
    const size_t before = outputs_.tensors.size();
    add_columns(*first, elements.dims, place);
    for (Output& output : std::span(outputs_.tensors).subspan(before)) output.is_transposed = true;
    return true;
  }

  Output& add(const Place& place, const Item& plain, Slice slice) {
    Output& output = outputs_.tensors.emplace_back(Output{place.name, plain.data->source, std::move(slice)});
    output.is_wrapped = place.is_wrapped;
    return output;
  }

  const State& state_;
  Outputs outputs_;
  std::set<const Node*> open_;
  size_t items_ = 0;
};

}  // namespace

DType Output::dtype() const {
  if (!imaginary) return slice.dtype;
  return slice.dtype == DType::kF32 ? DType::kC64 : DType::kC128;
}

Dims Output::dims() const { return is_transposed ? Dims(slice.dims.rbegin(), slice.dims.rend()) : slice.dims; }

Outputs outputs_of(const State& state, bool with_result) { return Flattener(state).run(with_result); }

formats::Tensor read(const State& state, const Output& output) {
  Bytes bytes = state.read(output.source, output.slice).bytes;
  if (output.imaginary) {
    bytes = formats::copy_of(std::string(bytes.view).append(state.read(*output.imaginary, output.slice).bytes.view));
  }
  using enum formats::Order;
  return {output.dtype(), output.dims(), output.is_transposed ? kRowMajor : kColumnMajor, bytes};
}

}  // namespace offload::saved
