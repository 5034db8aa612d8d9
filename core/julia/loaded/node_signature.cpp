#include "core/julia/loaded/node_signature.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "core/julia/exports.h"
#include "core/saved/state.h"

namespace offload::julia {
namespace {

using saved::Node;
using signature::Input;
using signature::Mutable;
using signature::Recipe;
using Check = Input::Check;
using Source = Input::Source;

// An immutable node is spelled out wherever it occurs, so a few that share their parts could stand for any number.
constexpr size_t kMostParts = size_t{1} << 24;

void require(bool holds, std::string_view expected) {
  if (!holds) throw formats::Error("the program's manifest is not valid: expected " + std::string(expected));
}

class Converter {
 public:
  Converter(Roots& roots, const saved::Program& program, const saved::Contents& held, const Resolved& resolved)
      : roots_(roots), program_(program), held_(held), resolved_(resolved), state_(program) {}

  NodeSignature run() && {
    add_arguments();
    add_parameters();
    signature_.outcome = outcome();
    signature_.can_return = program_.returned.has_value();
    for (const auto& [node, input] : inputs_) {
      if (nodes_[node].new_data || !nodes_[node].new_parts.empty()) mutable_for(node);
    }
    for (; !unfilled_.empty(); unfilled_.pop_front()) fill(unfilled_.front());
    result_.patterns.resize(signature_.inputs.size());
    result_.held.resize(signature_.inputs.size());
    return std::move(result_);
  }

 private:
  // Types.

  Object saved_type(size_t type) const { return items(resolved_.types)[type]; }
  Object stand_in(size_t type) const { return roots_.keep(named_field(saved_type(type), "stand_in")); }

  Object plain_type(size_t type) const {
    const Object found = stand_in(type);
    require(jl_isbits(raw(found)) && jl_datatype_size(found) == program_.types[type].size,
            "plain data of the stated size");
    return found;
  }

  Object number(const saved::Data& data) const {
    const saved::Source& source = data.source;
    if (source.kind == saved::Source::Kind::kLiteral)
      return roots_.from_bytes(plain_type(data.type), source.literal.data());
    const std::optional<saved::Bytes>& contents = program_.inputs[source.index].contents;
    require(contents.has_value(), "a number that the file holds");
    return roots_.from_bytes(plain_type(data.type), contents.value().data());
  }

  bool is_fixed(const saved::Data& data) const {
    return data.source.kind == saved::Source::Kind::kLiteral ||
           (data.source.kind == saved::Source::Kind::kInput &&
            program_.inputs[data.source.index].role == saved::Input::Role::kFixed);
  }

  bool is_mutable(const Node& node) const {
    const bool has_fields = node.kind == Node::Kind::kStruct || node.kind == Node::Kind::kUnread;
    return node.is_storage || node.kind == Node::Kind::kArray || (has_fields && program_.types[node.type].is_mutable);
  }

  void count_part() { require(++parts_ <= kMostParts, "fewer parts"); }

  // Inputs.

  size_t add(Input input, Check check, Object expected = nullptr, Pattern pattern = {}) {
    count_part();
    input.check = check;
    input.expected = expected;
    signature_.inputs.push_back(std::move(input));
    result_.patterns.resize(signature_.inputs.size(), pattern);
    return signature_.inputs.size() - 1;
  }

  static Input root(Source source, std::string path, size_t index = 0, Object function = nullptr,
                    Object finish = nullptr) {
    Input input;
    input.source = source;
    input.path = std::move(path);
    input.index = index;
    input.root = function;
    input.name = finish;
    return input;
  }

  Input part(Source source, size_t parent, size_t index, const std::string& suffix = "") const {
    Input input = root(source, signature_.inputs[parent].path + suffix, index);
    input.parent = parent;
    return input;
  }

  void add_arguments() {
    add(root(Source::kArgument, "f", 0), Check::kAny);
    const size_t keywords = add(root(Source::kArgument, "", 1), Check::kAny);
    for (size_t position = 2, keyword = 0; const auto& [name, node, is_keyword] : program_.arguments) {
      match(node,
            is_keyword ? part(Source::kField, keywords, keyword++, name) : root(Source::kArgument, name, position++));
    }
    const std::span<const Object> generators = items(resolved_.generators);
    const std::string generator = "the random generator";
    if (program_.generator) match(*program_.generator, root(Source::kCall, generator, 0, generators[0], generators[1]));
    if (program_.random) match(*program_.random, root(Source::kCall, generator, 0, generators[2]));
    if (program_.seeded) match(*program_.seeded, root(Source::kCall, generator + "'s seed", 0, generators[3]));
  }

