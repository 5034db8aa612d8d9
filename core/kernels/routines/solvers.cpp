// Products, and the factorizations that take a fixed number of steps, with what solves by them.
#include <algorithm>
#include <array>
#include <cstring>

#include "core/kernels/routines/fortran.h"
#include "core/kernels/routines/tables.h"

namespace offload::kernels {
namespace {

using enum Kind;

constexpr int64_t kOne = 1;

// LAPACK spells the adjoint of a real matrix T.
char adjoint_letter(const Site& s, size_t position) {
  const char how = s.letter(position, "NC");
  return how == 'C' && !s.is_complex() ? 'T' : how;
}

// The order of the matrix that multiplies `b` from that side.
int64_t order_on(char side, Matrix b) { return side == 'L' ? b.rows : b.columns; }

// (transa, transb), (a, b) -> c
void gemm(const Site& s) {
  const char left = s.letter(0, "NTC"), right = s.letter(1, "NTC");
  const Matrix a = s.in(0), c = s.out(0);
  const int64_t depth = left == 'N' ? a.columns : a.rows;
  const auto fitted = [](Matrix x, char how, int64_t m, int64_t n) {
    return how == 'N' ? sized(x, m, n) : sized(x, n, m);
  };
  const Matrix b = fitted(s.in(1), right, depth, c.columns);
  fitted(a, left, c.rows, depth);
  if (c.columns == 1 && right == 'N') {
    return blas(s, {"gemv"}, left, a.rows, a.columns, Number{1}, a, b.data, kOne, Number{0}, c.data, kOne);
  }
  blas(s, {"gemm"}, left, right, c.rows, c.columns, depth, Number{1}, a, b, Number{0}, c);
}

// (trans), (a) -> the upper triangle of c
void herk(const Site& s) {
  const char how = adjoint_letter(s, 0);
  const Matrix a = s.in(0);
  const auto [order, depth] = how == 'N' ? std::pair(a.rows, a.columns) : std::pair(a.columns, a.rows);
  blas(s, {"syrk", "herk"}, 'U', how, order, depth, Number{1}, a, Number{0}, sized(s.out(0), order, order));
}

// (side, uplo, trans, diag), (b, a) -> b
void apply_triangle(const Site& s, Name for_vector, Name for_matrix) {
  const char side = s.letter(0, "LR"), uplo = s.letter(1, "UL"), how = adjoint_letter(s, 2), unit = s.letter(3, "NU");
  const Matrix b = s.out(0), a = sized(s.in(1), order_on(side, b), order_on(side, b));
  if (side == 'L' && b.columns == 1) return blas(s, for_vector, uplo, how, unit, b.rows, a, b.data, kOne);
  blas(s, for_matrix, side, uplo, how, unit, b.rows, b.columns, Number{1}, a, b);
}

// (uplo, diag), (a) -> a
void trtri(const Site& s) {
  lapack(s, {"trtri"}, s.letter(0, "UL"), s.letter(1, "NU"), s.out(0).rows, square(s.out(0)));
}

// (norm, uplo, diag), (a) -> rcond
void trcon(const Site& s) {
  const Matrix a = square(s.in(0));
  lapack(s, {"trcon"}, s.letter(0, "1OI"), s.letter(1, "UL"), s.letter(2, "NU"), a.rows, a, vector(s.out(0, kReal), 1),
         Spare{3 * a.rows}, Spare{a.rows, s.is_complex() ? kReal : kInteger});
}

// (), (a) -> a, ipiv
void getrf(const Site& s) {
  const Matrix a = s.out(0);
  lapack(s, {"getrf"}, a.rows, a.columns, a, vector(s.out(1, kInteger), std::min(a.rows, a.columns)));
}

// (), (a, ipiv) -> a. The pivots may come from a branch that is not taken.
void getri(const Site& s) {
  const Matrix a = square(s.out(0));
  const std::span pivots = integers(sized(s.in(1, kInteger), a.rows, 1));
  if (std::ranges::any_of(pivots, [&](int64_t pivot) { return pivot < 1 || pivot > a.rows; })) return s.give_nans();
  lapack(s, {"getri"}, a.rows, a, pivots.data(), Work{});
}

// (uplo), (a) -> a
void potrf(const Site& s) { lapack(s, {"potrf"}, s.letter(0, "UL"), s.out(0).rows, square(s.out(0))); }
void potri(const Site& s) { lapack(s, {"potri"}, s.letter(0, "UL"), s.out(0).rows, square(s.out(0))); }

// (uplo), (a, tol) -> a, piv, rank
void pstrf(const Site& s) {
  const Matrix a = square(s.out(0));
  lapack(s, {"pstrf"}, s.letter(0, "UL"), a.rows, a, vector(s.out(1, kInteger), a.rows), vector(s.out(2, kInteger), 1),
         vector(s.in(1, kReal), 1), Spare{2 * a.rows, kReal});
}

// The routines of Bunch and Kaufman's factorization start with the letters (uplo, Symmetric or Hermitian, Plain or
// Rook).
Name variant(const Site& s, const std::array<const char*, 4>& names) {
  const size_t rook = s.letter(2, "PR") == 'R' ? 1 : 0;
  return {names[rook], names[rook + (s.letter(1, "SH") == 'H' ? 2 : 0)]};
}

// Null unless they are rows of the matrix, with the negative ones in pairs. They may come from a branch not taken.
const int64_t* block_pivots(const Site& s, size_t operand, int64_t order) {
  const std::span pivots = integers(sized(s.in(operand, kInteger), order, 1));
  bool is_in_pair = false;
  for (const int64_t pivot : pivots) {
    if (pivot == 0 || pivot > order || pivot < -order || (is_in_pair && pivot > 0)) return nullptr;
    is_in_pair = pivot < 0 && !is_in_pair;
  }
  return is_in_pair ? nullptr : pivots.data();
}

// (a) -> a, ipiv
void sytrf(const Site& s) {
  const Matrix a = square(s.out(0));
  lapack(s, variant(s, {"sytrf", "sytrf_rook", "hetrf", "hetrf_rook"}), s.letter(0, "UL"), a.rows, a,
         vector(s.out(1, kInteger), a.rows), Work{});
}

// (b, a, ipiv) -> b
void sytrs(const Site& s) {
  const Matrix b = s.out(0);
  const int64_t* pivots = block_pivots(s, 2, b.rows);
  if (!pivots) return s.give_nans();
  lapack(s, variant(s, {"sytrs", "sytrs_rook", "hetrs", "hetrs_rook"}), s.letter(0, "UL"), b.rows, b.columns,
         sized(s.in(1), b.rows, b.rows), pivots, b);
}

// (a, ipiv) -> a
void sytri(const Site& s) {
  const Matrix a = square(s.out(0));
  const int64_t* pivots = block_pivots(s, 1, a.rows);
  if (!pivots) return s.give_nans();
  lapack(s, variant(s, {"sytri", "sytri_rook", "hetri", "hetri_rook"}), s.letter(0, "UL"), a.rows, a, pivots,
         Spare{a.rows});
}

// (a, ipiv) -> a, e
void syconv(const Site& s) {
  const Matrix a = square(s.out(0));
  const int64_t* pivots = block_pivots(s, 1, a.rows);
  void* const e = vector(s.out(1), a.rows);
  if (!pivots) return s.give_nans();
  if (s.letter(2, "PR") == 'R') return lapack(s, {"syconvf_rook"}, s.letter(0, "UL"), 'C', a.rows, a, e, pivots);
  lapack(s, {"syconv"}, s.letter(0, "UL"), 'C', a.rows, a, pivots, e);
}

// The triangular factors of the blocks of so many reflectors, side by side.
Matrix block_factors(Matrix t, int64_t reflectors) {
  require(t.rows >= 1 && t.rows <= reflectors, "the blocks must not be wider than the matrix");
  return sized(t, t.rows, reflectors);
}

// (), (a) -> a, t
void geqrt(const Site& s) {
  const Matrix a = s.out(0), t = block_factors(s.out(1), std::min(a.rows, a.columns));
  std::memset(t.data, 0, static_cast<size_t>(t.count()) * s.bytes_of(kNumber));
  lapack(s, {"geqrt"}, a.rows, a.columns, t.rows, a, t, Spare{t.rows * a.columns});
}

// (), (a) -> a, tau, jpvt
void geqp3(const Site& s) {
  const Matrix a = s.out(0), order = sized(s.out(2, kInteger), a.columns, 1);
  std::ranges::fill(integers(order), 0);
  lapack(s, {"geqp3"}, a.rows, a.columns, a, order.data, vector(s.out(1), std::min(a.rows, a.columns)), Work{},
         if_complex(s, Spare{2 * a.columns, kReal}));
}

Matrix reflectors_for(char side, Matrix c, Matrix v, int64_t count) {
  require(v.rows == order_on(side, c) && count <= std::min(v.rows, v.columns), "the reflectors must fit the matrix");
  return v;
}

// (side, trans), (c, v, t) -> c
void gemqrt(const Site& s) {
  const char side = s.letter(0, "LR");
  const Matrix c = s.out(0), t = block_factors(s.in(2), s.in(2).columns);
  lapack(s, {"gemqrt"}, side, adjoint_letter(s, 1), c.rows, c.columns, t.columns, t.rows,
         reflectors_for(side, c, s.in(1), t.columns), t, c, Spare{t.rows * std::max(c.rows, c.columns)});
}

// (side, trans), (c, a, tau) -> c, a. It changes `a` for a while, which others may be reading.
void ormqr(const Site& s) {
  const char side = s.letter(0, "LR");
  const Matrix c = s.out(0), tau = s.in(2);
  lapack(s, {"ormqr", "unmqr"}, side, adjoint_letter(s, 1), c.rows, c.columns, tau.rows,
         reflectors_for(side, c, s.out(1), tau.rows), vector(tau, tau.rows), c, Work{});
}

constexpr auto kRoutines = std::to_array<RoutineEntry>({
    {"gemm", gemm, 0},
    {"herk", herk, 0},
    {"trsm", [](const Site& s) { apply_triangle(s, {"trsv"}, {"trsm"}); }},
    {"trmm", [](const Site& s) { apply_triangle(s, {"trmv"}, {"trmm"}); }},
    {"trtri", trtri},
    {"trcon", trcon, 0},
    {"getrf", getrf},
    {"getri", getri},
    {"potrf", potrf},
    {"potri", potri},
    {"pstrf", pstrf},
    {"sytrf", sytrf},
    {"sytrs", sytrs},
    {"sytri", sytri},
    {"syconv", syconv},
    {"geqrt", geqrt},
    {"geqp3", geqp3},
    {"gemqrt", gemqrt},
    {"ormqr", ormqr, 2},
});

}  // namespace

std::span<const RoutineEntry> solver_routines() { return kRoutines; }

}  // namespace offload::kernels
