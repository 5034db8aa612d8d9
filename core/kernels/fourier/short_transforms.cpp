#include "core/kernels/fourier/short_transforms.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/kernels/support/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/fourier/short_transforms.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

// One group of signals. An element of all of them is a vector of real parts and then one of imaginary parts.
template <class T>
class Group {
 public:
  static constexpr hn::ScalableTag<T> kTag{};
  static constexpr size_t kWidth = hn::MaxLanes(kTag);

  static size_t scratch_size(size_t length) { return 4 * kWidth * length; }

  Group(const ShortTransforms<T>& work, T* scratch)
      : work_(work), in_(scratch), out_(scratch + 2 * kWidth * work.length) {}

  void transform(size_t lane, size_t block) {
    const size_t used = std::min(kWidth, work_.lanes - lane);
    gather(work_.from.first + lane * work_.from.lane_stride + block * work_.from.block_stride, used);
    for (size_t left = work_.length, radix = 0; left > 1; left /= radix) {
      for (radix = left % 4 == 0 ? 4 : 2; left % radix != 0;) ++radix;
      switch (radix) {
        case 2:
          step<2>(left);
          break;
        case 3:
          step<3>(left);
          break;
        case 4:
          step<4>(left);
          break;
        case 5:
          step<5>(left);
          break;
        case 7:
          step<7>(left);
          break;
        default:
          step<kLargestRadix>(left, radix);
      }
      std::swap(in_, out_);
    }
    scatter(work_.to.first + lane * work_.to.lane_stride + block * work_.to.block_stride, lane, used);
  }

 private:
  using Complex = std::complex<T>;
  using Part = hn::Vec<decltype(kTag)>;

  struct Element {
    Part re, im;
  };

  static HWY_INLINE Element plus(Element a, Element b) { return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)}; }
  static HWY_INLINE Element minus(Element a, Element b) { return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)}; }
  static HWY_INLINE Element plus_i(Element a, Element b) { return {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)}; }
  static HWY_INLINE Element minus_i(Element a, Element b) { return {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)}; }
  static HWY_INLINE Element times(Element a, Element b) {
    return {hn::MulSub(a.re, b.re, hn::Mul(a.im, b.im)), hn::MulAdd(a.re, b.im, hn::Mul(a.im, b.re))};
  }
  static HWY_INLINE Element plus_times(Element a, Element b, T factor) {
    return {hn::MulAdd(b.re, hn::Set(kTag, factor), a.re), hn::MulAdd(b.im, hn::Set(kTag, factor), a.im)};
  }

  static HWY_INLINE Element load(const T* elements, size_t k) {
    return {hn::Load(kTag, elements + 2 * kWidth * k), hn::Load(kTag, elements + 2 * kWidth * k + kWidth)};
  }
  static HWY_INLINE void store(Element x, T* elements, size_t k) {
    hn::Store(x.re, kTag, elements + 2 * kWidth * k), hn::Store(x.im, kTag, elements + 2 * kWidth * k + kWidth);
  }
  static HWY_INLINE Element load_pairs(const Complex* numbers) {
    Element x;
    hn::LoadInterleaved2(kTag, reinterpret_cast<const T*>(numbers), x.re, x.im);
    return x;
  }

  // The inverse is the forward transform with the two parts exchanged before and after.
  HWY_INLINE Element directed(Element x) const { return work_.is_inverse ? Element{x.im, x.re} : x; }

  // Signals that are not side by side go by way of the spare elements, as pairs.
  void gather(const Complex* from, size_t used) {
    const size_t length = work_.length, apart = work_.from.lane_stride;
    size_t stride = work_.from.element_stride;
    if (apart != 1 || used < kWidth) {
      auto* const tile = reinterpret_cast<Complex*>(out_);
      if (used < kWidth) std::fill_n(tile, kWidth * length, Complex());
      for (size_t lane = 0; lane < used; ++lane) {
        for (size_t k = 0; k < length; ++k)
          hwy::CopySameSize(from + lane * apart + k * stride, tile + k * kWidth + lane);
      }
      from = tile, stride = kWidth;
    }
    for (size_t k = 0; k < length; ++k) store(directed(load_pairs(from + k * stride)), in_, k);
  }

  void scatter(Complex* to, size_t first_lane, size_t used) {
    const size_t length = work_.length, apart = work_.to.lane_stride, stride = work_.to.element_stride;
    const bool is_direct = apart == 1 && used == kWidth;
    auto* const tile = reinterpret_cast<Complex*>(out_);
    const Part scale = hn::Set(kTag, work_.scale);
    for (size_t k = 0; k < length; ++k) {
      Element x = load(in_, k);
      if (work_.twiddles) x = times(x, load_pairs(work_.twiddles + k * work_.lanes + first_lane));
      x = directed(x);
      Complex* const place = is_direct ? to + k * stride : tile + k * kWidth;
      hn::StoreInterleaved2(hn::Mul(x.re, scale), hn::Mul(x.im, scale), kTag, reinterpret_cast<T*>(place));
    }
    for (size_t lane = 0; !is_direct && lane < used; ++lane) {
      for (size_t k = 0; k < length; ++k) hwy::CopySameSize(tile + k * kWidth + lane, to + lane * apart + k * stride);
    }
  }

  // The transform of `radix` elements. `unit` has the roots of that order.
  template <size_t kMost>
  static HWY_INLINE void butterfly(std::array<Element, kMost>& x, size_t radix,
                                   const std::array<Complex, kMost>& unit) {
    if constexpr (kMost == 2) {
      x = {plus(x[0], x[1]), minus(x[0], x[1])};
    } else if constexpr (kMost == 4) {
      const Element a = plus(x[0], x[2]), b = minus(x[0], x[2]), c = plus(x[1], x[3]), d = minus(x[1], x[3]);
      x = {plus(a, c), minus_i(b, d), minus(a, c), plus_i(b, d)};
    } else {
      // Elements j and radix - j meet conjugate roots.
      std::array<Element, kMost / 2 + 1> sums, differences;
      const Element first = x[0];
      HWY_UNROLL(4)
      for (size_t j = 1; j <= radix / 2; ++j) {
        sums[j] = plus(x[j], x[radix - j]), differences[j] = minus(x[j], x[radix - j]);
        x[0] = plus(x[0], sums[j]);
      }
      HWY_UNROLL(4)
      for (size_t k = 1; k <= radix / 2; ++k) {
        Element even = first, odd = {hn::Zero(kTag), hn::Zero(kTag)};
        HWY_UNROLL(4)
        for (size_t j = 1; j <= radix / 2; ++j) {
          const Complex root = unit[j * k % radix];
          even = plus_times(even, sums[j], root.real()), odd = plus_times(odd, differences[j], root.imag());
        }
        x[k] = plus_i(even, odd), x[radix - k] = minus_i(even, odd);
      }
    }
  }

  // Cuts each transform of length `left` into `radix` shorter ones.
  template <size_t kMost>
  void step(size_t left, size_t given = kMost) {
    const size_t radix = kMost == kLargestRadix ? given : kMost;
    const size_t apart = work_.length / left, rest = left / radix;
    const T* HWY_RESTRICT const in = in_;
    T* HWY_RESTRICT const out = out_;
    std::array<Complex, kMost> unit{};
    for (size_t j = 0; j < radix; ++j) unit[j] = work_.roots[j * apart * rest];
    for (size_t p = 0; p < rest; ++p) {
      std::array<Element, kMost> x, twiddles;
      HWY_UNROLL(8)
      for (size_t j = 1; j < radix; ++j) {
        const Complex root = work_.roots[j * p * apart];
        twiddles[j] = {hn::Set(kTag, root.real()), hn::Set(kTag, root.imag())};
      }
      for (size_t q = 0; q < apart; ++q) {
        HWY_UNROLL(8)
        for (size_t j = 0; j < radix; ++j) x[j] = load(in, q + apart * (p + j * rest));
        butterfly(x, radix, unit);
        HWY_UNROLL(8)
        for (size_t j = 0; j < radix; ++j)
          store(j == 0 || p == 0 ? x[j] : times(x[j], twiddles[j]), out, q + apart * (radix * p + j));
      }
    }
  }

  const ShortTransforms<T>& work_;
  T* in_;
  T* out_;
};

