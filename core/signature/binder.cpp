#include "core/signature/binder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

namespace offload::signature {
namespace {

using Check = Input::Check;
using Kind = Mismatch::Kind;
using Source = Input::Source;

std::string spell(std::span<const int64_t> least, std::span<const int64_t> most) {
  std::vector<std::string> parts(most.size());
  for (size_t d = 0; d < most.size(); ++d)
    parts[d] = least[d] == most[d] ? fmt::to_string(most[d]) : fmt::format("{}:{}", least[d], most[d]);
  return fmt::format("size ({}{})", fmt::join(parts, ", "), parts.size() == 1 ? "," : "");
}

enum class Sizes : uint8_t { kAsCompiled, kAny };

class Binder {
 public:
  Binder(std::span<const Input> inputs, Caller& caller) : inputs_(inputs), caller_(caller) {
    bound_.reserve(inputs.size());
  }

  std::vector<Bound> bind(Sizes sizes) && {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Object object = bound_.emplace_back(fetch(i)).object;
      const bool is_free = sizes == Sizes::kAny && (inputs_[i].could_vary || inputs_[i].source == Source::kExtent);
      if (!is_free) test(i, object);
    }
    test_overlaps();
    return std::move(bound_);
  }

  std::vector<Bound> find() && {
    for (const Input& input : inputs_) {
      const bool is_made = input.source == Source::kCall || input.source == Source::kPacked ||
                           (input.is_part() && !bound_[input.parent].object);
      bound_.push_back(is_made ? Bound{} : fetch(bound_.size()));
    }
    return std::move(bound_);
  }

 private:
  // The bytes that a mutable input owns.
  struct Extent {
    const char* begin = nullptr;
    const char* end = nullptr;
    size_t input = 0;
  };

  Bound fetch(size_t i) {
    const Input& input = inputs_[i];
    const Bound parent = input.is_part() ? bound_[input.parent] : Bound{};
    if (input.source == Source::kStorage) return {parent.object, parent.is_resident};
    if (input.source == Source::kSize) return {input.expected, parent.is_resident};
    if (input.source == Source::kExtent) return {bound_[inputs_[input.parent].parent].object, parent.is_resident};
    return caller_.fetch(i, parent);
  }

  void test(size_t i, Object object) {
    const Input& input = inputs_[i];
    if (input.check == Check::kAny) return;
    if (input.check == Check::kSize) return test_size(i);
    if (input.source == Source::kExtent) return test_tie(i);
    if (!object != (input.check == Check::kUndefined)) {
      throw Mismatch::of(Kind::kDefined, i,
                         object ? Difference{"defined", "undefined"} : Difference{"missing", "one that is defined"});
    }
    if (!object) return;
    if (input.check == Check::kIdentical) return require(Kind::kValue, i, caller_.compare_value(i, object));
    require(Kind::kType, i, caller_.compare_type(i, object));
    if (input.check == Check::kAlias) test_alias(i, object);
    if (input.check == Check::kStorage) test_storage(i, caller_.elements_of(object));
    if (input.check == Check::kObject) {
      extents_.push_back({reinterpret_cast<char*>(object), reinterpret_cast<char*>(object) + 1, i});
    }
  }

  static void require(Kind kind, size_t i, const std::optional<Difference>& difference) {
    if (difference) throw Mismatch::of(kind, i, *difference);
  }

  void test_size(size_t i) const {
    const std::span<const int64_t> size = caller_.size_of(bound_[inputs_[i].parent].object);
    const ir::Dims& most = inputs_[i].dims;
    const ir::Dims& least = inputs_[i].least.empty() ? most : inputs_[i].least;
    if (std::ranges::equal(least, size, std::less_equal()) && std::ranges::equal(size, most, std::less_equal())) return;
    Mismatch mismatch = Mismatch::of(Kind::kSize, i, {"of " + spell(size, size), spell(least, most)});
    mismatch.size.assign(size.begin(), size.end());
    throw Mismatch(std::move(mismatch));
  }

  void test_tie(size_t i) const {
    const auto extent = [&](size_t input) { return caller_.size_of(bound_[input].object)[inputs_[input].index]; };
    const Input& other = inputs_[inputs_[i].alias];
    if (extent(i) == extent(inputs_[i].alias)) return;
    throw Mismatch::of(Kind::kSize, i,
                       {fmt::format("of length {} in dimension {}", extent(i), inputs_[i].index + 1),
                        fmt::format("the length of {} in dimension {}", other.path, other.index + 1)});
  }

  void test_storage(size_t i, const Elements& elements) {
    // An Array has its size tested before any element is fetched, and that makes a better message.
    if (inputs_[i].source != Source::kStorage && elements.length != inputs_[i].length) {
      throw Mismatch::of(Kind::kLength, i,
                         {fmt::format("of length {}", elements.length), fmt::format("length {}", inputs_[i].length)});
    }
    if (elements.length > 0)
      extents_.push_back({elements.data, elements.data + std::max<size_t>(elements.bytes, 1), i});
  }

  void test_alias(size_t i, Object object) const {
    const Input& first = inputs_[inputs_[i].alias];
    const Object other = bound_[inputs_[i].alias].object;
    const auto identity = [&](Object storage) {
      const Elements elements = caller_.elements_of(storage);
      return std::pair(elements.data, elements.length);
    };
    if (first.check == Check::kStorage ? identity(object) == identity(other) : object == other) return;
    throw Mismatch::of(Kind::kAlias, i, {"a separate object", "the same one as " + first.path});
  }

  void test_overlaps() {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].source != Source::kPacked || std::ranges::none_of(inputs_, &Input::is_exclusive)) continue;
      for (const auto& [data, length, bytes] : caller_.packed_from(bound_[i].object))
        extents_.push_back({data, data + bytes, i});
    }
    std::ranges::sort(extents_, {}, [](const Extent& extent) { return std::pair(extent.begin, extent.input); });
    for (auto a = extents_.begin(); a != extents_.end(); ++a) {
      for (auto b = a + 1; b != extents_.end() && b->begin < a->end; ++b) {
        if (!inputs_[a->input].is_exclusive && !inputs_[b->input].is_exclusive) continue;
        throw Mismatch{Kind::kOverlap, a->input,
                       fmt::format("and {} share memory, but the program was compiled for separate objects",
                                   inputs_[b->input].path)};
      }
    }
  }

  std::span<const Input> inputs_;
  Caller& caller_;
  std::vector<Bound> bound_;
  std::vector<Extent> extents_;
};

}  // namespace

Mismatch Mismatch::of(Kind kind, size_t input, const Difference& difference) {
  return {kind, input,
          fmt::format("is {}, but the program was compiled for {}", difference.found, difference.expected)};
}

std::vector<Bound> bind(std::span<const Input> inputs, Caller& caller) {
  return Binder(inputs, caller).bind(Sizes::kAsCompiled);
}

std::vector<Bound> bind_any_sizes(std::span<const Input> inputs, Caller& caller) {
  return Binder(inputs, caller).bind(Sizes::kAny);
}

std::vector<Bound> find(std::span<const Input> inputs, Caller& caller) { return Binder(inputs, caller).find(); }

}  // namespace offload::signature
