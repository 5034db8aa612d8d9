#include "core/kernels/sort/descriptors.h"

#include "core/kernels/sort/sort.h"

namespace offload::kernels {
namespace {

Replacement select(Fusion& fusion) {
  const auto* op = fusion.head().as<ir::Sort>();
  if (!op) return {};
  const ir::Type& type = fusion.type();
  const ir::Type columns{type.element, {type.size(0), type.count() / type.size(0)}};
  return [=, keys = fusion.head().operands[0]](const CallSite& site) {
    const Attributes attributes =
        Attributes().set("positions", op->gives_positions).set("first", op->first).set("count", op->count);
    return site.b.add(ir::CustomCall{std::string(kSort.target),
                                     attributes.options,
                                     {columns},
                                     op->gives_positions ? ir::Dims{} : ir::Dims{0, 0}},
                      {site.b.reshape(site[keys], columns.shape)});
  };
}

Sorting decode(const Call& call) {
  require_counts(call, /*operands=*/1, /*optional=*/0, /*attributes=*/3);
  const Array& keys = call.operands[0];
  const bool gives_positions = decode_flag(call, "positions");
  require((keys.element == Element::kI32 || keys.element == Element::kI64) && keys.dimensions.size() == 2 &&
              keys.dimensions[1] > 0,
          "the keys must be columns of i32 or i64");
  require(call.result().dimensions == keys.dimensions &&
              call.result().element == (gives_positions ? Element::kI64 : keys.element),
          "the result must fit the keys");
  const size_t length = keys.dimensions[1], first = decode_attribute(call, "first", length);
  return {.keys = keys.data,
          .output = call.result().data,
          .is_wide = keys.element == Element::kI64,
          .gives_positions = gives_positions,
          .length = length,
          .columns = keys.dimensions[0],
          .first = first,
          .count = decode_attribute(call, "count", length - first)};
}

}  // namespace

constinit const Descriptor kSort = {
    .target = "offload_sort", .select = select, .run = decode_and_run<decode, sort_columns>};

}  // namespace offload::kernels
