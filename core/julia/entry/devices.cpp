// The C functions that find devices, and move arrays to and from them.
#include <algorithm>

#include "core/backend/queue.h"
#include "core/driver/placement.h"
#include "core/eval/values/layout.h"
#include "core/julia/device.h"
#include "core/julia/exports.h"
#include "core/julia/host.h"
#include "core/julia/unseen_memory.h"

namespace offload::julia {
namespace {

std::vector<int64_t> integers(Object vector) {
  const int64_t* first = jl_array_data(vector, int64_t);
  return {first, first + jl_array_nrows(vector)};
}

// `cuts` is in Julia's order, and `tiles` numbers the tiles in column-major order, which is XLA's for the reverse.
backend::Layout layout_for(Roots& roots, Object array, const backend::Device& device, Object cuts, Object tiles) {
  Host host(roots, nullptr);
  const ir::Type flat = eval::transfer_type(host, handle(jl_tparam0(type_of(array))), elements_of(array).length);
  backend::Layout layout{backend::shape_of(flat)};
  if (device.chips().size() == 1) return layout;
  layout.shape.dims = driver::dims_of(size_of(array), flat.count());
  std::vector<int64_t> parts = integers(cuts);
  std::ranges::reverse(parts);
  parts.resize(layout.shape.dims.size(), 1);
  layout.sharding = runtime::Sharding::make(std::move(parts), integers(tiles));
  return layout;
}

backend::Array upload(const backend::Device& device, const backend::Layout& layout, Object source) {
  const void* data = elements_of(source).data;
  return with_room([&] { return to_device(device, layout, data, runtime::Loan::kNone); });
}

}  // namespace

// Returns the names of the devices that are present.
OFFLOAD_EXPORT Object offload_julia_devices(Object vector) {
  return guarded(vector, [&](Roots& roots) {
    Objects names;
    for (const backend::Device* device : backend::Device::available()) names.push_back(name_of(roots, *device));
    return roots.list(names);
  });
}

// Opens a device. Returns its name, how many its platform has, its kind, its memory and its plugin's versions.
OFFLOAD_EXPORT Object offload_julia_describe_device(Object vector, Object name) {
  return guarded(vector, [&](Roots& roots) {
    const backend::Device& device = device_named(name);
    return roots.list(Objects{name_of(roots, device), roots.integer(std::ssize(device.platform().chips())),
                              roots.string(device.chip().kind), roots.integer(device.chip().memory),
                              roots.string(device.platform().plugin().versions())});
  });
}

OFFLOAD_EXPORT Object offload_julia_set_default_device(Object vector, Object name) {
  return guarded(vector, [&](Roots& /*roots*/) {
    set_default_device(device_named(name));
    return nothing();
  });
}

OFFLOAD_EXPORT Object offload_julia_synchronize(Object vector) {
  return guarded(vector, [&](Roots& /*roots*/) {
    const CollectorFree scope;
    backend::synchronize();
    return nothing();
  });
}

// Sends the elements of the Array `source` to a device, and returns a Memory of that type which stands for them.
OFFLOAD_EXPORT Object offload_julia_upload(Object vector, Object type, Object source, Object name, Object cuts,
                                           Object tiles) {
  return guarded(vector, [&](Roots& roots) {
    const backend::Device& device = device_named(name);
    const Elements elements = elements_of(source);
    const auto new_stand_in = [&] {
      return roots.call(callbacks().new_memory, {type, roots.integer(elements.length)});
    };
    // An ordinary one comes first: the upload collects garbage when memory runs out, and Julia's allocator does not.
    Object stand_in = is_best_unseen(static_cast<int64_t>(elements.bytes), device) ? nullptr : new_stand_in();
    backend::Array array = upload(device, layout_for(roots, source, device, cuts, tiles), source);
    if (const Object unseen = stand_in ? nullptr : attach_unseen(roots, type, elements.length, array)) return unseen;
    if (!stand_in) stand_in = new_stand_in();
    attach_array(stand_in, std::move(array));
    return stand_in;
  });
}

// Sends them to where the stand-in `model` is. `stand_in` is that one, or a new Memory.
OFFLOAD_EXPORT Object offload_julia_upload_like(Object vector, Object stand_in, Object source, Object model) {
  return guarded(vector, [&](Roots& /*roots*/) {
    const SharedArray old = find_array(elements_of(model).data);
    backend::Array array = upload(old->device(), old->layout(), source);
    if (stand_in == model) {
      replace_array(elements_of(stand_in).data, std::move(array));
    } else {
      attach_array(stand_in, std::move(array));
    }
    return nothing();
  });
}

// Fetches a stand-in's elements into a Memory of its length.
OFFLOAD_EXPORT Object offload_julia_download(Object vector, Object destination, Object stand_in) {
  return guarded(vector, [&](Roots& /*roots*/) {
    fetch_array(elements_of(stand_in), elements_of(destination).data);
    return nothing();
  });
}

OFFLOAD_EXPORT Object offload_julia_settle(Object vector, Object array) {
  return guarded(vector, [&](Roots& /*roots*/) {
    settle_array(elements_of(array).data);
    return nothing();
  });
}

OFFLOAD_EXPORT Object offload_julia_settle_all(Object vector) {
  return guarded(vector, [&](Roots& /*roots*/) {
    settle_all_arrays();
    return nothing();
  });
}

// Returns the name of a stand-in's device, and how many bytes of it each chip holds.
OFFLOAD_EXPORT Object offload_julia_locate(Object vector, Object stand_in) {
  return guarded(vector, [&](Roots& roots) {
    const SharedArray array = find_array(elements_of(stand_in).data);
    const size_t bytes = array->layout().sharding.tile_shape(array->shape()).bytes();
    return roots.list(Objects{name_of(roots, array->device()), roots.integer(static_cast<int64_t>(bytes))});
  });
}

OFFLOAD_EXPORT bool offload_julia_is_stand_in(Object array) { return find_array(elements_of(array).data) != nullptr; }

OFFLOAD_EXPORT bool offload_julia_has_stand_ins() { return has_stand_ins(); }

OFFLOAD_EXPORT Object offload_julia_is_plain_data(Object vector, Object type) {
  return guarded(vector, [&](Roots& roots) { return boolean(Host(roots, nullptr).info(type).is_bits); });
}

OFFLOAD_EXPORT int64_t offload_julia_counter(int counter) { return total(static_cast<Counter>(counter)); }

}  // namespace offload::julia
