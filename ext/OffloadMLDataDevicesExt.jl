"`get_device` of an `OnDevice` is a device that MLDataDevices can move other values to, and `cpu_device()` fetches one."
module OffloadMLDataDevicesExt

using MLDataDevices: MLDataDevices, AbstractGPUDevice, Adapt, CPUDevice, Internal
using Offload: Offload, DeviceArray, DeviceValue, Random, to_device, to_host

# To packages, a GPU is a device whose arrays take broadcasts and no loops.
struct OffloadDevice <: AbstractGPUDevice
    device::Offload.Device
end

(to::OffloadDevice)(x::Any) = to_device(x; to.device)
(to::CPUDevice)(d::DeviceValue) = to(to_host(d))
Adapt.adapt_storage(to::OffloadDevice, x::Union{Array,BitArray,DeviceArray}) = to(x)

Base.eltype(::OffloadDevice) = Missing
MLDataDevices.default_device_rng(::OffloadDevice) = Random.default_rng()
MLDataDevices.loaded(::Union{OffloadDevice,Type{OffloadDevice}})::Bool = true
MLDataDevices.functional(::Union{OffloadDevice,Type{OffloadDevice}})::Bool = true

for D in (DeviceArray, DeviceValue)
    @eval Internal.get_device(d::$D) = OffloadDevice(get(Offload.default_device, Offload.devices(d), 1))
    @eval Internal.get_device_type(::$D) = OffloadDevice
end

MLDataDevices.isleaf(::DeviceValue)::Bool = true

# An array keeps its own type, such as that of a one-hot matrix.
Adapt.adapt_structure(to::CPUDevice, d::DeviceArray) = to(to_host(d))
Adapt.adapt_structure(to::CPUDevice, d::DeviceValue) = to(to_host(d))

end
