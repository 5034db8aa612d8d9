#include "core/kernels/descriptor/call.h"

#include <fmt/ranges.h>

#include <limits>

namespace offload::kernels {
namespace {

constexpr std::size_t kPlanarRank = 4;

}  // namespace

void require_counts(const Call& call, std::size_t operands, std::size_t optional, std::size_t attributes,
                    std::size_t results) {
  const std::size_t given = call.operands.size();
  if (optional > 0) {
    require(given >= operands && given <= operands + optional, "expected {} {} {} operands, not {}", operands,
            optional == 1 ? "or" : "to", operands + optional, given);
  } else {
    require(given == operands, "expected {} operands, not {}", operands, given);
  }
  require(call.results.size() == results, "expected {} results, not {}", results, call.results.size());
  require(call.attributes.size() == attributes, "expected {} attributes, not {}", attributes, call.attributes.size());
}

std::size_t decode_attribute(const Call& call, std::string_view name, std::size_t largest) {
  const auto found = call.attributes.find(name);
  require(found != call.attributes.end(), "the attribute {} is missing", name);
  const std::int64_t value = found->second;
  require(value >= 0 && std::cmp_less_equal(value, largest), "{} must be from 0 to {}, not {}", name, largest, value);
  return static_cast<std::size_t>(value);
}

float* decode_array(std::string_view role, const Array& array, const Dimensions& expected) {
  require(array.element == Element::kF32, "the {} must have dtype f32", role);
  require(array.dimensions == expected, "the {} must have shape {}, not {}", role, expected, array.dimensions);
  return static_cast<float*>(array.data);
}

const float* decode_bias(const Call& call, std::size_t outputs) {
  return call.operands.size() < 3 ? nullptr : decode_array("bias", call.operands[2], {outputs});
}

Layout layout_of(const Array& image) {
  return image.dimensions.size() > kPlanarRank ? Layout::kBlocked : Layout::kPlanar;
}

Dimensions dimensions_of(const ImageShape& shape) {
  if (shape.layout == Layout::kPlanar) {
    return {shape.batch, shape.channels, shape.height, shape.width};
  }
  return {shape.batch, shape.blocks(), shape.height, shape.width, kChannelBlock};
}

ImageShape shape_of(std::string_view role, const Array& image, std::size_t channels) {
  const Dimensions& dimensions = image.dimensions;
  require(dimensions.size() >= kPlanarRank, "the {} must be an image, not of shape {}", role, dimensions);
  return {layout_of(image), dimensions[0], channels, dimensions[2], dimensions[3]};
}

ImageShape shape_of(std::string_view role, const Array& image, const Call& call) {
  return shape_of(role, image, decode_attribute(call, "channels", std::numeric_limits<std::int32_t>::max()));
}

ImageShape laid_out_as(const Array& image, ImageShape shape) {
  shape.layout = layout_of(image);
  return shape;
}

float* decode_pixels(std::string_view role, const Array& image, const ImageShape& shape) {
  return decode_array(role, image, dimensions_of(laid_out_as(image, shape)));
}

Image decode_image(std::string_view role, const Array& image, const ImageShape& shape) {
  return {laid_out_as(image, shape), decode_pixels(role, image, shape)};
}

const Dimensions& filter_dimensions(const Array& weights) {
  require(weights.dimensions.size() == kPlanarRank, "the weights must have rank 4, not shape {}", weights.dimensions);
  return weights.dimensions;
}

std::pair<Window, ImageShape> decode_window(const Call& call, const ImageShape& input, std::size_t height,
                                            std::size_t width) {
  const auto value = [&](std::string_view name) { return decode_attribute(call, name, kMaxWindow); };
  const auto windows = [](const WindowAxis& axis, std::size_t extent) {
    require(axis.size > 0 && axis.size <= kMaxWindow && axis.stride > 0 && axis.dilation > 0,
            "a window's size, stride and dilation must be from 1 to {}", kMaxWindow);
    require(axis.padding + extent >= axis.span(), "the padded image is smaller than the window");
    return (axis.padding + extent - axis.span()) / axis.stride + 1;
  };
  const Window window{{height, value("stride_y"), value("dilation_y"), value("pad_top")},
                      {width, value("stride_x"), value("dilation_x"), value("pad_left")}};
  return {window,
          {layout_of(call.result()), input.batch, input.channels, windows(window.y, input.height + value("pad_bottom")),
           windows(window.x, input.width + value("pad_right"))}};
}

}  // namespace offload::kernels
