// Eigenvalues, singular values and Schur forms. Vectors that are not asked for have no columns. The eigenvalues `w` of
// a general matrix have a column of real parts and one of imaginary parts if it is real, and otherwise one column.
#include <algorithm>
#include <array>

#include "core/kernels/routines/fortran.h"
#include "core/kernels/routines/tables.h"

namespace offload::kernels {
namespace {

using enum Kind;

constexpr const void* kUnused = nullptr;

Matrix vectors(Matrix z, char job, int64_t order) { return sized(z, order, job == 'N' ? 0 : order); }

struct Eigenvalues {
  void* first;
  Optional<void*> imaginary_parts;
};

Eigenvalues eigenvalues(const Site& s, Matrix w, int64_t order) {
  sized(w, order, s.is_complex() ? 1 : 2);
  void* const second = static_cast<std::byte*>(w.data) + static_cast<size_t>(order) * s.bytes_of(kReal);
  return {w.data, if_real(s, second)};
}

// Which eigenvalues are wanted: All, those whose Value is in (vl, vu], or those whose Index is in [il, iu].
struct Selection {
  char range;
  Number above, upto, tolerance;
  int64_t from, to;

  // From the numbers (vl, vu, abstol) and the integers (il, iu).
  Selection(const Site& s, size_t operand) : range(s.letter(1, "AVI")) {
    const void* const bounds = vector(s.in(operand), 3);
    const int64_t parts = s.is_complex() ? 2 : 1;
    above = {s.read_real(bounds, 0)}, upto = {s.read_real(bounds, parts)}, tolerance = {s.read_real(bounds, 2 * parts)};
    const std::span indices = integers(sized(s.in(operand + 1, kInteger), 2, 1));
    from = indices[0], to = indices[1];
  }

