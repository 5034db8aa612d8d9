#include "core/transforms/words.h"

namespace offload::transforms {
namespace {

using namespace ir;
using enum Element;

Element bits_of(Element element) { return element == kI1 ? kI1 : integer_of_width(width(element)); }

}  // namespace

ValueId store_words(Builder& b, const Values& scalars) {
  ValueId words = b.add(Undefined{{kI64, {std::ssize(scalars)}}});
  for (int64_t position = 0; const ValueId scalar : scalars) {
    const ValueId bits = b.add(Bitcast{bits_of(b.type(scalar).element)}, {scalar});
    const ValueId word = b.add(Convert{kI64, /*is_unsigned=*/true}, {bits});
    words = b.store(words, b.integer(position++), word, b.boolean(true));
  }
  return words;
}

ValueId load_word(Builder& b, ValueId words, size_t position, Element element) {
  const ValueId word = b.load(words, b.integer(static_cast<int64_t>(position)));
  if (element == kI1) return b.apply(Function::kLt, {b.integer(0), word});
  return b.add(Bitcast{element}, {b.add(Convert{bits_of(element)}, {word})});
}

}  // namespace offload::transforms
