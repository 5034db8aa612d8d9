// A custom call as a kernel gets it, and the checks that make its arguments of that. They throw std::invalid_argument,
// saying what is wrong. Shapes are XLA's, with the last dimension fastest.
#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "core/ir/type.h"
#include "core/kernels/common/image.h"
#include "core/kernels/common/window.h"

namespace offload::kernels {

using Dimensions = std::vector<std::size_t>;

using ir::Element;

struct Array {
  void* data = nullptr;
  Dimensions dimensions;
  Element element = Element::kF32;
};

struct Call {
  std::vector<Array> operands;
  std::vector<Array> results;
  std::map<std::string_view, std::int64_t> attributes;

  const Array& result() const { return results.front(); }
};

template <class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) throw std::invalid_argument(fmt::format(message, std::forward<Args>(args)...));
}

void require_counts(const Call& call, std::size_t operands, std::size_t optional, std::size_t attributes,
                    std::size_t results = 1);

std::size_t decode_attribute(const Call& call, std::string_view name, std::size_t largest);
inline bool decode_flag(const Call& call, std::string_view name) { return decode_attribute(call, name, 1) == 1; }
template <class Enum>
Enum decode_choice(const Call& call, std::string_view name, Enum last) {
  return static_cast<Enum>(decode_attribute(call, name, static_cast<std::size_t>(last)));
}
inline Activation decode_activation(const Call& call) { return decode_choice(call, "activation", kLastActivation); }

// `role` is what a message calls the array.
float* decode_array(std::string_view role, const Array& array, const Dimensions& expected);
// The third operand, if there is one.
const float* decode_bias(const Call& call, std::size_t outputs);
const Dimensions& filter_dimensions(const Array& weights);

Layout layout_of(const Array& image);
Dimensions dimensions_of(const ImageShape& shape);
// A blocked image does not tell how many channels it has. The second takes that from the attribute "channels".
ImageShape shape_of(std::string_view role, const Array& image, std::size_t channels);
ImageShape shape_of(std::string_view role, const Array& image, const Call& call);
// These are for an image whose size follows from another's, and whose layout is its own.
ImageShape laid_out_as(const Array& image, ImageShape shape);
float* decode_pixels(std::string_view role, const Array& image, const ImageShape& shape);
Image decode_image(std::string_view role, const Array& image, const ImageShape& shape);

// The window from the attributes of Attributes::window, and the shape that it gives from `input`.
inline constexpr std::size_t kWindowAttributes = 8;
std::pair<Window, ImageShape> decode_window(const Call& call, const ImageShape& input, std::size_t height,
                                            std::size_t width);

}  // namespace offload::kernels
