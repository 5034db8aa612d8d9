#include "core/julia/bind.h"

#include <fmt/format.h>

#include <algorithm>

namespace offload::julia {
namespace {

using eval::Input;
using Check = Input::Check;
using Source = Input::Source;

class Binder {
 public:
  Binder(Roots& roots, const std::vector<Input>& inputs) : roots_(roots), inputs_(inputs) {}

  std::vector<Bound> run(std::span<const Object> call) && {
    const auto expected = std::ranges::count(inputs_, Source::kArgument, &Input::source);
    if (expected != std::ssize(call)) {
      throw Mismatch{fmt::format("it takes {} arguments, not {}", expected - 2, call.size() - 2)};
    }
    bound_.reserve(inputs_.size());
    extents_.reserve(inputs_.size());
    for (const Input& input : inputs_) {
      bound_.push_back(unwrap(fetch(input, call)));
      test(input, bound_.back().object);
    }
    test_overlaps();
    return std::move(bound_);
  }

  std::vector<Bound> find(std::span<const Object> call) && {
    for (const Input& input : inputs_) {
      const bool is_part = input.source == Source::kField || input.source == Source::kElement;
      const bool is_made = input.source == Source::kCall || (is_part && !bound_[input.parent].object);
      bound_.push_back(is_made ? Bound{} : unwrap(fetch(input, call)));
    }
    return std::move(bound_);
  }

 private:
  // The bytes that a mutable input owns.
  struct Extent {
    const char* begin = nullptr;
    const char* end = nullptr;
    const Input* input = nullptr;
  };

  Bound unwrap(Bound found) {
    return found.object && is_on_device(found.object) ? Bound{roots_.unwrap(found.object), true, true} : found;
  }

  Bound fetch(const Input& input, std::span<const Object> call) {
    switch (input.source) {
      case Source::kArgument:
        return {call[input.index]};
      case Source::kConstant:
        return {input.root};
      case Source::kCall:
        return {roots_.call(input.root, {})};
      case Source::kGlobal: {
        const Object found = roots_.call(callbacks().global_value, {input.root, input.name});
        return {jl_svec_len(found) > 0 ? handle(jl_svecref(found, 0)) : nullptr};
      }
      case Source::kField:
        return {roots_.field(bound_[input.parent].object, input.index), bound_[input.parent].is_resident};
      case Source::kElement:
        return {roots_.element(bound_[input.parent].object, input.index), bound_[input.parent].is_resident};
      case Source::kStorage:
        break;
    }
    return {bound_[input.parent].object, bound_[input.parent].is_resident};
  }

  void test(const Input& input, Object object) {
    if (!object != (input.check == Check::kUndefined))
      fail(input, object ? "defined" : "undefined", object ? "undefined" : "defined");
    if (!object) return;
    if (input.check == Check::kIdentical) {
      if (jl_egal(raw(object), raw(input.expected))) return;
      // One of another type may hold stand-ins, which must not be printed.
      const bool is_shown = type_of(object) == type_of(input.expected) || jl_isbits(raw(type_of(object)));
      fail(input, is_shown ? show(object) : "a " + show(type_of(object)), show(input.expected));
    }
    if (input.source != Source::kStorage && type_of(object) != input.expected) {
      const Object type = roots_.call(callbacks().unwrapped_type, {type_of(object)});
      if (type != input.expected) fail(input, "a " + show(type), "a " + show(input.expected));
    }
    if (input.check == Check::kAlias && !is_same(object, inputs_[input.alias], bound_[input.alias].object)) {
      fail(input, "a separate object", "the same one as " + inputs_[input.alias].path);
    }
    if (input.check == Check::kObject) {
      extents_.push_back({reinterpret_cast<char*>(object), reinterpret_cast<char*>(object) + 1, &input});
    }
    if (input.check != Check::kStorage) return;
    const Elements elements = elements_of(object);
    // An Array's size is tested next, and makes a better message.
    if (input.source != Source::kStorage && elements.length != input.length) {
      fail(input, fmt::format("of length {}", elements.length), fmt::format("length {}", input.length));
    }
    if (elements.length > 0)
      extents_.push_back({elements.data, elements.data + std::max<size_t>(elements.bytes, 1), &input});
  }

  static bool is_same(Object object, const Input& first, Object other) {
    if (first.check != Check::kStorage) return object == other;
    return elements_of(object).data == elements_of(other).data &&
           elements_of(object).length == elements_of(other).length;
  }

  void test_overlaps() {
    std::ranges::sort(extents_, {}, &Extent::begin);
    for (auto a = extents_.begin(); a != extents_.end(); ++a) {
      for (auto b = a + 1; b != extents_.end() && b->begin < a->end; ++b) {
        if (!a->input->is_exclusive && !b->input->is_exclusive) continue;
        throw Mismatch{fmt::format("{} and {} share memory, but the program was compiled for separate objects",
                                   a->input->path, b->input->path)};
      }
    }
  }

  std::string show(Object value) { return text_of(roots_.call(callbacks().show, {value})); }

  [[noreturn]] static void fail(const Input& input, const std::string& got, const std::string& expected) {
    throw Mismatch{fmt::format("{} is {}, but the program was compiled for {}", input.path, got, expected)};
  }

  Roots& roots_;
  const std::vector<Input>& inputs_;
  std::vector<Bound> bound_;
  std::vector<Extent> extents_;
};

}  // namespace

std::vector<Bound> bind_inputs(Roots& roots, const eval::Interface& interface, std::span<const Object> call) {
  return Binder(roots, interface.inputs).run(call);
}

std::vector<Bound> find_inputs(Roots& roots, const eval::Interface& interface, std::span<const Object> call) {
  return Binder(roots, interface.inputs).find(call);
}

}  // namespace offload::julia