  bool suits(int64_t order) const {
    return range == 'V' ? above.value < upto.value : range == 'A' || (1 <= from && from <= to && to <= order);
  }
};

// (jobz, range, uplo), (a, bounds, indices) -> a, w, z, m
void syevr(const Site& s) {
  const char job = s.letter(0, "NV");
  const Matrix a = square(s.out(0));
  const Selection some(s, 1);
  if (!some.suits(a.rows)) return s.give_nans();
  lapack(s, {"syevr", "heevr"}, job, some.range, s.letter(2, "UL"), a.rows, a, some.above, some.upto, some.from,
         some.to, some.tolerance, vector(s.out(3, kInteger), 1), vector(s.out(1, kReal), a.rows),
         vectors(s.out(2), job, a.rows), Spare{2 * a.rows, kInteger}, Work{}, if_complex(s, Work{kReal}),
         Work{kInteger});
}

// (jobz, range), (d, e, bounds, indices) -> d, e, w, z, m. `e` is as long as `d`.
void stegr(const Site& s) {
  const char job = s.letter(0, "NV");
  const int64_t order = s.out(0).rows;
  const Selection some(s, 2);
  if (!some.suits(order)) return s.give_nans();
  lapack(s, {"stegr"}, job, some.range, order, vector(s.out(0, kReal), order), vector(s.out(1, kReal), order),
         some.above, some.upto, some.from, some.to, some.tolerance, vector(s.out(4, kInteger), 1),
         vector(s.out(2, kReal), order), vectors(s.out(3), job, order), Spare{2 * order, kInteger}, Work{kReal},
         Work{kInteger});
}

// (jobz, uplo), (a) -> a, w
void syev(const Site& s) {
  const Matrix a = square(s.out(0));
  lapack(s, {"syev", "heev"}, s.letter(0, "NV"), s.letter(1, "UL"), a.rows, a, vector(s.out(1, kReal), a.rows), Work{},
         if_complex(s, Spare{3 * a.rows, kReal}));
}

void syevd(const Site& s) {
  const Matrix a = square(s.out(0));
  lapack(s, {"syevd", "heevd"}, s.letter(0, "NV"), s.letter(1, "UL"), a.rows, a, vector(s.out(1, kReal), a.rows),
         Work{}, if_complex(s, Work{kReal}), Work{kInteger});
}

// (job, Divide and conquer or Qr iteration), (a) -> a, s, u, vt
void gesvd(const Site& s) {
  const char job = s.letter(0, "NSA");
  const Matrix a = s.out(0);
  const int64_t m = a.rows, n = a.columns, few = std::min(m, n), many = std::max(m, n);
  const auto count = [&](int64_t all) { return job == 'N' ? 0 : job == 'S' ? few : all; };
  void* const values = vector(s.out(1, kReal), few);
  const Matrix u = sized(s.out(2), m, count(m)), vt = sized(s.out(3), count(n), n);
  if (s.letter(1, "DQ") == 'Q') {
    return lapack(s, {"gesvd"}, job, job, m, n, a, values, u, vt, Work{}, if_complex(s, Spare{5 * few, kReal}));
  }
  const int64_t reals = few * (job == 'N' ? 7 : std::max(5 * few + 7, 2 * many + 2 * few + 1));
  lapack(s, {"gesdd"}, job, m, n, a, values, u, vt, Work{}, if_complex(s, Spare{reals, kReal}),
         Spare{8 * few, kInteger});
}

// (balanc, jobvr), (a) -> a, w, vr
void geevx(const Site& s) {
  const char job = s.letter(1, "NV");
  const Matrix a = square(s.out(0));
  const auto [w, wi] = eigenvalues(s, s.out(1), a.rows);
  const Spare index{1, kInteger}, reals{2 * a.rows, kReal};
  lapack(s, {"geevx"}, s.letter(0, "NPSB"), 'N', job, 'N', a.rows, a, w, wi, Matrix{}, vectors(s.out(2), job, a.rows),
         index, index, reals, reals, reals, reals, Work{}, reals);
}

// (jobvs), (a) -> t, w, vs
void gees(const Site& s) {
  const char job = s.letter(0, "NV");
  const Matrix a = square(s.out(0));
  const auto [w, wi] = eigenvalues(s, s.out(1), a.rows);
  lapack(s, {"gees"}, job, 'N', kUnused, a.rows, a, Spare{1, kInteger}, w, wi, vectors(s.out(2), job, a.rows), Work{},
         if_complex(s, Spare{a.rows, kReal}), kUnused);
}

// (), (t, q, select) -> t, q, w
void trsen(const Site& s) {
  const Matrix t = square(s.out(0));
  const auto [w, wi] = eigenvalues(s, s.out(2), t.rows);
  const Spare real{1, kReal};
  lapack(s, {"trsen"}, 'N', 'V', vector(s.in(2, kInteger), t.rows), t.rows, t, sized(s.out(1), t.rows, t.rows), w, wi,
         Spare{1, kInteger}, real, real, Work{}, if_real(s, Work{kInteger}));
}

// (trana, tranb), (c, a, b) -> x, which is not scaled
void trsyl(const Site& s) {
  const Matrix c = s.out(0);
  double cell = 0;
  lapack(s, {"trsyl"}, s.letter(0, "NC"), s.letter(1, "NC"), int64_t{1}, c.rows, c.columns,
         sized(s.in(1), c.rows, c.rows), sized(s.in(2), c.columns, c.columns), c, &cell);
  const double scale = s.read_real(&cell, 0);
  for (int64_t i = 0; scale != 1 && i < s.out(0, kReal).count(); ++i)
    s.write_real(c.data, i, s.read_real(c.data, i) / scale);
}

// (), (a) -> a, tau
void gehrd(const Site& s) {
  const Matrix a = square(s.out(0));
  lapack(s, {"gehrd"}, a.rows, int64_t{1}, a.rows, a, vector(s.out(1), a.rows - 1), Work{});
}

// (jobvl, jobvr), (a, b) -> a, b, alpha, beta, vl, vr
void ggev3(const Site& s) {
  const char left = s.letter(0, "NV"), right = s.letter(1, "NV");
  const Matrix a = square(s.out(0));
  const int64_t n = a.rows;
  const auto [alpha, alphai] = eigenvalues(s, s.out(2), n);
  lapack(s, {"ggev3"}, left, right, n, a, sized(s.out(1), n, n), alpha, alphai, vector(s.out(3), n),
         vectors(s.out(4), left, n), vectors(s.out(5), right, n), Work{}, if_complex(s, Spare{8 * n, kReal}));
}

// (jobvsl, jobvsr), (a, b) -> s, t, alpha, beta, vsl, vsr
void gges3(const Site& s) {
  const char left = s.letter(0, "NV"), right = s.letter(1, "NV");
  const Matrix a = square(s.out(0));
  const int64_t n = a.rows;
  const auto [alpha, alphai] = eigenvalues(s, s.out(2), n);
  lapack(s, {"gges3"}, left, right, 'N', kUnused, n, a, sized(s.out(1), n, n), Spare{1, kInteger}, alpha, alphai,
         vector(s.out(3), n), vectors(s.out(4), left, n), vectors(s.out(5), right, n), Work{},
         if_complex(s, Spare{8 * n, kReal}), kUnused);
}

constexpr auto kRoutines = std::to_array<RoutineEntry>({
    {"syevr", syevr, 1, true},
    {"stegr", stegr, 2, true},
    {"syev", syev, 1, true},
    {"syevd", syevd, 1, true},
    {"gesvd", gesvd, 1, true},
    {"geevx", geevx, 1, true},
    {"gees", gees, 1, true},
    {"trsen", trsen, 2, true},
    {"trsyl", trsyl},
    {"gehrd", gehrd},
    {"ggev3", ggev3, 2, true},
    {"gges3", gges3, 2, true},
});

}  // namespace

std::span<const RoutineEntry> spectral_routines() { return kRoutines; }

}  // namespace offload::kernels
