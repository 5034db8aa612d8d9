#include "core/kernels/fourier/fourier.h"

#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numbers>
#include <numeric>

#include "core/kernels/fourier/short_transforms.h"
#include "core/kernels/support/scratch.h"

namespace offload::kernels {
namespace {

// A longer signal, or a shorter one with too few others to fill a vector, is taken as a matrix.
constexpr size_t kLongestShort = 2048;
constexpr size_t kShortestMatrix = 64;
constexpr size_t kEnoughLanes = 8;

constexpr size_t kMostCachedBytes = size_t{1} << 26;
constexpr size_t kWidestVector = 16;

// Its divisor that is nearest below its root, by a greedy guess; or 0 if it has a factor that is no radix.
size_t split_length(size_t length) {
  size_t smaller = 1, larger = 1;
  for (size_t factor = kLargestRadix; factor > 1; --factor) {
    const bool is_prime =
        std::ranges::none_of(std::array<size_t, 3>{2, 3, 5}, [&](size_t p) { return p < factor && factor % p == 0; });
    for (; is_prime && length % factor == 0; length /= factor) {
      smaller *= factor;
      if (smaller > larger) std::swap(smaller, larger);
    }
  }
  return length == 1 ? smaller : 0;
}

// The transforms along one dimension of an array, which has `inner` elements before it and `outer` after.
struct Axis {
  size_t inner = 1;
  size_t length = 1;
  size_t outer = 1;
  size_t spare = 0;  // unused elements after each of the outer blocks of the output

  size_t block() const { return inner * length; }
};

template <class T>
class Transformer {
 public:
  Transformer(bool is_inverse, const Workers& workers) : is_inverse_(is_inverse), workers_(workers) {}

  void run(const Transform& t) const {
    std::vector<size_t> shape = t.lengths;
    if (t.is_real) shape[0] = shape[0] / 2 + 1;
    const size_t count = std::accumulate(shape.begin(), shape.end(), t.batch, std::multiplies());
    const Axis rows{1, t.lengths[0], count / shape[0]};
    const Buffer own(t.is_real && is_inverse_ && shape.size() > 1 ? count : 0);
    const auto* from = static_cast<const Complex*>(t.input);
    Complex* const to = t.is_real && is_inverse_ ? own.data() : static_cast<Complex*>(t.output);
    if (!t.is_real) along(rows, from, to), from = to;
    if (t.is_real && !is_inverse_) from_reals(rows, static_cast<const T*>(t.input), to), from = to;
    for (size_t d = 1, inner = shape[0]; d < shape.size(); inner *= shape[d++], from = to) {
      along({inner, shape[d], count / (inner * shape[d])}, from, to);
    }
    if (t.is_real && is_inverse_) to_reals(rows, from, static_cast<T*>(t.output));
  }

 private:
  using Complex = std::complex<T>;
  using Table = std::shared_ptr<const std::vector<Complex>>;
  enum class Use : uint8_t { kRoots, kTwiddles, kChirp, kResponse };

  struct Buffer {
    explicit Buffer(size_t count) : scratch(1 + count * (sizeof(Complex) / sizeof(float))) {}
    Complex* data() const { return reinterpret_cast<Complex*>(scratch.data()); }
    Scratch scratch;
  };

  // Without the standard's care for infinities.
  static Complex times(Complex a, Complex b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }

  // exp(-2πik / n), which is exact at each quarter turn.
  static Complex root(size_t k, size_t n) {
    const size_t quarters = 4 * (k % n);
    std::complex<double> z =
        std::polar(1.0, -std::numbers::pi / 2 * static_cast<double>(quarters % n) / static_cast<double>(n));
    for (size_t i = 0; i < quarters / n; ++i) z = {z.imag(), -z.real()};
    return Complex(z);
  }

