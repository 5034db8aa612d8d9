// The C functions behind Offload.load_safetensors and Offload.save_safetensors.
#include "core/formats/safetensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/julia/exports.h"
#include "core/julia/json.h"

namespace offload::julia {
namespace {

using formats::Bytes;
using formats::Order;
using formats::Tensor;

// The same bytes, as the array whose indices come in the opposite order.
Tensor with_reversed_dims(Tensor tensor) {
  std::ranges::reverse(tensor.dims);
  tensor.order = tensor.order == Order::kRowMajor ? Order::kColumnMajor : Order::kRowMajor;
  return tensor;
}

// Julia takes it for granted that a Bool is 0 or 1.
void check_elements(const std::string& name, const Tensor& tensor) {
  if (tensor.dtype != formats::DType::kBool) return;
  if (std::ranges::any_of(tensor.bytes.view, [](char byte) { return byte != 0 && byte != 1; })) {
    throw formats::Error(fmt::format("tensor {:?}: it has a Bool that is neither 0 nor 1", name));
  }
}

Tensor in_julias_order(Tensor tensor, bool reversed) {
  const CollectorFree scope;
  return in_order(reversed ? with_reversed_dims(std::move(tensor)) : std::move(tensor), Order::kColumnMajor);
}

// Of an item of `offload_save_safetensors`, whose bytes it borrows.
Tensor tensor_of(Object dtype, Object array) {
  Tensor tensor{.dtype = formats::find_dtype(&formats::DTypeInfo::name, text_of(dtype)).value(),
                .dims = {},
                .bytes = {bytes_of(array)}};
  for (size_t d = 0; d < jl_array_ndims(array); ++d) {
    tensor.dims.push_back(static_cast<int64_t>(jl_array_dim(array, d)));
  }
  return tensor;
}

}  // namespace

// Calls `receive(name, dtype, dims, elements, owner, is_mapped)` for each tensor. The elements, which may be written
// to, last until the owner is given to `offload_release_bytes`.
OFFLOAD_EXPORT Object offload_load_safetensors(Object vector, Object path, bool reversed, Object receive) {
  return guarded(vector, [&](Roots& roots) {
    const std::string file = text_of(path);
    for (const auto& entry : formats::read_safetensors(file).tensors) {
      const auto& [name, stored] = entry;
      formats::in_file(file, [&] { check_elements(entry.first, entry.second); });
      const Tensor tensor = in_julias_order(stored, reversed);

      const Roots::Scope scope(roots);
      Objects dims;
      for (const int64_t extent : tensor.dims) dims.push_back(roots.integer(extent));
      const auto pointer = [&](const void* at) { return roots.keep(jl_box_voidpointer(const_cast<void*>(at))); };
      roots.call(receive, {roots.string(name), roots.string(info(tensor.dtype).name), roots.list(dims),
                           pointer(tensor.bytes.data()), pointer(new Bytes(tensor.bytes)),
                           boolean(tensor.bytes.data() == stored.bytes.data())});
    }
    return nothing();
  });
}

OFFLOAD_EXPORT void offload_release_bytes(Bytes* owner) { delete owner; }

// `tensors` has a Vector{Any} of a name, an element type's name and an Array for each. `metadata` has Pairs of Strings.
OFFLOAD_EXPORT Object offload_save_safetensors(Object vector, Object path, bool reversed, Object tensors,
                                               Object metadata) {
  return guarded(vector, [&](Roots& roots) {
    formats::Safetensors contents;
    for (const Object item : items(tensors)) {
      const std::string name = text_of(items(item)[0]);
      const Tensor tensor = tensor_of(items(item)[1], items(item)[2]);
      if (!contents.tensors.emplace(name, reversed ? with_reversed_dims(tensor) : tensor).second) {
        throw formats::Error(fmt::format("two tensors are named {:?}", name));
      }
    }
    for (const Object pair : items(metadata)) {
      contents.metadata[text_of(roots.field(pair, 0))] = text_of(roots.field(pair, 1));
    }
    formats::AtomicFile file(text_of(path));

    const CollectorFree scope;
    formats::write_safetensors(file, contents);
    file.commit();
    return nothing();
  });
}

}  // namespace offload::julia
