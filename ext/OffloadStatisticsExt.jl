"""
The loops in `var` and `std`, as array operations. Pkg takes Statistics from a registry, although it comes with Julia, so
as a dependency it would keep Offload from being installed without one.
"""
module OffloadStatisticsExt

using Offload.Primitives: original
using Offload.Rules: @rule
using Statistics: Statistics

@rule function Statistics.centralize_sumabs2!(sums::AbstractArray, x::AbstractArray, means::AbstractArray)
    axes(means) == axes(sums) || return original(Statistics.centralize_sumabs2!, sums, x, means)
    return sum!(sums, abs2.(x .- means))
end

@rule Statistics.sqrt!(x::AbstractArray) = map!(sqrt, x, x)

end