  // Depth first, so that an object has the name by which the compiler first came to it, but without recursion.
  void match(size_t node, Input input) {
    for (waiting_ = {{node, std::move(input)}}; !waiting_.empty();) {
      auto [next, place] = std::move(waiting_.back());
      waiting_.pop_back();
      const auto others = std::ssize(waiting_);
      const std::pair slot(place.parent, place.index);
      const bool is_part = place.is_part();
      const size_t added = add_input(next, std::move(place));
      if (is_part) slots_[slot] = added;
      std::reverse(waiting_.begin() + others, waiting_.end());
    }
  }

  size_t add_input(size_t n, Input input) {
    const Node& node = nodes_[n];
    if (node.kind == Node::Kind::kUndefined) return add(std::move(input), Check::kUndefined);
    if (node.kind == Node::Kind::kUnread && !is_mutable(node)) return add(std::move(input), Check::kAny);
    if (node.kind == Node::Kind::kAtom) {
      return add(std::move(input), Check::kIdentical, items(resolved_.atoms)[n], {saved_type(node.type), "atom"});
    }
    if (node.kind == Node::Kind::kNumber) return add_number(node.data[0], std::move(input));
    if (const auto seen = inputs_.find(n); seen != inputs_.end()) {
      input.alias = seen->second;
      return add(std::move(input), Check::kAlias, stand_in(node.type), pattern_of(node));
    }
    input.is_exclusive = node.is_exclusive;
    input.length = static_cast<int64_t>(node.length);
    const Check check = node.is_storage ? Check::kStorage : is_mutable(node) ? Check::kObject : Check::kType;
    const size_t self = add(std::move(input), check, stand_in(node.type), pattern_of(node));
    if (is_mutable(node)) inputs_[n] = self;
    if (node.kind == Node::Kind::kArray) {
      add_array_parts(node, self);
    } else if (node.is_storage) {
      add_elements(node, self);
    } else {
      add_fields(node, self);
    }
    return self;
  }

  Pattern pattern_of(const Node& node) const {
    if (node.kind == Node::Kind::kArray) return {saved_type(node.type), "array"};
    if (!node.is_storage) return {saved_type(node.type), node.new_parts.empty() ? "struct" : "changed"};
    if (node.data.empty() && !node.new_data) return {saved_type(node.type), "storage"};
    const size_t element = (node.data.empty() ? *node.new_data : node.data[0]).type;
    plain_type(element);
    return {saved_type(element), "elements"};
  }

  size_t add_number(const saved::Data& data, Input input) {
    const Pattern pattern{saved_type(data.type), "number"};
    if (is_fixed(data)) return add(std::move(input), Check::kIdentical, number(data), pattern);
    return give(data, add(std::move(input), Check::kType, plain_type(data.type), pattern));
  }

  size_t give(const saved::Data& data, size_t input) {
    require(data.source.kind == saved::Source::Kind::kInput, "an input for an argument's data");
    return givers_[data.source.index] = input;
  }

  void add_array_parts(const Node& array, size_t self) {
    const Node& window = nodes_[array.parts[0]];
    require(window.kind == Node::Kind::kWindow && nodes_[window.parts[1]].is_storage, "a window on a storage");
    const Node& storage = nodes_[window.parts[1]];
    const std::optional<size_t> varying = varying_input(storage);
    Input size = part(Source::kSize, self, 1);
    size.dims = varying ? program_.inputs[*varying].dims : state_.integers(state_.at(array.parts[1]));
    if (varying) size.least = program_.inputs[*varying].least;
    require(formats::byte_count(size.dims, 1) == storage.length, "an array of all its storage");
    require(!varying || array.new_parts.empty(), "no change to a size that varies");
    const size_t added = slots_[{self, 1}] =
        add(std::move(size), Check::kSize, varying ? nullptr : describe(array.parts[1]).object);
    if (varying) add_extents(*varying, added);
    Input elements = part(Source::kStorage, self, 0);
    elements.is_padded = varying.has_value();
    waiting_.emplace_back(window.parts[1], std::move(elements));
  }

  // The file's input that has the elements of a storage, if its size varies.
  std::optional<size_t> varying_input(const Node& storage) const {
    if (storage.data.empty() || storage.data[0].source.kind != saved::Source::Kind::kInput) return std::nullopt;
    const size_t input = storage.data[0].source.index;
    return program_.inputs[input].least.empty() ? std::nullopt : std::optional(input);
  }

  void add_extents(size_t array, size_t size) {
    for (size_t i = array + 1; i < program_.inputs.size(); ++i) {
      const saved::Input& extent = program_.inputs[i];
      if (extent.role != saved::Input::Role::kExtent || extent.array != array) continue;
      givers_[i] = add(part(Source::kExtent, size, extent.dimension), Check::kAny);
    }
  }

