// Direct solves with a sparse matrix, which is the operands (nzval, colptr, rowval) as Julia has them. The first letter
// is the method: Cholesky's from the Upper or the Lower triangle, LU for a General matrix, or Automatic: the first if
// the matrix is Hermitian and positive definite, and else the second.
//
// No array could hold the factors, since their size depends on the data. So they are kept here under a serial number.
// A solve takes the matrix too, and factorizes it again if they have been dropped.
#include <algorithm>
#include <array>
#include <complex>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include "core/kernels/routines/suitesparse.h"
#include "core/kernels/routines/tables.h"

namespace offload::kernels {
namespace {

using enum Kind;
using Factors = std::shared_ptr<const SparseFactors>;

// The factors that were used last stay whatever their size, and others within these limits.
constexpr size_t kMostKept = 16;
constexpr double kMostKeptBytes = 1 << 27;

class Shelf {
 public:
  static Shelf& shared() {
    static auto* const shelf = new Shelf;  // XLA's threads may outlive this library's statics.
    return *shelf;
  }

  int64_t new_serial() {
    const std::scoped_lock lock(mutex_);
    return ++serials_;
  }

  void keep(int64_t serial, Factors factors) {
    const std::scoped_lock lock(mutex_);
    kept_.emplace_front(serial, std::move(factors));
    double bytes = 0;
    auto end = std::next(kept_.begin());
    for (size_t count = 1; end != kept_.end() && count < kMostKept; ++end, ++count) {
      bytes += end->second->bytes;
      if (bytes > kMostKeptBytes) break;
    }
    kept_.erase(end, kept_.end());
  }

  Factors find(int64_t serial) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(kept_, serial, &Entry::first);
    if (found == kept_.end()) return nullptr;
    kept_.splice(kept_.begin(), kept_, found);
    return found->second;
  }

 private:
  using Entry = std::pair<int64_t, Factors>;

  std::mutex mutex_;
  int64_t serials_ = 0;
  std::list<Entry> kept_;  // the most recent first
};

// Nothing unless the positions are valid. They may come from a branch that is not taken.
std::optional<SparseMatrix> decode_matrix(const Site& s, size_t operand) {
  require(s.is_double(), "a sparse matrix must hold f64");
  const Matrix values = s.in(operand);
  const std::span starts = integers(s.in(operand + 1, kInteger));
  const std::span rows = integers(sized(s.in(operand + 2, kInteger), values.rows, values.columns));
  require(starts.size() > 1, "a sparse matrix must have a column");
  if (starts.front() != 1 || !std::ranges::is_sorted(starts) || starts.back() - 1 > values.count()) return std::nullopt;
  SparseMatrix matrix{{starts.begin(), starts.end()},
                      {rows.begin(), rows.begin() + starts.back() - 1},
                      static_cast<const double*>(values.data),
                      s.is_complex()};
  for (int64_t& start : matrix.starts) --start;
  for (size_t j = 0; j + 1 < starts.size(); ++j) {
    int64_t above = 0;
    for (auto row = matrix.rows.begin() + matrix.starts[j]; row < matrix.rows.begin() + matrix.starts[j + 1]; ++row) {
      if (*row <= above || *row > matrix.order()) return std::nullopt;
      above = (*row)--;
    }
  }
  return matrix;
}

// Each column's entries are met in their order as the mirror images of those in one row.
bool is_hermitian(const SparseMatrix& a) {
  const auto value = [&](int64_t k) {
    return a.is_complex ? std::complex(a.values[2 * k], a.values[2 * k + 1]) : std::complex(a.values[k]);
  };
  const int64_t* const rows = a.rows.data();
  std::vector<int64_t> cursors = a.starts;
  for (size_t j = 0; j + 1 < a.starts.size(); ++j) {
    for (int64_t k = a.starts[j]; k < a.starts[j + 1]; ++k) {
      const auto i = static_cast<size_t>(rows[k]);
      int64_t& mirror = cursors[i];
      while (mirror < a.starts[i + 1] && std::cmp_less(rows[mirror], j)) ++mirror;
      const bool is_stored = mirror < a.starts[i + 1] && std::cmp_equal(rows[mirror], j);
      if (value(k) != (is_stored ? std::conj(value(mirror)) : 0)) return false;
    }
  }
  return true;
}

Factors factorize(const Site& s, size_t operand, int64_t serial) {
  const char method = s.letter(0, "ULGA");
  const std::optional<SparseMatrix> matrix = decode_matrix(s, operand);
  if (!matrix || matrix->rows.empty()) return nullptr;
  Factors factors;
  if (method == 'A' ? is_hermitian(*matrix) : method != 'G') factors = factorize_cholesky(*matrix, method != 'L');
  if (!factors && (method == 'A' || method == 'G')) factors = factorize_lu(*matrix);
  if (factors) Shelf::shared().keep(serial, factors);
  return factors;
}

// (method), (nzval, colptr, rowval) -> serial, the logarithm of the determinant's size. If it fails, they are 0 and
// NaN.
void sparse_factorize(const Site& s) {
  const int64_t serial = Shelf::shared().new_serial();
  const Factors factors = factorize(s, 0, serial);
  if (!factors) return s.give_nans();
  integers(sized(s.out(0, kInteger), 1, 1))[0] = serial;
  s.write_real(vector(s.out(1, kReal), 1), 0, factors->log_determinant);
}

// (method, trans), (b, nzval, colptr, rowval, serial) -> x
void sparse_solve(const Site& s) {
  const Matrix b = s.out(0);
  sized(s.in(2, kInteger), b.rows + 1, 1);
  const int64_t serial = integers(sized(s.in(4, kInteger), 1, 1))[0];
  Factors factors = Shelf::shared().find(serial);
  if (!factors && serial != 0) factors = factorize(s, 1, serial);
  if (!factors || factors->length != s.out(0, kReal).rows || !s.is_double()) return s.give_nans();
  factors->solve(s.letter(1, "NC") == 'C', static_cast<double*>(b.data), b.columns);
}

constexpr auto kRoutines = std::to_array<RoutineEntry>({
    {"sparse_factorize", sparse_factorize, 0},
    {"sparse_solve", sparse_solve},
});

}  // namespace

std::span<const RoutineEntry> sparse_routines() { return kRoutines; }

}  // namespace offload::kernels
