#include "core/kernels/conv3x3/filter_accuracy.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/conv3x3/filter_accuracy.cpp"
#include <hwy/foreach_target.h>

#include "core/kernels/common/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace offload::kernels::HWY_NAMESPACE {
namespace {

// These are fractions of a filter's scale, which is about ten times a typical sum. Rounding leaves at most this much of
// a sum without terms.
constexpr float kNoise = 0x1p-22F;

// A larger sum is accurate, and so is one whose terms add up to more.
constexpr float kSmall = 0x1p-9F;

// So is a sum of a few terms, if each is typically larger than this.
constexpr float kTiny = 0x1p-13F;

// A sum is seldom that tiny by chance. This many in a filter show that its terms are weak, whatever is typical.
constexpr float kManyTaps = 5;

// Outliers can cancel at every point, and leave no trace in the scale. This share of their product stands in for it.
constexpr float kOutlierShare = 0x1p-12F;

constexpr int kFractionBits = std::numeric_limits<float>::digits - 1;

using Integers = hn::RebindToSigned<Floats>;
constexpr Integers kIntegers;

HWY_INLINE hn::Vec<Integers> exponent_of(Vector x) {
  return hn::ShiftRight<kFractionBits>(hn::BitCast(kIntegers, hn::Abs(x)));
}

HWY_INLINE Vector peak_of(const Survey& survey, std::size_t c) {
  return hn::BitCast(kFloats, hn::ShiftLeft<kFractionBits>(hn::LoadU(kIntegers, &survey.top_exponent[c])));
}

HWY_INLINE Vector mean_of(Vector total, Vector count) { return hn::Div(total, hn::Max(count, splat(1))); }

HWY_INLINE void add_to(float* sums, Vector terms) { store(hn::Add(load(sums), terms), sums); }

}  // namespace

void survey_square(const SquareView& square, Survey& survey) {
  for (std::size_t c = 0; c < kChannelBlock; c += kLanes) {
    auto exponents = hn::Zero(kIntegers);
    auto count = hn::Zero(kIntegers);
    auto top = hn::LoadU(kIntegers, &survey.top_exponent[c]);
    HWY_UNROLL(16)
    for (std::size_t pixel = 0; pixel < kTilePixels; ++pixel) {
      const auto exponent = exponent_of(
          load(square.values + pixel / kTileSize * square.row_stride + pixel % kTileSize * kChannelBlock + c));
      exponents = hn::Add(exponents, exponent);
      count = hn::Add(count, hn::Min(exponent, hn::Set(kIntegers, 1)));
      top = hn::Max(top, exponent);
    }
    add_to(&survey.image_exponents[c], hn::ConvertTo(kFloats, exponents));
    add_to(&survey.image_count[c], hn::ConvertTo(kFloats, count));
    hn::StoreU(top, kIntegers, &survey.top_exponent[c]);
  }
  survey.pixels += kTilePixels;
}

void end_survey_of_image(Survey& survey) {
  for (std::size_t c = 0; c < kChannelBlock; c += kLanes) {
    // A float's bits are near enough to its logarithm.
    const Vector count = load(&survey.image_count[c]);
    const Vector bits = hn::Mul(mean_of(load(&survey.image_exponents[c]), count), splat(1 << kFractionBits));
    add_to(&survey.mass[c], hn::Mul(count, hn::BitCast(kFloats, hn::ConvertTo(kIntegers, bits))));
    add_to(&survey.count[c], count);
  }
  survey.image_exponents = survey.image_count = {};
}

bool verify_filters(const Survey& input, const Survey& cotangent, std::size_t outputs, const FilterScales& scales,
                    FilterBlock& sums) {
  Survey::ByChannel<float> peaks{};
  for (std::size_t c = 0; c < kChannelBlock; c += kLanes)
    store(hn::Mul(peak_of(input, c), splat(kOutlierShare)), &peaks[c]);
  for (std::size_t c = 0; c < outputs; c += kLanes) {
    const Vector dense = hn::Div(load(&cotangent.mass[c]), splat(cotangent.pixels));
    const Vector typical = mean_of(load(&cotangent.mass[c]), load(&cotangent.count[c]));
    auto is_bad = hn::MaskFalse(kFloats);
    for (std::size_t i = 0; i < sums.inputs; ++i) {
      const Vector scale = load(&scales[i][c]);
      const Vector noise = hn::Mul(splat(kNoise), scale);
      const Vector bound = hn::Max(scale, hn::Mul(splat(peaks[i]), peak_of(cotangent, c)));
      const Vector small = hn::Mul(splat(kSmall), bound);
      const Vector tiny = hn::Mul(splat(kTiny), bound);
      Vector smallest = hn::Inf(kFloats);
      Vector faint = hn::Zero(kFloats);  // how many sums are tiny, and more than noise
      HWY_UNROLL(9)
      for (std::size_t tap = 0; tap < kFilterTaps; ++tap) {
        const Vector sum = load(sums.tap(i, tap) + c);
        const Vector size = hn::Abs(sum);
        const auto is_signal = hn::Gt(size, noise);
        smallest = hn::Min(smallest, size);
        faint = hn::MaskedAddOr(faint, hn::And(is_signal, hn::Lt(size, tiny)), faint, splat(1));
        store(hn::IfThenElseZero(is_signal, sum), sums.tap(i, tap) + c);
      }
      // What the terms of two unrelated channels would add up to, and one such term.
      const Vector terms = hn::Mul(splat(input.mass[i]), dense);
      // The survey misses a patch's rim, which may be all that a nearly empty channel has here.
      const Vector term = input.count[i] == 0 ? scale : hn::Mul(splat(input.mass[i] / input.count[i]), typical);
      const auto is_weak =
          hn::Or(hn::Ge(faint, splat(kManyTaps)), hn::And(hn::Lt(hn::Max(smallest, terms), small), hn::Lt(term, tiny)));
      // The transforms spread one Inf or NaN over the whole filter, and can overflow where the sums would not.
      is_bad = hn::Or(is_bad, hn::Or(is_weak, hn::Not(hn::IsFinite(hn::Add(scale, scale)))));
    }
    if (!hn::AllFalse(kFloats, hn::And(is_bad, hn::FirstN(kFloats, outputs - c)))) return false;
  }
  return true;
}

}  // namespace offload::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace offload::kernels {

HWY_EXPORT(survey_square);
HWY_EXPORT(end_survey_of_image);
HWY_EXPORT(verify_filters);

void Survey::add(const SquareView& square) { HWY_DYNAMIC_DISPATCH(survey_square)(square, *this); }

void Survey::end_image() { HWY_DYNAMIC_DISPATCH(end_survey_of_image)(*this); }

bool verify_filters(const Survey& input, const Survey& cotangent, std::size_t outputs, const FilterScales& scales,
                    FilterBlock& sums) {
  return HWY_DYNAMIC_DISPATCH(verify_filters)(input, cotangent, outputs, scales, sums);
}

}  // namespace offload::kernels
#endif