  void add_elements(const Node& storage, size_t self) {
    if (!storage.data.empty()) give(storage.data[0], self);
    for (size_t i = 0; i < storage.parts.size(); ++i) {
      const Node& element = nodes_[storage.parts[i]];
      if (element.kind == Node::Kind::kUnread && !is_mutable(element) && !storage.new_parts.contains(i)) continue;
      waiting_.emplace_back(storage.parts[i], part(Source::kElement, self, i, fmt::format("[{}]", i + 1)));
    }
  }

  void add_fields(const Node& node, size_t self) {
    require(node.kind == Node::Kind::kStruct || node.parts.empty(), "an object in the arguments");
    const saved::Type& type = program_.types[node.type];
    const bool is_tuple = type.form == saved::Type::Form::kTuple;
    for (size_t i = 0; i < node.parts.size(); ++i) {
      Input field = part(Source::kField, self, i, is_tuple ? fmt::format("[{}]", i + 1) : "." + type.fields[i]);
      if (!is_tuple) field.name = field_name(node.type, i);
      waiting_.emplace_back(node.parts[i], std::move(field));
    }
  }

  Object field_name(size_t type, size_t i) const { return roots_.element(named_field(saved_type(type), "fields"), i); }

  void add_parameters() {
    for (const auto& [input, offset, type] : program_.parameters) {
      const size_t bytes = saved::byte_count(type);
      const auto giver = givers_.find(input);
      if (giver == givers_.end()) {
        require(held_[input].has_value(), "a source for each parameter");
        signature_.parameters.push_back(
            add(root(Source::kConstant, program_.inputs[input].name, 0, nothing()), Check::kAny));
        result_.held.resize(signature_.inputs.size());
        result_.held.back() = held_[input].value().slice(offset, bytes);
      } else if (bytes == program_.inputs[input].bytes) {
        signature_.parameters.push_back(giver->second);
      } else {
        const std::vector<saved::Column>& columns = program_.types[program_.inputs[input].type].columns;
        require(signature_.inputs[giver->second].check == Check::kType && columns.size() == 1 &&
                    is_complex(columns[0].dtype) && 2 * bytes == program_.inputs[input].bytes,
                "a whole input, or half of a complex number");
        signature_.parameters.push_back(add(part(Source::kField, giver->second, offset > 0 ? 1 : 0), Check::kAny));
      }
    }
  }

  // Recipes.

  Recipe outcome() {
    if (!program_.thrown) return describe(program_.returned.value());
    Recipe thrown{Recipe::Kind::kThrow, nullptr, 0, {exception(*program_.thrown)}};
    if (!program_.returned) return thrown;
    return {Recipe::Kind::kChoice, nullptr, program_.status.value(), {std::move(thrown), describe(*program_.returned)}};
  }

  Recipe exception(size_t n) {
    const Node& node = nodes_[n];
    if (node.kind != Node::Kind::kChoice) {
      return {Recipe::Kind::kCall,
              nullptr,
              0,
              {constant(callbacks().saved_exception), constant(saved_type(node.type)), describe(n)}};
    }
    count_part();
    Recipe choice{Recipe::Kind::kChoice, nullptr, node.selector.value()};
    for (const size_t option : node.parts) choice.parts.push_back(exception(option));
    return choice;
  }

  static Recipe constant(Object object) { return {Recipe::Kind::kConstant, object}; }

  // `is_whole` if the node is, or is within, the window of an Array on all of its storage.
  Recipe describe(size_t n, bool is_whole = false) {
    count_part();
    const Node& node = nodes_[n];
    if (is_mutable(node)) {
      const size_t index = mutable_for(n);
      signature_.mutables[index].is_whole &= is_whole;
      return {Recipe::Kind::kMutable, nullptr, index};
    }
    if (const auto known = constants_.find(n); known != constants_.end()) return constant(known->second);
    Recipe recipe = describe_immutable(n, is_whole);
    const auto is_constant = [](const Recipe& each) { return each.kind == Recipe::Kind::kConstant; };
    if (recipe.kind == Recipe::Kind::kStruct && std::ranges::all_of(recipe.parts, is_constant)) {
      Objects fields;
      for (const Recipe& field : recipe.parts) fields.push_back(field.object);
      recipe = constant(roots_.call(recipe.object, {roots_.vector(fields)}));
    }
    if (is_constant(recipe)) constants_[n] = recipe.object;
    return recipe;
  }

  Recipe describe_immutable(size_t n, bool is_whole) {
    using enum Node::Kind;
    const Node& node = nodes_[n];
    if (node.kind == kUndefined || node.kind == kUnread) return {};
    if (node.kind == kAtom) return constant(roots_.call(callbacks().saved_atom, {items(resolved_.atoms)[n]}));
    if (node.kind == kNumber) return describe_number(node.data[0]);
    Recipe recipe{Recipe::Kind::kStruct, saved_type(node.type)};
    if (node.kind == kWindow) recipe = {Recipe::Kind::kMemoryRef};
    if (node.kind == kChoice) recipe = {Recipe::Kind::kChoice, nullptr, node.selector.value()};
    if (node.kind == kCall) {
      recipe = {Recipe::Kind::kCall,
                nullptr,
                0,
                {constant(roots_.call(callbacks().string_function, {roots_.string(node.text)}))}};
    }
    for (const size_t each : node.parts) recipe.parts.push_back(describe(each, is_whole));
    return recipe;
  }

