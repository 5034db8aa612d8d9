// Tensor types. Shapes are in Julia's order: dimension 0 varies fastest.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace offload::ir {

// A malformed graph. One that the compiler built itself is a bug in the compiler.
class Error : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

// Integers have no sign, as in Julia's intrinsics: an operation says how it reads them.
enum class Element : uint8_t { kI1, kI8, kI16, kI32, kI64, kF16, kBF16, kF32, kF64 };

std::string_view name(Element element);
std::optional<Element> element_named(std::string_view name);
int width(Element element);  // in bits
inline bool is_float(Element element) { return element >= Element::kF16; }
int fraction_width(Element element);  // the bits of a float that are neither sign nor exponent
Element integer_of_width(int bits);

// A scalar's bits in canonical form: sign-extended, except that i1 is 0 or 1.
int64_t canonical_bits(Element element, int64_t bits);
uint64_t zero_extend(Element element, int64_t bits);

// Conversions between a float's bits and its value. The value must be exactly representable.
int64_t float_bits(Element element, double value);
double float_value(Element element, int64_t bits);

using Dims = std::vector<int64_t>;

int64_t product(std::span<const int64_t> dims);
Dims join(Dims front, std::span<const int64_t> back);
Dims sequence(int64_t first, int64_t count);  // first, first + 1, ...
Dims dense_strides(std::span<const int64_t> shape);
Dims pick(const Dims& from, Dims positions);
Dims other_dims(const Dims& dims, int64_t rank);  // those below `rank` that are not among the increasing `dims`

// Whether the positions sum(strides * i), for i within `shape`, are evidently all different.
bool are_distinct(std::span<const int64_t> shape, std::span<const int64_t> strides);

struct Type {
  Element element = Element::kI1;
  Dims shape;

  int64_t rank() const { return std::ssize(shape); }
  int64_t count() const { return product(shape); }
  int64_t size(int64_t dim) const { return shape.at(static_cast<size_t>(dim)); }
  bool operator==(const Type&) const = default;
};

std::string to_string(const Type& type);  // "f32[3,4]", or "f32" for a scalar

}  // namespace offload::ir
