"A data set on the device is cut into batches there."
module OffloadMLUtilsExt

using MLUtils: MLUtils, DataLoader
using Offload: @eager, DeviceArray, DeviceValue, eagerly_at

@eager MLUtils.numobs(d::DeviceValue)

MLUtils.getobs(d::DeviceValue, index::Any) = eagerly_at(MLUtils.getobs, (d,), (index,))
MLUtils.getobs(d::DeviceArray{<:Any,N}, index::Any) where {N} = eagerly_at(MLUtils.getobs, (d,), (index,))

# A loader on the device is one on the host, over data on the device.
function Base.iterate(d::DeviceValue{<:DataLoader})
    loader = DataLoader(d.data; d.batchsize, d.partial, d.shuffle, d.collate, d.rng)
    return resumed(loader, iterate(loader))
end

Base.iterate(::DeviceValue{<:DataLoader}, (loader, state)::Tuple) = resumed(loader, iterate(loader, state))

resumed(loader::DataLoader, next::Union{Tuple,Nothing}) = next === nothing ? nothing : (next[1], (loader, next[2]))

end
