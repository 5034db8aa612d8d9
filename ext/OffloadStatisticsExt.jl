"""
The loops in `var` and `std`, as array operations. Pkg takes Statistics from a registry, although it comes with Julia, so
as a dependency it would keep Offload from being installed without one.
"""
module OffloadStatisticsExt

using Offload: @eager, DeviceArray
using Offload.Primitives: original
using Offload.Rules: @rule
using Statistics: Statistics

@rule function Statistics.centralize_sumabs2!(sums::AbstractArray, x::AbstractArray, means::AbstractArray)
    axes(means) == axes(sums) || return original(Statistics.centralize_sumabs2!, sums, x, means)
    return sum!(sums, abs2.(x .- means))
end

@rule Statistics.sqrt!(x::AbstractArray) = map!(sqrt, x, x)

for f in (:mean, :median, :std, :var)
    @eval @eager Statistics.$f(d::DeviceArray)
end

@eager begin
    Statistics.mean(f::Any, d::DeviceArray)
    Statistics.quantile(d::DeviceArray{<:Any,1}, p::Any)
    Statistics.cov(d::DeviceArray{<:Any,2})
    Statistics.cor(d::DeviceArray{<:Any,2})
end

end
