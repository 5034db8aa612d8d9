// Arrays whose sizes are known only at run time, seen as tensors of their largest size.
//
// A Memory always has Julia's dense layout, so the strides of such an array are run-time numbers too. In its *padded
// form* every dimension has its bound, and the strides are static. A map reads and writes that form. The dense vector
// is then a scatter of it, which the next map looks through, and which is dead code unless something else needs it.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/ir/builder.h"

namespace offload::eval {

// A static dimension is merged into the next one, so most reshapes keep an array's Padding.
struct Padding {
  ir::Values counts;
  ir::Dims bounds;

  bool operator==(const Padding&) const = default;
};

// The padded form of a dense vector, as a vector. Its elements beyond the counts do not matter.
ir::ValueId padded_form(ir::Builder& b, ir::ValueId dense, const Padding& padding);
// Whether that takes no gather.
bool has_padded_form(ir::Builder& b, ir::ValueId dense, const Padding& padding);
// `dense`, with the elements of a padded form in place of its own.
ir::ValueId dense_form(ir::Builder& b, ir::ValueId dense, const Padding& padding, ir::ValueId padded);

// Which dense positions are known to be those of an array's elements, and where those are in its padded form.
class PaddedPlaces {
 public:
  struct Place {
    Padding padding;
    ir::ValueId position{};
  };

  explicit PaddedPlaces(ir::Builder& builder) : b_(builder) {}

  // The dense position of the element at `offsets` from the first. Each must be within its extent of `size`.
  ir::ValueId locate(const ir::Values& size, const ir::Values& offsets);
  // Null unless the position is from `locate`, and the padded form is not much longer than a Memory of `length`.
  const Place* find(ir::ValueId position, int64_t length) const;

 private:
  ir::Builder& b_;
  std::vector<Padding> paddings_;
  std::unordered_map<ir::ValueId, Place> places_;
};

}  // namespace offload::eval