  // Tables take longer to make than a transform does. All are dropped once they would take too much room.
  static Table table(Use use, size_t length, size_t count, const std::function<void(Complex*)>& fill) {
    static auto& mutex = *new std::mutex;  // XLA's threads may outlive this library's statics.
    static auto& known = *new std::map<std::pair<Use, size_t>, Table>;
    std::unique_lock lock(mutex);
    if (const auto found = known.find({use, length}); found != known.end()) return found->second;
    lock.unlock();
    const auto made = std::make_shared<std::vector<Complex>>(count + kWidestVector);
    fill(made->data());
    lock.lock();
    size_t kept = 0;
    for (const auto& [key, other] : known) kept += other->size() * sizeof(Complex);
    if (kept > kMostCachedBytes) known.clear();
    return known[{use, length}] = made;
  }

  static Table tabulated(Use use, size_t length, const std::function<Complex(size_t)>& entry) {
    return table(use, length, length, [&](Complex* entries) {
      for (size_t k = 0; k < length; ++k) entries[k] = entry(k);
    });
  }

  static Table roots(size_t n) {
    return tabulated(Use::kRoots, n, [&](size_t k) { return root(k, n); });
  }

  T scale_for(size_t length) const { return is_inverse_ ? 1 / static_cast<T>(length) : 1; }

  void run_short(ShortTransforms<T> work) const {
    const Table own = roots(work.length);
    work.is_inverse = is_inverse_, work.scale = scale_for(work.length), work.roots = own->data();
    run_transforms(work, workers_);
  }

  void along(Axis axis, const Complex* from, Complex* to) const {
    const auto [inner, length, outer, spare] = axis;
    const size_t block = axis.block(), across = split_length(length);
    if (across == 0) return convolve(axis, from, to);
    const bool has_lanes = inner >= kEnoughLanes || (outer >= kEnoughLanes && length <= kLongestShort);
    if (has_lanes || length < kShortestMatrix) {
      if (inner >= std::min(outer, kEnoughLanes))
        return run_short({{from, inner, 1, block}, {to, inner, 1, block + spare}, length, inner, outer});
      return run_short({{from, inner, block, 1}, {to, inner, block + spare, 1}, length, outer, inner});
    }
    // Cooley and Tukey: along the rows of a matrix, a twiddle for each element, and then along its columns.
    const size_t down = length / across;
    const Table twiddles =
        tabulated(Use::kTwiddles, length, [&](size_t i) { return root(i / down * (i % down), axis.length); });
    const Buffer matrix(length * outer);
    for (size_t i = 0; i < inner; ++i) {
      run_short({.from = {from + i, inner * down, inner, block},
                 .to = {matrix.data(), down, 1, length},
                 .length = across,
                 .lanes = down,
                 .blocks = outer,
                 .twiddles = twiddles->data()});
      run_short(
          {{matrix.data(), 1, down, length}, {to + i, inner * across, inner, block + spare}, down, across, outer});
    }
  }

  // Bluestein: jk = (j² + k² - (k - j)²) / 2 makes a transform a convolution, which can be padded to any length.
  void convolve(Axis axis, const Complex* from, Complex* to) const {
    const size_t n = axis.length, whole = std::bit_ceil(2 * n - 1);
    const size_t padded = whole / 8 * std::max<size_t>(5, (2 * n - 2) / (whole / 8) + 1);
    const Transformer forward(false, workers_), backward(true, workers_);
    const Table chirp = tabulated(Use::kChirp, n, [&](size_t k) { return root(k * k, 2 * n); });
    const Table response = table(Use::kResponse, n, padded, [&](Complex* entries) {
      for (size_t k = 0; k < n; ++k) entries[k] = entries[(padded - k) % padded] = std::conj((*chirp)[k]);
      forward.along({1, padded}, entries, entries);
    });
    const auto directed = [&](Complex z) { return is_inverse_ ? std::conj(z) : z; };
    const Axis rows{1, padded, axis.inner * axis.outer};
    const Buffer work(padded * rows.outer);
    for_each_row(rows, [&](size_t row) {
      const Complex* const signal = from + row % axis.inner + row / axis.inner * axis.block();
      Complex* const own = work.data() + row * padded;
      for (size_t k = 0; k < n; ++k) own[k] = times(directed(signal[k * axis.inner]), (*chirp)[k]);
      std::fill(own + n, own + padded, Complex());
    });
    forward.along(rows, work.data(), work.data());
    for_each_row(rows, [&](size_t row) {
      Complex* const own = work.data() + row * padded;
      for (size_t k = 0; k < padded; ++k) own[k] = times(own[k], (*response)[k]);
    });
    backward.along(rows, work.data(), work.data());
    for_each_row(rows, [&](size_t row) {
      Complex* const signal = to + row % axis.inner + row / axis.inner * (axis.block() + axis.spare);
      const Complex* const own = work.data() + row * padded;
      for (size_t k = 0; k < n; ++k) signal[k * axis.inner] = directed(times(own[k], (*chirp)[k])) * scale_for(n);
    });
  }

