// One call of a routine, as its code sees it. The accessors throw std::invalid_argument for an array that is not as
// they say, so no library is handed one that is too small.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/kernels/descriptor/call.h"

namespace offload::kernels {

// What an array holds. A *number* is real or complex, as the routine is.
enum class Kind : uint8_t { kNumber, kReal, kInteger };

// In column-major order, with no gaps.
struct Matrix {
  void* data = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;

  int64_t count() const { return rows * columns; }
};

class Site {
 public:
  // The call's arrays have the shape [lanes, columns, rows]. An operand with one lane serves all.
  Site(const Call& call, size_t lane, std::string_view letters, bool is_complex);

  bool is_complex() const { return is_complex_; }
  bool is_double() const { return real_ == Element::kF64; }
  size_t bytes_of(Kind kind) const;

  // The option at a position, which must be one of those `allowed`.
  char letter(size_t position, std::string_view allowed) const;

  Matrix in(size_t i, Kind kind = Kind::kNumber) const { return view(call_.operands.at(i), kind); }
  Matrix out(size_t i, Kind kind = Kind::kNumber) const { return view(call_.results.at(i), kind); }
  // The last result, which is LAPACK's `info`.
  int64_t& status() const;

  // One of an array's real numbers, or parts of complex ones.
  double read_real(const void* reals, int64_t i) const;
  void write_real(void* reals, int64_t i, double value) const;

  // Starts the first results out as copies of the first operands.
  void take_over(size_t count) const;
  bool are_finite(size_t operands) const;
  // Makes each float of the results NaN, and each integer 0.
  void give_nans() const;

 private:
  std::span<std::byte> bytes(const Array& array) const;
  Matrix view(const Array& array, Kind kind) const;

  const Call& call_;
  size_t lane_;
  std::string_view letters_;
  bool is_complex_;
  Element real_;
};

Matrix sized(Matrix matrix, int64_t rows, int64_t columns);
inline Matrix square(Matrix matrix) { return sized(matrix, matrix.rows, matrix.rows); }
// The elements of a vector of that length.
inline void* vector(Matrix matrix, int64_t length) { return sized(matrix, length, 1).data; }
inline std::span<int64_t> integers(Matrix matrix) {
  return {static_cast<int64_t*>(matrix.data), static_cast<size_t>(matrix.count())};
}

struct RoutineEntry {
  std::string_view name;
  void (*run)(const Site&);
  // So many operands, from the first on, are updated in place to give as many results.
  size_t updated = 1;
  // A routine that iterates may never end on Infs or NaNs. It is not run on them, and gives NaNs.
  bool needs_finite = false;
};

}  // namespace offload::kernels
