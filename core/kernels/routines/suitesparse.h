// Factorizations of a square sparse matrix, by CHOLMOD and UMFPACK.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace offload::kernels {

// In compressed columns, with positions from 0 and each column's rows in order.
struct SparseMatrix {
  std::vector<int64_t> starts;
  std::vector<int64_t> rows;
  const double* values = nullptr;  // two for each entry if it is complex
  bool is_complex = false;

  int64_t order() const { return std::ssize(starts) - 1; }
};

class SparseFactors {
 public:
  explicit SparseFactors(const SparseMatrix& matrix) : length(matrix.order() * (matrix.is_complex ? 2 : 1)) {}
  SparseFactors(const SparseFactors&) = delete;
  SparseFactors& operator=(const SparseFactors&) = delete;
  virtual ~SparseFactors() = default;

  // Replaces each column of `x` by its solution with the matrix, or with its adjoint. Thread-safe.
  virtual void solve(bool is_adjoint, double* x, int64_t columns) const = 0;

  int64_t length;              // of a column, in doubles
  double log_determinant = 0;  // of its absolute value
  double bytes = 0;
};

// These give null if the matrix is not positive definite, or is singular. They throw std::bad_alloc.
std::unique_ptr<SparseFactors> factorize_cholesky(const SparseMatrix& matrix, bool is_upper);
std::unique_ptr<SparseFactors> factorize_lu(const SparseMatrix& matrix);

}  // namespace offload::kernels
