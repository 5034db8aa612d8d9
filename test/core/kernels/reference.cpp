#include "test/core/kernels/reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

namespace offload::kernels::reference {
namespace {

template <class Element>
auto tabulate(const ImageShape& shape, Element element) {
  std::vector<decltype(element(0U, 0U, 0U, 0U))> planar;
  for (std::size_t n = 0; n < shape.batch; ++n) {
    for (std::size_t c = 0; c < shape.channels; ++c) {
      for (std::size_t y = 0; y < shape.height; ++y) {
        for (std::size_t x = 0; x < shape.width; ++x) {
          planar.push_back(element(n, c, y, x));
        }
      }
    }
  }
  return planar;
}

// As in StableHLO, the padding is zeros that get multiplied like any other input.
float padded_input(const Convolution& conv, std::size_t n, std::size_t c, std::size_t y, std::size_t x) {
  const ImageShape& shape = conv.input_shape;
  if (y < conv.pad_top || y >= conv.pad_top + shape.height || x < conv.pad_left || x >= conv.pad_left + shape.width) {
    return 0.0F;
  }
  return conv.input[index_of(shape, n, c, y - conv.pad_top, x - conv.pad_left)];
}

float before_pooling(const Convolution& conv, std::size_t n, std::size_t output, std::size_t y, std::size_t x) {
  double sum = conv.bias == nullptr ? 0.0 : conv.bias[output];
  for (std::size_t c = 0; c < conv.input_shape.channels; ++c) {
    const float* filter = conv.weights + (output * conv.input_shape.channels + c) * 9;
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t j = 0; j < 3; ++j) {
        const double weight = conv.reverse ? filter[(2 - i) * 3 + (2 - j)] : filter[i * 3 + j];
        sum += weight * padded_input(conv, n, c, y + i, x + j);
      }
    }
  }
  return activate(conv.activation, static_cast<float>(sum));
}

ImageShape planar(ImageShape shape) {
  shape.layout = Layout::kPlanar;
  return shape;
}

// Calls `visit` for each product in a convolution, with the indices of its output and its weight, and the place of
// its input in the padded image.
template <class Visit>
void for_each_product(const Convolution& conv, Visit visit) {
  std::size_t output = 0;
  tabulate(conv.output_shape, [&](std::size_t n, std::size_t o, std::size_t y, std::size_t x) {
    for (std::size_t c = 0; c < conv.input_shape.channels; ++c) {
      for (std::size_t tap = 0; tap < 9; ++tap) {
        const std::size_t weight = (o * conv.input_shape.channels + c) * 9 + (conv.reverse ? 8 - tap : tap);
        visit(output, weight, n, c, y + tap / 3, x + tap % 3);
      }
    }
    return ++output;
  });
}

// The inputs of one window and one channel, in memory order.
std::vector<float> window_at(const Image& image, const Window& window, float padding, std::size_t n, std::size_t c,
                             std::size_t y, std::size_t x) {
  std::vector<float> values;
  for (std::size_t tap = 0; tap < window.taps(); ++tap) {
    const std::size_t i = y * window.y.stride + tap / window.x.size * window.y.dilation;
    const std::size_t j = x * window.x.stride + tap % window.x.size * window.x.dilation;
    const bool is_inside = Range{window.y.padding, window.y.padding + image.shape.height}.contains(i) &&
                           Range{window.x.padding, window.x.padding + image.shape.width}.contains(j);
    values.push_back(is_inside ? image.values[index_of(image.shape, n, c, i - window.y.padding, j - window.x.padding)]
                               : padding);
  }
  return values;
}

double weigh(std::vector<float> values, const float* filter, bool reverse) {
  if (reverse) std::ranges::reverse(values);
  return std::inner_product(values.begin(), values.end(), filter, 0.0, std::plus(), std::multiplies<double>());
}

}  // namespace

float activate(Activation activation, float x) {
  switch (activation) {
    case Activation::kNone:
      break;
    case Activation::kMaxWithZero:
      return maximum(x, 0.0F);
    case Activation::kZeroIfNegative:
      return x < 0 ? 0.0F : x;
    case Activation::kKeepIfPositive:
      return x > 0 ? x : 0.0F;
  }
  return x;
}

float apply_mask(Activation activation, float mask, float x) {
  switch (activation) {
    case Activation::kNone:
      break;
    case Activation::kMaxWithZero:
      return mask <= 0 ? 0.0F : x;
    case Activation::kZeroIfNegative:
      return mask < 0 ? 0.0F : x;
    case Activation::kKeepIfPositive:
      return mask > 0 ? x : 0.0F;
  }
  return x;
}

float maximum(float a, float b) {
  if (std::isnan(a) || std::isnan(b)) {
    return std::numeric_limits<float>::quiet_NaN();
  }
  if (a == b) {
    return std::signbit(a) ? b : a;
  }
  return std::max(a, b);
}

std::vector<float> convolve(const Convolution& convolution) {
  return tabulate(convolution.output_shape, [&](std::size_t n, std::size_t c, std::size_t y, std::size_t x) {
    const auto at = [&](std::size_t i, std::size_t j) { return before_pooling(convolution, n, c, i, j); };
    if (!convolution.max_pool) {
      return at(y, x);
    }
    return maximum(maximum(at(2 * y, 2 * x), at(2 * y, 2 * x + 1)),
                   maximum(at(2 * y + 1, 2 * x), at(2 * y + 1, 2 * x + 1)));
  });
}

