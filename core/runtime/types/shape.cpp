#include "core/runtime/types/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string_view>

#include "core/runtime/types/error.h"

namespace offload::runtime {
namespace {

struct ElementTraits {
  std::string_view name;
  int64_t bytes;
};

ElementTraits traits(ElementType element) {
  switch (element) {
    case ElementType::kPred:
      return {"pred", 1};
    case ElementType::kS8:
      return {"s8", 1};
    case ElementType::kS16:
      return {"s16", 2};
    case ElementType::kS32:
      return {"s32", 4};
    case ElementType::kS64:
      return {"s64", 8};
    case ElementType::kF16:
      return {"f16", 2};
    case ElementType::kBF16:
      return {"bf16", 2};
    case ElementType::kF32:
      return {"f32", 4};
    case ElementType::kF64:
      return {"f64", 8};
  }
  throw Error("invalid element type");
}

}  // namespace

size_t Shape::bytes() const {
  int64_t total = traits(element).bytes;
  for (int64_t dim : dims) {
    if (dim < 0 || __builtin_mul_overflow(total, dim, &total)) {
      throw Error(fmt::format("no array can have the shape {}", to_string(*this)));
    }
  }
  return static_cast<size_t>(total);
}

std::string to_string(const Shape& shape) {
  return fmt::format("{}[{}]", traits(shape.element).name, fmt::join(shape.dims, ","));
}

}  // namespace offload::runtime
