#include "core/backend/packing.h"

#include <utility>

#include "core/transforms/words.h"

namespace offload::backend {
namespace {

// Each buffer costs a call about a microsecond.
constexpr size_t kLeastScalars = 2;

}  // namespace

Packing::Packing(std::vector<std::optional<runtime::Shape>> scalars) : scalars_(std::move(scalars)) {
  size_t arrays = 0;
  for (const std::optional<runtime::Shape>& scalar : scalars_) positions_.push_back(scalar ? count_++ : arrays++);
  if (count_ < kLeastScalars) count_ = 0;
}

ir::Values Packing::add_inputs(ir::Builder& b, const ir::Types& types) const {
  ir::Values values(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    if (!contains(i)) values[i] = b.input(types[i]);
  }
  if (is_empty()) return values;
  const ir::ValueId vector = b.input({ir::Element::kI64, {static_cast<int64_t>(count_)}});
  for (size_t i = 0; i < types.size(); ++i) {
    if (contains(i)) values[i] = transforms::load_word(b, vector, positions_[i], types[i].element);
  }
  return values;
}

ir::Values Packing::pack(ir::Builder& b, const ir::Values& results) const {
  ir::Values packed;
  ir::Values scalars;
  for (size_t i = 0; i < results.size(); ++i) (contains(i) ? scalars : packed).push_back(results[i]);
  if (!is_empty()) packed.push_back(transforms::store_words(b, scalars));
  return packed;
}

std::vector<Layout> Packing::unpack(std::vector<Layout> layouts) const {
  if (is_empty()) return layouts;
  std::vector<Layout> all;
  for (size_t i = 0; const std::optional<runtime::Shape>& scalar : scalars_) {
    const size_t position = positions_[i++];
    all.push_back(scalar ? Layout{.shape = *scalar, .is_packed = true} : std::move(layouts[position]));
  }
  return all;
}

std::vector<const Array*> Packing::pack(std::span<const Array* const> arguments, std::optional<Array>& vector) const {
  std::vector<const Array*> packed;
  std::vector<int64_t> words(count_);
  for (size_t i = 0; i < arguments.size(); ++i)
    contains(i) ? arguments[i]->download(&words[positions_[i]]) : packed.push_back(arguments[i]);
  const runtime::Shape shape{runtime::ElementType::kS64, {std::ssize(words)}};
  packed.push_back(&vector.emplace(Array::upload(arguments[0]->device(), {shape}, words.data())));
  return packed;
}

std::vector<Array> Packing::unpack(std::vector<Array> results) const {
  if (is_empty()) return results;
  std::vector<int64_t> words(count_);
  results.back().download(words.data());
  std::vector<Array> all;
  all.reserve(scalars_.size());
  for (size_t i = 0; const std::optional<runtime::Shape>& scalar : scalars_) {
    const size_t position = positions_[i++];
    all.push_back(scalar
                      ? Array::upload(results.back().device(), {.shape = *scalar, .is_packed = true}, &words[position])
                      : std::move(results[position]));
  }
  return all;
}

}  // namespace offload::backend
