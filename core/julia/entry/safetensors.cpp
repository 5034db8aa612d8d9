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

using formats::Order;
using formats::Tensor;
using Entry = formats::SafetensorsFile::Entry;

// The same bytes, as the array whose indices come in the opposite order.
Tensor with_reversed_dims(Tensor tensor) {
  std::ranges::reverse(tensor.dims);
  tensor.order = tensor.order == Order::kRowMajor ? Order::kColumnMajor : Order::kRowMajor;
  return tensor;
}

// `tensor` is the entry as Julia is to see it, without its bytes.
void read_into(const formats::SafetensorsFile& file, const Entry& entry, Tensor tensor, char* destination) {
  const CollectorFree scope;
  if (tensor.order == Order::kColumnMajor || !formats::depends_on_order(tensor.dims)) {
    return file.read(entry, destination);
  }
  formats::Block stored(entry.size);
  file.read(entry, stored.data());
  tensor.bytes = std::move(stored).finish();
  transpose_into(tensor, destination);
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

// For each tensor, it fills the Array that `allocate(name, dtype, is_known, dims)` returns, and calls `receive(name,
// dtype, array)`. A type that Offload does not have is named as in the file: it is either skipped, by returning
// `nothing`, or has elements of one byte.
OFFLOAD_EXPORT Object offload_julia_load_safetensors(Object vector, Object path, bool reversed, Object allocate,
                                                     Object receive) {
  return guarded(vector, [&](Roots& roots) {
    const formats::SafetensorsFile file(text_of(path));
    for (const auto& [name, entry] : file.entries()) {
      const Tensor stored{entry.dtype.value_or(formats::DType::kU8), entry.dims, Order::kRowMajor, {}};
      const Tensor tensor = reversed ? with_reversed_dims(stored) : stored;

      const Roots::Scope scope(roots);
      Objects dims;
      for (const int64_t extent : tensor.dims) dims.push_back(roots.integer(extent));
      const Object key = roots.string(name);
      const Object dtype = roots.string(entry.dtype ? info(*entry.dtype).name : entry.spelling);
      const Object array = roots.call(allocate, {key, dtype, boolean(entry.dtype.has_value()), roots.list(dims)});
      if (array == nothing()) continue;
      read_into(file, entry, tensor, elements_of(array).data);
      roots.call(receive, {key, dtype, array});
    }
    return nothing();
  });
}

// `tensors` has a Vector{Any} of a name, an element type's name and an Array for each. `metadata` has Pairs of Strings.
OFFLOAD_EXPORT Object offload_julia_save_safetensors(Object vector, Object path, bool reversed, Object tensors,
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
