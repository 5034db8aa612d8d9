"""
A walk over an `OnDevice` sees the value itself, with its arrays moved to the host. A copy would not do, since a walk
may update what it finds, or keep it for later as `trainables` does.
"""
module OffloadFunctorsExt

using Functors: Functors
using Offload: Offload, OnDevice

settled(d::OnDevice) = (Offload.settle(Offload.unwrap(d)); Offload.unwrap(d))
settled(x::Any) = x

# The value is the only child, so that methods for its type apply to it. `x` may also be a tree that goes with it.
function Functors.functor(::Type{<:OnDevice}, x::Any)
    children = x isa NamedTuple{(:on_device,)} ? x : (; on_device = settled(x))
    return children, children -> OnDevice(only(children))
end

Functors.isleaf(::OnDevice)::Bool = false

# The structure of a model, such as a checkpoint, is the same wherever the model is.
(::Functors.StructuralWalk)(recurse::Any, d::OnDevice, others::Any...) = recurse(settled(d), map(settled, others)...)

end
