#include "core/ir/ops/window.h"

#include "core/ir/ops/common.h"

namespace offload::ir {

Dims slide(const Window& window, const Type& x) {
  const size_t rank = window.size.size();
  require(rank <= x.shape.size(), "the window has too many dimensions");
  Window::attributes(window, [&](auto, const Dims& field) { require(field.size() == rank, "window ranks differ"); });
  Dims shape = x.shape;
  for (size_t d = 0; d < rank; ++d) {
    require(window.size[d] > 0 && window.stride[d] > 0 && window.dilation[d] > 0, "window sizes must be positive");
    const int64_t room = shape[d] + window.pad_low[d] + window.pad_high[d] - (window.size[d] - 1) * window.dilation[d];
    shape[d] = room > 0 ? (room - 1) / window.stride[d] + 1 : 0;
  }
  return shape;
}

bool move_to_tap(const Window& window, const Dims& tap, const Type& image, Dims& index) {
  bool is_inside = true;
  for (size_t d = 0; d < window.size.size(); ++d) {
    index[d] = index[d] * window.stride[d] + tap[d] * window.dilation[d] - window.pad_low[d];
    is_inside &= index[d] >= 0 && index[d] < image.shape[d];
  }
  return is_inside;
}

Window transposed(Window window, const Dims& input, const Dims& result) {
  for (size_t d = 0; d < window.size.size(); ++d) {
    const int64_t reach = (window.size[d] - 1) * window.dilation[d];
    window.pad_high[d] = input[d] + window.pad_low[d] - (result[d] - 1) * window.stride[d] - 1;
    window.pad_low[d] = reach - window.pad_low[d];
    window.stride[d] = 1;
  }
  return window;
}

Dims filled_to(const Dims& leading, int64_t rank, int64_t rest) {
  return join(leading, Dims(at(rank) - leading.size(), rest));
}

}  // namespace offload::ir
