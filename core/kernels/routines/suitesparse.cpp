#include "core/kernels/routines/suitesparse.h"

#include <cholmod.h>
#include <fmt/format.h>
#include <umfpack.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <future>
#include <new>
#include <numbers>
#include <stdexcept>

#include "core/kernels/routines/library.h"
#include "core/kernels/support/subnormals.h"

namespace offload::kernels {
namespace {

// Their licence keeps them out of Offload's own archive.
constexpr const char* kRemedy = "Sparse factorizations need SuiteSparse 7: load SparseArrays in Julia, or install it.";

const Library& cholmod() {
  static const Library library("libcholmod.so.5", kRemedy);
  return library;
}

const Library& umfpack() {
  static const Library library("libumfpack.so.6", kRemedy);
  return library;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define OFFLOAD_IN(library, function) library().find<decltype(function)>(#function)

// Julia has SuiteSparse allocate through its collector, which a Julia thread must not enter while it waits for a run.
auto on_another_thread(const auto& function) {
  return std::async(std::launch::async,
                    [&] {
                      const KeepSubnormals scope;
                      return function();
                    })
      .get();
}

void check_status(const char* library, int status, int out_of_memory) {
  if (status == out_of_memory) throw std::bad_alloc();
  if (status < 0) throw std::runtime_error(fmt::format("{} failed with the status {}", library, status));
}

// CHOLMOD puts short OpenMP loops between its calls of BLAS. The idle threads of each then spin while those of the
// other need the cores, which can take ten times as long. The setting is the calling thread's own.
void keep_openmp_serial() {
  constexpr const char* kSetter = "omp_set_max_active_levels";
  if (cholmod().has(kSetter)) cholmod().find<void(int)>(kSetter)(0);
}

double conjugate(double x) { return x; }
std::complex<double> conjugate(std::complex<double> x) { return std::conj(x); }

// CHOLMOD's own solves allocate, so they could not run on the caller's thread.
template <class T>
class CholeskyFactors : public SparseFactors {
 public:
  CholeskyFactors(const SparseMatrix& matrix, bool is_upper)
      : SparseFactors(matrix), order_(static_cast<size_t>(matrix.order())) {
    keep_openmp_serial();
    OFFLOAD_IN(cholmod, cholmod_l_start)(&common_);
    common_.print = 0, common_.final_ll = 1, common_.quick_return_if_not_posdef = 1;
    cholmod_sparse a{};
    a.nrow = a.ncol = order_, a.nzmax = matrix.rows.size();
    // NOLINTBEGIN(cppcoreguidelines-pro-type-const-cast): it only reads them
    a.p = const_cast<int64_t*>(matrix.starts.data()), a.i = const_cast<int64_t*>(matrix.rows.data());
    a.x = const_cast<double*>(matrix.values);
    // NOLINTEND(cppcoreguidelines-pro-type-const-cast)
    a.stype = is_upper ? 1 : -1, a.itype = CHOLMOD_LONG, a.dtype = CHOLMOD_DOUBLE, a.sorted = a.packed = 1;
    a.xtype = matrix.is_complex ? CHOLMOD_COMPLEX : CHOLMOD_REAL;
    factor_ = OFFLOAD_IN(cholmod, cholmod_l_analyze)(&a, &common_);
    if (factor_) OFFLOAD_IN(cholmod, cholmod_l_factorize)(&a, factor_, &common_);
    if (!is_complete()) return;
    OFFLOAD_IN(cholmod, cholmod_l_change_factor)(a.xtype, /*to_ll=*/1, /*to_super=*/0, 1, 1, factor_, &common_);
    if (!is_complete()) return;
    for (size_t j = 0; j < order_; ++j) log_determinant += 2 * std::log(std::real(values()[starts()[j]]));
    bytes = static_cast<double>(common_.memory_inuse);
  }

  CholeskyFactors(const CholeskyFactors&) = delete;
  CholeskyFactors& operator=(const CholeskyFactors&) = delete;
  ~CholeskyFactors() override {
    free_factor_(&factor_, &common_);
    finish_(&common_);
  }

  int status() const { return common_.status; }
  bool is_complete() const { return status() >= CHOLMOD_OK && factor_->minor == order_; }

  void solve(bool /*is_adjoint*/, double* x, int64_t columns) const override {
    const auto* const order = static_cast<const int64_t*>(factor_->Perm);
    const auto* const rows = static_cast<const int64_t*>(factor_->i);
    std::vector<T> y(order_);
    for (T* b = reinterpret_cast<T*>(x); columns > 0; --columns, b += order_) {
      for (size_t j = 0; j < order_; ++j) y[j] = b[order[j]];
      for (size_t j = 0; j < order_; ++j) {
        const T solved = y[j] /= std::real(values()[starts()[j]]);
        for (int64_t k = starts()[j] + 1; k < starts()[j + 1]; ++k)
          y[static_cast<size_t>(rows[k])] -= values()[k] * solved;
      }
      for (size_t j = order_; j-- > 0;) {
        T rest = y[j];
        for (int64_t k = starts()[j] + 1; k < starts()[j + 1]; ++k) {
          rest -= conjugate(values()[k]) * y[static_cast<size_t>(rows[k])];
        }
        b[order[j]] = y[j] = rest / std::real(values()[starts()[j]]);
      }
    }
  }

 private:
  const int64_t* starts() const { return static_cast<const int64_t*>(factor_->p); }
  const T* values() const { return static_cast<const T*>(factor_->x); }

  decltype(&cholmod_l_free_factor) free_factor_ = OFFLOAD_IN(cholmod, cholmod_l_free_factor);
  decltype(&cholmod_l_finish) finish_ = OFFLOAD_IN(cholmod, cholmod_l_finish);
  size_t order_;
  cholmod_common common_{};
  cholmod_factor* factor_ = nullptr;
};

template <class T>
std::unique_ptr<SparseFactors> cholesky_of(const SparseMatrix& matrix, bool is_upper) {
  auto factors = std::make_unique<CholeskyFactors<T>>(matrix, is_upper);
  check_status("CHOLMOD", factors->status(), CHOLMOD_OUT_OF_MEMORY);
  return factors->is_complete() ? std::move(factors) : nullptr;
}

class LuFactors : public SparseFactors {
 public:
  explicit LuFactors(const SparseMatrix& matrix)
      : SparseFactors(matrix), order_(matrix.order()), is_complex_(matrix.is_complex) {
    OFFLOAD_IN(umfpack, umfpack_dl_defaults)(control_.data());
    control_[UMFPACK_IRSTEP] = 0;  // as in Julia
    const int64_t *starts = matrix.starts.data(), *rows = matrix.rows.data();
    const double *values = matrix.values, *control = control_.data();
    std::array<double, UMFPACK_INFO> info{};
    std::array<double, 2> mantissa{};
    double exponent = 0;
    void* symbolic = nullptr;
    if (is_complex_) {
      status_ = OFFLOAD_IN(umfpack, umfpack_zl_symbolic)(order_, order_, starts, rows, values, nullptr, &symbolic,
                                                         control, nullptr);
      if (!symbolic) return;
      status_ = OFFLOAD_IN(umfpack, umfpack_zl_numeric)(starts, rows, values, nullptr, symbolic, &numeric_, control,
                                                        info.data());
      OFFLOAD_IN(umfpack, umfpack_zl_free_symbolic)(&symbolic);
      OFFLOAD_IN(umfpack, umfpack_zl_get_determinant)(mantissa.data(), nullptr, &exponent, numeric_, nullptr);
    } else {
      status_ =
          OFFLOAD_IN(umfpack, umfpack_dl_symbolic)(order_, order_, starts, rows, values, &symbolic, control, nullptr);
      if (!symbolic) return;
      status_ =
          OFFLOAD_IN(umfpack, umfpack_dl_numeric)(starts, rows, values, symbolic, &numeric_, control, info.data());
      OFFLOAD_IN(umfpack, umfpack_dl_free_symbolic)(&symbolic);
      OFFLOAD_IN(umfpack, umfpack_dl_get_determinant)(mantissa.data(), &exponent, numeric_, nullptr);
    }
    log_determinant = std::log(std::hypot(mantissa[0], mantissa[1])) + exponent * std::numbers::ln10;
    bytes = info[UMFPACK_NUMERIC_SIZE] * info[UMFPACK_SIZE_OF_UNIT];
  }

  LuFactors(const LuFactors&) = delete;
  LuFactors& operator=(const LuFactors&) = delete;
  ~LuFactors() override { (is_complex_ ? free_complex_ : free_real_)(&numeric_); }

  int status() const { return status_; }

  void solve(bool is_adjoint, double* x, int64_t columns) const override {
    static auto* const solve_real = OFFLOAD_IN(umfpack, umfpack_dl_wsolve);
    static auto* const solve_complex = OFFLOAD_IN(umfpack, umfpack_zl_wsolve);
    const int system = is_adjoint ? UMFPACK_At : UMFPACK_A;
    std::vector<double> b(static_cast<size_t>(length)), work(2 * b.size());
    std::vector<int64_t> indices(static_cast<size_t>(order_));
    for (; columns > 0; --columns, x += length) {
      std::copy_n(x, length, b.begin());
      if (is_complex_) {
        solve_complex(system, nullptr, nullptr, nullptr, nullptr, x, nullptr, b.data(), nullptr, numeric_,
                      control_.data(), nullptr, indices.data(), work.data());
      } else {
        solve_real(system, nullptr, nullptr, nullptr, x, b.data(), numeric_, control_.data(), nullptr, indices.data(),
                   work.data());
      }
    }
  }

 private:
  decltype(&umfpack_dl_free_numeric) free_real_ = OFFLOAD_IN(umfpack, umfpack_dl_free_numeric);
  decltype(&umfpack_zl_free_numeric) free_complex_ = OFFLOAD_IN(umfpack, umfpack_zl_free_numeric);
  int64_t order_;
  bool is_complex_;
  std::array<double, UMFPACK_CONTROL> control_{};
  void* numeric_ = nullptr;
  int status_ = UMFPACK_OK;
};

#undef OFFLOAD_IN

}  // namespace

std::unique_ptr<SparseFactors> factorize_cholesky(const SparseMatrix& matrix, bool is_upper) {
  return on_another_thread([&] {
    return matrix.is_complex ? cholesky_of<std::complex<double>>(matrix, is_upper)
                             : cholesky_of<double>(matrix, is_upper);
  });
}

std::unique_ptr<SparseFactors> factorize_lu(const SparseMatrix& matrix) {
  auto factors = on_another_thread([&] { return std::make_unique<LuFactors>(matrix); });
  check_status("UMFPACK", factors->status(), UMFPACK_ERROR_out_of_memory);
  return factors->status() == UMFPACK_WARNING_singular_matrix ? nullptr : std::move(factors);
}

}  // namespace offload::kernels
