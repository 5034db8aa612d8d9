#include "core/saved/inputs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>
#include <ranges>

#include "core/saved/numbers.h"
#include "core/signature/binder.h"

namespace offload::saved {
namespace {

using formats::Tensor;
using Role = Input::Role;

std::vector<bool> inputs_read(const Program& program) {
  std::vector<bool> is_read(program.inputs.size());
  for (const Parameter& parameter : program.parameters) is_read[parameter.input] = true;
  std::vector<size_t> pending;
  if (program.returned) pending.push_back(*program.returned);
  for (const Node& node : program.nodes) {
    for (const auto& [position, part] : node.new_parts) pending.push_back(part);
  }
  for (std::vector<bool> seen(program.nodes.size()); !pending.empty();) {
    const size_t index = pending.back();
    pending.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    const Node& node = program.nodes[index];
    pending.insert(pending.end(), node.parts.begin(), node.parts.end());
    for (const auto& [type, source] : node.data) {
      if (source.kind == Source::Kind::kInput && !node.new_data) is_read[source.index] = true;
    }
  }
  for (size_t i = 0; i < is_read.size(); ++i) {
    if (program.inputs[i].role == Role::kExtent) is_read[program.inputs[i].array] = true;
  }
  return is_read;
}

std::string some_of(std::vector<std::string> names) {
  constexpr size_t kListed = 8;
  const size_t hidden = names.size() - std::min(names.size(), kListed);
  names.resize(names.size() - hidden);
  if (hidden > 0) names.push_back(fmt::format("and {} more", hidden));
  return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

// One tensor, as the only argument of a call. Its type is its dtype, and its value its bytes.
class TensorCaller : public signature::Caller {
 public:
  TensorCaller(const Tensor& given, const Tensor& expected) : given_(given), expected_(expected) {}

  // A tensor that the program is specialised on has its value tested too.
  std::vector<signature::Input> inputs(bool is_fixed, const Dims& least) const {
    using Check = signature::Input::Check;
    std::vector<signature::Input> all(is_fixed ? 3 : 2);
    all[0].check = Check::kType;
    all[1].source = signature::Input::Source::kSize;
    all[1].check = Check::kSize;
    all[1].dims = expected_.dims;
    all[1].least = least;
    if (is_fixed) all[2].check = Check::kIdentical;
    return all;
  }

 private:
  using Object = signature::Object;
  using Outcome = std::optional<signature::Difference>;

  signature::Bound fetch(size_t /*input*/, const signature::Bound& /*parent*/) override {
    return {reinterpret_cast<Object>(this)};
  }
  Outcome compare_type(size_t /*input*/, Object /*object*/) override {
    if (given_.dtype == expected_.dtype) return std::nullopt;
    return {{describe(given_.dtype, given_.dims), describe(expected_.dtype, expected_.dims)}};
  }
  Outcome compare_value(size_t /*input*/, Object /*object*/) override {
    return given_.bytes.view == expected_.bytes.view ? std::nullopt : Outcome({spell(given_), spell(expected_)});
  }
  std::span<const int64_t> size_of(Object /*array*/) const override { return given_.dims; }
  signature::Elements elements_of(Object /*storage*/) const override { return {}; }

  const Tensor& given_;
  const Tensor& expected_;
};

void check_fits(const Port& port, const Input& input, const Tensor& tensor) {
  const Dims& dims = port.slice.dims;
  const bool is_fixed = input.role == Role::kFixed;
  const Tensor expected = is_fixed ? gather(*input.contents, port.slice) : Tensor{port.slice.dtype, dims, {}, {}};
  TensorCaller caller(tensor, expected);
  try {
    signature::bind(caller.inputs(is_fixed, input.least), caller);
  } catch (const signature::Mismatch& mismatch) {
    const bool is_reversed = mismatch.kind == signature::Mismatch::Kind::kSize &&
                             std::ranges::equal(mismatch.size, dims | std::views::reverse);
    throw Error(fmt::format("{} {}{}", port.name, mismatch.complaint,
                            is_reversed ? "; indices are in Julia's order, so transpose it" : ""));
  }
}

}  // namespace

std::string heading(const Program& program, const Port& port) {
  const Dims& least = program.inputs[port.input].least;
  if (least.empty()) return fmt::format("{}::{}", port.name, describe(port.slice.dtype, port.slice.dims));
  std::vector<std::string> ranges;
  for (size_t d = 0; const int64_t most : port.slice.dims) {
    ranges.push_back(least[d] == most ? fmt::to_string(most) : fmt::format("{}:{}", least[d], most));
    ++d;
  }
  return fmt::format("{}::{}[{}]", port.name, info(port.slice.dtype).name, fmt::join(ranges, ", "));
}

std::vector<Port> ports_of(const Program& program) {
  constexpr size_t kMostPorts = size_t{1} << 20;
  const std::vector<bool> is_read = inputs_read(program);
  std::vector<Port> ports;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    const Input& input = program.inputs[i];
    const Type& type = program.types[input.type];
    for (const auto& [path, dtype, offset] : type.columns) {
      ports.push_back({input.name + path, i, {dtype, input.dims, offset, type.size, input.is_packed}, is_read[i]});
    }
    if (ports.size() > kMostPorts) throw Error(fmt::format("the program has more than {} inputs", kMostPorts));
  }
  return ports;
}

Tensors stored_tensors(const Program& program, bool with_constants) {
  Tensors tensors;
  for (const Port& port : ports_of(program)) {
    const Input& input = program.inputs[port.input];
    if (input.contents && (input.role == Role::kWeight || (with_constants && input.role == Role::kConstant))) {
      tensors[port.name] = gather(*input.contents, port.slice);
    }
  }
  return tensors;
}

Binding::Binding(const Program& program) : program_(program), ports_(ports_of(program)), given_(ports_.size()) {
  for (size_t i = 0; i < ports_.size(); ++i) {
    const Role role = program.inputs[ports_[i].input].role;
    if (role != Role::kConstant && role != Role::kExtent) named_[ports_[i].name] = i;
  }
}

const Port& Binding::port(const std::string& name) const {
  if (const auto found = named_.find(name); found != named_.end()) return ports_[found->second];
  std::vector<std::string> names;
  names.reserve(named_.size());
  for (const auto& [known, index] : named_) names.push_back(known);
  throw Error(fmt::format("the program has no input named {}; it has {}", name, some_of(names)));
}

void Binding::give(const std::string& name, Tensor tensor) {
  const Port& to = port(name);
  std::optional<Bytes>& given = given_[named_.at(name)];
  if (given) throw Error(name + " is given twice");
  tensor = with_normal_bools(in_order(std::move(tensor), formats::Order::kColumnMajor));
  check_fits(to, program_.inputs[to.input], tensor);
  if (!program_.inputs[to.input].least.empty()) note_size(to, tensor.dims);
  given = std::move(tensor.bytes);
}

void Binding::note_size(const Port& port, const Dims& size) {
  const Dims& known = sizes_.try_emplace(port.input, size).first->second;
  if (known == size) return;
  throw Error(fmt::format("{} is of size ({}), but another part of {} is of size ({})", port.name,
                          fmt::join(size, ", "), program_.inputs[port.input].name, fmt::join(known, ", ")));
}

std::vector<std::string> Binding::remaining(size_t count) const {
  std::vector<std::string> all, read, headings;
  for (size_t i = 0; i < ports_.size(); ++i) {
    const Input& input = program_.inputs[ports_[i].input];
    if (given_[i] || input.is_wrapped || (input.role != Role::kArgument && input.role != Role::kFixed)) continue;
    all.push_back(ports_[i].name);
    headings.push_back(heading(program_, ports_[i]));
    if (ports_[i].is_read && input.role == Role::kArgument) read.push_back(ports_[i].name);
  }
  if (count == 0) return {};
  if (count == all.size()) return all;
  if (count == read.size()) return read;
  throw Error(fmt::format("{} given without a name, but the program has {} left to take in order: {}",
                          count == 1 ? "1 input is" : fmt::format("{} inputs are", count), all.size(),
                          some_of(headings)));
}

Contents Binding::held() const { return assemble(false); }

Contents Binding::all(uint64_t seed) const {
  Contents contents = assemble(true);
  std::mt19937_64 random(seed);
  for (size_t i = 0; i < contents.size(); ++i) {
    if (program_.inputs[i].role != Role::kRandom) continue;
    const std::string word = formats::bytes_of<uint64_t>(random());
    if (!contents[i]) contents[i] = formats::copy_of(word);
  }
  return contents;
}

Contents Binding::assemble(bool with_arguments) const {
  Contents contents(program_.inputs.size());
  std::vector<std::string> missing;
  for (size_t i = 0, end = 0; i < contents.size(); ++i) {
    const Input& input = program_.inputs[i];
    const size_t first = std::exchange(end, end + program_.types[input.type].columns.size());
    const auto given = std::span(given_).subspan(first, end - first);
    const auto count = static_cast<size_t>(std::ranges::count_if(given, [](const auto& c) { return c.has_value(); }));
    if (!with_arguments && input.role != Role::kWeight && input.role != Role::kConstant) {
      if (count > 0) throw Error(input.name + " is an argument, and not a weight");
    } else if (input.role == Role::kExtent) {
      const auto size = sizes_.find(input.array);
      const Dims& known = size == sizes_.end() ? program_.inputs[input.array].least : size->second;
      contents[i] = formats::copy_of(formats::bytes_of(known[input.dimension]));
    } else if (count == 0 && (input.contents || input.bytes == 0)) {
      contents[i] = input.contents.value_or(Bytes{});
    } else if (count == 1 && given.size() == 1 && !input.is_packed && given[0]->size() == input.bytes) {
      contents[i] = given[0];
    } else if (count == given.size()) {
      formats::Block block(input.bytes);
      for (size_t p = first; p < end; ++p) scatter(*given_[p], ports_[p].slice, block.data());
      contents[i] = std::move(block).finish();
    } else if (count > 0 || input.role == Role::kWeight || (ports_[first].is_read && input.role == Role::kArgument)) {
      for (size_t p = first; p < end; ++p) {
        if (!given_[p]) missing.push_back(heading(program_, ports_[p]));
      }
    }
  }
  if (!missing.empty()) throw Error("these inputs are missing: " + some_of(missing));
  return contents;
}

}  // namespace offload::saved
