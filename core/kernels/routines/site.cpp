#include "core/kernels/routines/site.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace offload::kernels {
namespace {

size_t element_bytes(Element element) { return static_cast<size_t>(width(element)) / 8; }

// Calls `use` with the floats in some bytes.
auto with_floats(std::span<std::byte> bytes, Element element, const auto& use) {
  void* const data = bytes.data();
  if (element == Element::kF32) return use(std::span(static_cast<float*>(data), bytes.size() / sizeof(float)));
  return use(std::span(static_cast<double*>(data), bytes.size() / sizeof(double)));
}

}  // namespace

Site::Site(const Call& call, size_t lane, std::string_view letters, bool is_complex)
    : call_(call), lane_(lane), letters_(letters), is_complex_(is_complex), real_(call.operands.at(0).element) {
  require(real_ == Element::kF32 || real_ == Element::kF64, "the first operand must hold f32 or f64");
}

size_t Site::bytes_of(Kind kind) const {
  return kind == Kind::kInteger ? sizeof(int64_t)
                                : element_bytes(real_) * (kind == Kind::kNumber && is_complex_ ? 2 : 1);
}

char Site::letter(size_t position, std::string_view allowed) const {
  require(position < letters_.size() && allowed.find(letters_[position]) != std::string_view::npos,
          "option {} of {:?} must be one of {}", position, letters_, allowed);
  return letters_[position];
}

std::span<std::byte> Site::bytes(const Array& array) const {
  const size_t size = array.dimensions[1] * array.dimensions[2] * element_bytes(array.element);
  return {static_cast<std::byte*>(array.data) + (array.dimensions[0] == 1 ? 0 : lane_ * size), size};
}

Matrix Site::view(const Array& array, Kind kind) const {
  require(array.element == (kind == Kind::kInteger ? Element::kI64 : real_), "an array has the wrong element type");
  const size_t rows = array.dimensions[2] * element_bytes(array.element) / bytes_of(kind);
  return {bytes(array).data(), static_cast<int64_t>(rows), static_cast<int64_t>(array.dimensions[1])};
}

int64_t& Site::status() const {
  return *static_cast<int64_t*>(vector(out(call_.results.size() - 1, Kind::kInteger), 1));
}

double Site::read_real(const void* reals, int64_t i) const {
  return is_double() ? static_cast<const double*>(reals)[i] : static_cast<double>(static_cast<const float*>(reals)[i]);
}

void Site::write_real(void* reals, int64_t i, double value) const {
  if (is_double()) {
    static_cast<double*>(reals)[i] = value;
  } else {
    static_cast<float*>(reals)[i] = static_cast<float>(value);
  }
}

void Site::take_over(size_t count) const {
  for (size_t i = 0; i < count; ++i) {
    const std::span from = bytes(call_.operands.at(i)), to = bytes(call_.results.at(i));
    require(from.size() == to.size(), "result {} must be like its operand", i);
    if (from.data() != to.data()) std::memcpy(to.data(), from.data(), to.size());
  }
}

bool Site::are_finite(size_t operands) const {
  return std::ranges::all_of(std::span(call_.operands).first(operands), [&](const Array& array) {
    return with_floats(bytes(array), real_, [](auto floats) {
      return std::ranges::all_of(floats, [](auto x) { return std::isfinite(x); });
    });
  });
}

void Site::give_nans() const {
  for (const Array& array : call_.results) {
    std::ranges::fill(bytes(array), std::byte{0});
    if (array.element == real_) with_floats(bytes(array), real_, [](auto floats) { std::ranges::fill(floats, NAN); });
  }
}

Matrix sized(Matrix matrix, int64_t rows, int64_t columns) {
  require(matrix.rows == rows && matrix.columns == columns, "expected a matrix of {} by {}, not {} by {}", rows,
          columns, matrix.rows, matrix.columns);
  return matrix;
}

}  // namespace offload::kernels