template <class T>
void transform_all(const ShortTransforms<T>& work, const Workers& workers) {
  constexpr size_t kWidth = Group<T>::kWidth;
  // In multiply-adds of floats, for each element and each halving of the length.
  constexpr size_t kCost = 2 * sizeof(T);
  const size_t per_block = (work.lanes + kWidth - 1) / kWidth, groups = per_block * work.blocks;
  const Workers some =
      workers.limited_to(static_cast<double>(kCost * groups * kWidth * work.length * std::bit_width(work.length)));
  const size_t each = Group<T>::scratch_size(work.length), tasks = std::min(groups, 8 * some.count());
  const Scratch scratch(some.count() * each * sizeof(T) / sizeof(float));
  some.for_each_in_runs(tasks, [&](size_t task, size_t worker) HWY_ATTR {
    Group<T> group(work, reinterpret_cast<T*>(scratch.data()) + worker * each);
    for (size_t i = groups * task / tasks; i < groups * (task + 1) / tasks; ++i)
      group.transform(i % per_block * kWidth, i / per_block);
  });
}

void transform_floats(const ShortTransforms<float>& work, const Workers& workers) { transform_all(work, workers); }
void transform_doubles(const ShortTransforms<double>& work, const Workers& workers) { transform_all(work, workers); }

}  // namespace
}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(transform_floats);
HWY_EXPORT(transform_doubles);

void run_transforms(const ShortTransforms<float>& work, const Workers& workers) {
  HWY_DYNAMIC_DISPATCH(transform_floats)(work, workers);
}

void run_transforms(const ShortTransforms<double>& work, const Workers& workers) {
  HWY_DYNAMIC_DISPATCH(transform_doubles)(work, workers);
}

}  // namespace offload::kernels
#endif
