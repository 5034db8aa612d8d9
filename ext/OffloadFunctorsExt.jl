"""
An array on the device is a leaf to Functors. `fmap` of any other `OnDevice` runs on the device.

Any other walk sees the value itself, with its arrays moved to the host. A copy would not do, since a walk may update
what it finds, or keep it for later. Nor would the parts in wrappers, since a walk may test their types.
"""
module OffloadFunctorsExt

using Functors: Functors
using Offload: Offload, @eager, DeviceArray, DeviceValue

Functors.functor(::Type{<:DeviceArray}, x::Any) = (Functors.NoChildren(), Returns(x))

@eager Functors.fmap(f::Function, d::DeviceValue, others::Any...)

settled(d::DeviceValue) = (Offload.settle(Offload.unwrap(d)); Offload.unwrap(d))
settled(x::Any) = x

# The value is the only child, so that methods for its type apply to it. `x` may also be a tree that goes with it.
function Functors.functor(::Type{<:DeviceValue}, x::Any)
    children = x isa NamedTuple{(:on_device,)} ? x : (; on_device = settled(x))
    return children, children -> Offload.on_device(only(children))
end

Functors.isleaf(::DeviceValue)::Bool = false

# The structure of a model, such as a checkpoint, is the same wherever the model is.
function (::Functors.StructuralWalk)(recurse::Any, d::DeviceValue, others::Any...)
    return recurse(settled(d), map(settled, others)...)
end

end
