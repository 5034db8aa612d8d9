#include "core/ir/rules/transposition.h"

#include <algorithm>

namespace offload::ir {

ValueId Transposition::add_at(ValueId offset, const Load& load, ValueId values) const {
  using enum Function;
  const int64_t length = type().count();
  const ValueId target = b.flatten(so_far.value_or(b.zeros(type())));
  int64_t lowest = 0;
  int64_t extent = 1;
  for (size_t d = 0; d < load.shape.size(); ++d) {
    const int64_t reach = (load.shape[d] - 1) * load.strides[d];
    lowest += std::min<int64_t>(reach, 0);
    extent += std::abs(reach);
  }
  const ValueId start = b.apply(kAdd, {offset, b.integer(lowest)});
  const ValueId fits = extent <= length ? b.apply(kUle, {start, b.integer(length - extent)}) : b.boolean(false);
  const bool is_all_or_none = !load.partial || extent == 1 || b.graph().splat(fits) == 1;
  if (!is_all_or_none || !are_distinct(load.shape, load.strides)) {
    return b.add(ScatterReduce{kAdd}, {target, b.apply(kAdd, {b.positions(load.shape, load.strides), offset}), values});
  }
  if (so_far) values = b.apply(kAdd, {b.add(Load{load.shape, load.strides}, {target, offset}), values});
  return b.add(Store{load.strides}, {target, offset, values, b.broadcast(fits, load.shape)});
}

}  // namespace offload::ir