std::vector<float> convolve(const GeneralConvolution& convolution) {
  const std::size_t inputs = convolution.input.shape.channels;
  const Image& addend = convolution.addend;
  return tabulate(convolution.output_shape, [&](std::size_t n, std::size_t o, std::size_t y, std::size_t x) {
    double sum = convolution.bias == nullptr ? 0.0 : convolution.bias[o];
    for (std::size_t c = 0; c < inputs; ++c) {
      sum += weigh(window_at(convolution.input, convolution.window, 0.0F, n, c, y, x),
                   convolution.weights + (o * inputs + c) * convolution.window.taps(), convolution.reverse);
    }
    if (addend.values != nullptr) sum += addend.values[index_of(addend.shape, n, o, y, x)];
    return activate(convolution.activation, static_cast<float>(sum));
  });
}

std::vector<float> slide_window(const Sliding& sliding) {
  return tabulate(sliding.output_shape, [&](std::size_t n, std::size_t c, std::size_t y, std::size_t x) {
    const bool is_maximum = sliding.reduction == Reduction::kMaximum;
    const float padding = is_maximum ? -std::numeric_limits<float>::infinity() : 0.0F;
    const std::vector<float> values = window_at(sliding.input, sliding.window, padding, n, c, y, x);
    if (is_maximum) return std::accumulate(values.begin(), values.end(), padding, maximum);
    if (sliding.weights == nullptr) return static_cast<float>(std::accumulate(values.begin(), values.end(), 0.0));
    const double sum = weigh(values, sliding.weights + c * values.size(), sliding.reverse);
    return activate(sliding.activation, static_cast<float>(sum + (sliding.bias == nullptr ? 0.0 : sliding.bias[c])));
  });
}

std::vector<float> apply_dense(const Dense& dense) {
  std::vector<float> output;
  for (std::size_t n = 0; n < dense.batch; ++n) {
    for (std::size_t m = 0; m < dense.outputs; ++m) {
      double sum = dense.bias == nullptr ? 0.0 : dense.bias[m];
      for (std::size_t k = 0; k < dense.inputs; ++k) {
        sum += double{dense.input[n * dense.inputs + k]} *
               dense.weights[dense.transposed ? m * dense.inputs + k : k * dense.outputs + m];
      }
      output.push_back(activate(dense.activation, static_cast<float>(sum)));
    }
  }
  return output;
}

std::vector<float> input_gradient(const Convolution& convolution, const std::vector<float>& cotangent) {
  ImageShape padded = planar(convolution.input_shape);
  padded.height = convolution.output_shape.height + 2;
  padded.width = convolution.output_shape.width + 2;
  std::vector<double> sums(padded.size());
  for_each_product(convolution, [&](std::size_t output, std::size_t weight, auto... place) {
    sums[index_of(padded, place...)] += double{cotangent[output]} * convolution.weights[weight];
  });
  return tabulate(convolution.input_shape, [&](std::size_t n, std::size_t c, std::size_t y, std::size_t x) {
    return static_cast<float>(sums[index_of(padded, n, c, y + convolution.pad_top, x + convolution.pad_left)]);
  });
}

std::vector<float> filter_gradient(const Convolution& convolution, const std::vector<float>& cotangent) {
  std::vector<double> sums(convolution.output_shape.channels * convolution.input_shape.channels * 9);
  for_each_product(convolution, [&](std::size_t output, std::size_t weight, auto... place) {
    sums[weight] += double{cotangent[output]} * padded_input(convolution, place...);
  });
  return {sums.begin(), sums.end()};
}

std::vector<std::size_t> first_maxima(const ImageShape& shape, const std::vector<float>& image) {
  const ImageShape pooled{Layout::kPlanar, shape.batch, shape.channels, shape.height / 2, shape.width / 2};
  return tabulate(pooled, [&](std::size_t n, std::size_t c, std::size_t y, std::size_t x) {
    const std::size_t first = index_of(planar(shape), n, c, 2 * y, 2 * x);
    const std::array places{first, first + 1, first + shape.width, first + shape.width + 1};
    const float largest =
        maximum(maximum(image[places[0]], image[places[1]]), maximum(image[places[2]], image[places[3]]));
    return *std::ranges::find_if(places, [&](std::size_t i) {
      return std::isnan(image[i]) || (image[i] == largest && std::signbit(image[i]) == std::signbit(largest));
    });
  });
}

std::size_t index_of(const ImageShape& shape, std::size_t n, std::size_t c, std::size_t y, std::size_t x) {
  if (shape.layout == Layout::kPlanar) {
    return ((n * shape.channels + c) * shape.height + y) * shape.width + x;
  }
  return (((n * shape.blocks() + c / kChannelBlock) * shape.height + y) * shape.width + x) * kChannelBlock +
         c % kChannelBlock;
}

std::vector<float> to_planar(const ImageShape& shape, const float* image) {
  return tabulate(shape, [&](std::size_t n, std::size_t c, std::size_t y, std::size_t x) {
    return image[index_of(shape, n, c, y, x)];
  });
}

std::vector<float> from_planar(const ImageShape& shape, const std::vector<float>& image) {
  std::vector<float> result(shape.size(), std::numeric_limits<float>::quiet_NaN());
  auto next = image.begin();
  tabulate(shape, [&](auto... place) { return result[index_of(shape, place...)] = *next++; });
  return result;
}

}  // namespace offload::kernels::reference