  Recipe describe_number(const saved::Data& data) const {
    if (data.source.kind != saved::Source::Kind::kResult) return constant(number(data));
    require(program_.types[data.type].size <= sizeof(int64_t), "a scalar");
    return {Recipe::Kind::kScalar, plain_type(data.type), data.source.index};
  }

  // Its parts are described later, so that a long chain of objects takes no recursion.
  size_t mutable_for(size_t n) {
    const auto [known, is_new] = mutables_.try_emplace(n, signature_.mutables.size());
    if (is_new) signature_.mutables.emplace_back(), unfilled_.push_back(n);
    return known->second;
  }

  void fill(size_t n) {
    Mutable object = inputs_.contains(n) ? changes_to(n) : new_object(n);
    object.length = static_cast<int64_t>(nodes_[n].length);
    object.is_whole = signature_.mutables[mutables_.at(n)].is_whole;
    signature_.mutables[mutables_.at(n)] = std::move(object);
  }

  Mutable changes_to(size_t n) {
    const Node& node = nodes_[n];
    Mutable object;
    object.type = handle(node.is_storage ? jl_memory_any_type : raw(handle(jl_any_type)));
    object.input = inputs_.at(n);
    object.footprint = node.footprint;
    require(!node.new_data || !varying_input(node) || node.footprint.kind == signature::Footprint::Kind::kChangedBytes,
            "an array of varying size to be compared with its copy");
    if (node.new_data) object.data = {result_data(*node.new_data)};
    for (const auto& [position, value] : node.new_parts) {
      object.slots.emplace_back(position, describe(value));
      object.slot_inputs.push_back(slots_.at({inputs_.at(n), position}));
    }
    return object;
  }

  Mutable new_object(size_t n) {
    const Node& node = nodes_[n];
    require(node.kind != Node::Kind::kUnread, "no unread object outside the arguments");
    Mutable object;
    object.type = node.is_storage ? stand_in(node.type) : saved_type(node.type);
    require(!node.is_storage || jl_is_genericmemory_type(raw(object.type)), "a Memory for a storage");
    object.tags = node.selector;
    for (const saved::Data& data : node.data) {
      if (data.source.kind == saved::Source::Kind::kResult) {
        object.data.push_back(result_data(data));
        continue;
      }
      require(data.source.kind == saved::Source::Kind::kInput && held_[data.source.index] &&
                  handle(jl_tparam1(object.type)) == plain_type(data.type),
              "elements that the file holds");
      object.stored = held_[data.source.index].value().view;
    }
    const bool is_whole = node.kind == Node::Kind::kArray && fills_its_storage(n);
    for (size_t i = 0; i < node.parts.size(); ++i) object.slots.emplace_back(i, describe(node.parts[i], is_whole));
    return object;
  }

  Mutable::Data result_data(const saved::Data& data) const {
    require(data.source.kind == saved::Source::Kind::kResult, "a result for new elements");
    return {plain_type(data.type), data.source.index};
  }

  bool fills_its_storage(size_t array) const {
    try {
      const saved::Elements elements = state_.elements(state_.at(array));
      return elements.first == 0 && elements.count() == elements.storage.node->length;
    } catch (const saved::NotYetKnown&) {
      return false;
    }
  }

  Roots& roots_;
  const saved::Program& program_;
  const std::vector<Node>& nodes_ = program_.nodes;
  const saved::Contents& held_;
  const Resolved& resolved_;
  const saved::State state_;
  NodeSignature result_;
  signature::Signature& signature_ = result_.signature;
  size_t parts_ = 0;

  std::vector<std::pair<size_t, Input>> waiting_;      // nodes to match, each with its place
  std::map<size_t, size_t> inputs_;                    // by mutable node
  std::map<size_t, size_t> givers_;                    // by the file's input, the signature's that has its data
  std::map<std::pair<size_t, size_t>, size_t> slots_;  // inputs, by parent and position

  std::map<size_t, size_t> mutables_;  // by node
  std::deque<size_t> unfilled_;
  std::map<size_t, Object> constants_;  // by node
};

}  // namespace

NodeSignature signature_of(Roots& roots, const saved::Program& program, const saved::Contents& held,
                           const Resolved& resolved) {
  try {
    return Converter(roots, program, held, resolved).run();
  } catch (const saved::NotYetKnown&) {
    throw formats::Error("the program's manifest is not valid: an argument's size depends on a result");
  }
}

}  // namespace offload::julia
