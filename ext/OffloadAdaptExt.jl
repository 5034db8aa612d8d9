"`adapt(device, x)` moves the arrays in `x` to an `Offload.Device`, and `adapt(Array, x)` fetches them."
module OffloadAdaptExt

using Adapt: Adapt
using Offload: Device, DeviceArray, DeviceValue, to_device, to_host

Adapt.adapt_storage(device::Device, x::Union{Array,BitArray,DeviceArray}) = to_device(x; device)

Adapt.adapt_structure(to::Any, d::DeviceValue) = to isa Device ? to_device(d; device = to) : Adapt.adapt(to, to_host(d))

end