  void for_each_row(Axis rows, const auto& visit) const {
    const Workers some = workers_.limited_to_stream(rows.length * rows.outer);
    const size_t tasks = std::min(rows.outer, 8 * some.count());
    some.for_each_in_runs(tasks, [&](size_t task, size_t /*worker*/) {
      for (size_t row = rows.outer * task / tasks; row < rows.outer * (task + 1) / tasks; ++row) visit(row);
    });
  }

  // A real signal of even length is a complex one of half that. This turns elements k and half - k of the one's
  // spectrum into those of the other's, in either direction.
  void untangle(const Complex* from, Complex* to, size_t half, const Complex* roots) const {
    const T sign = is_inverse_ ? -1 : 1;
    for (size_t k = 1; 2 * k <= half; ++k) {
      const Complex a = from[k] / T{2}, b = std::conj(from[half - k]) / T{2};
      const Complex turned = times(a - b, {roots[k].imag(), -sign * roots[k].real()});
      to[k] = a + b + turned, to[half - k] = std::conj(a + b - turned);
    }
  }

  void from_reals(Axis rows, const T* from, Complex* to) const {
    const size_t n = rows.length, half = n / 2;
    if (n % 2 != 0) {
      const Buffer whole(n * rows.outer);
      std::copy_n(from, n * rows.outer, whole.data());
      along(rows, whole.data(), whole.data());
      return for_each_row(rows,
                          [&](size_t row) { std::copy_n(whole.data() + row * n, half + 1, to + row * (half + 1)); });
    }
    along({1, half, rows.outer, /*spare=*/1}, reinterpret_cast<const Complex*>(from), to);
    const Table own = roots(n);
    for_each_row(rows, [&](size_t row) {
      Complex* const x = to + row * (half + 1);
      untangle(x, x, half, own->data());
      x[half] = x[0].real() - x[0].imag(), x[0] = x[0].real() + x[0].imag();
    });
  }

  void to_reals(Axis rows, const Complex* from, T* to) const {
    const size_t n = rows.length, half = n / 2;
    if (n % 2 != 0) {
      const Buffer whole(n * rows.outer);
      for_each_row(rows, [&](size_t row) {
        const Complex* const x = from + row * (half + 1);
        for (size_t k = 0; k < n; ++k) whole.data()[row * n + k] = k <= half ? x[k] : std::conj(x[n - k]);
      });
      along(rows, whole.data(), whole.data());
      std::transform(whole.data(), whole.data() + n * rows.outer, to, [](Complex z) { return z.real(); });
      return;
    }
    auto* const pairs = reinterpret_cast<Complex*>(to);
    const Table own = roots(n);
    for_each_row(rows, [&](size_t row) {
      const Complex* const x = from + row * (half + 1);
      untangle(x, pairs + row * half, half, own->data());
      pairs[row * half] = {(x[0].real() + x[half].real()) / 2, (x[0].real() - x[half].real()) / 2};
    });
    along({1, half, rows.outer}, pairs, pairs);
  }

  bool is_inverse_;
  const Workers& workers_;
};

}  // namespace

void transform_signals(const Transform& transform, const Workers& workers) {
  if (transform.is_double) return Transformer<double>(transform.is_inverse, workers).run(transform);
  Transformer<float>(transform.is_inverse, workers).run(transform);
}

}  // namespace offload::kernels
