"JLD2 stores an `OnDevice` as its value on the host, and reads it back onto the default device."
module OffloadJLD2Ext

using JLD2: JLD2
using Offload: OnDevice, held_type, to_device, to_host

struct Stored{T}
    value::T
end

JLD2.writeas(::Type{D}) where {D<:OnDevice} = Stored{held_type(D)}
JLD2.wconvert(::Type{<:Stored}, d::OnDevice) = Stored(to_host(d))
JLD2.rconvert(::Type{<:OnDevice}, stored::Stored) = to_device(stored.value)

end
