# Showing an array on the device. Where the output is limited, only the elements that fit are fetched.

"An array of the right size, which has only the elements near its corners."
struct Corners{T,N} <: AbstractArray{T,N}
    size::Dims{N}
    kept::NTuple{N,Vector{Int}}  # the indices along each dimension
    elements::Array{T,N}
end

Base.size(corners::Corners) = corners.size

# Base looks at a few more elements than it prints, to align the columns.
function Base.getindex(corners::Corners{T,N}, indices::Vararg{Int,N})::T where {T,N}
    return corners.elements[map(searchsortedlast, corners.kept, indices)...]
end

"Base prints no more slices than this at each end of a third or later dimension."
const SLICES_SHOWN = 10

function shown_part(io::IO, d::DeviceArray{T,N})::AbstractArray{T,N} where {T,N}
    rows, columns = displaysize(io)
    margins = ntuple(i -> i == 1 ? max(rows, 10) : i == 2 ? max(columns ÷ 2, 10) : SLICES_SHOWN, N)
    get(io, :limit, false)::Bool && any(size(d) .> 2 .* margins) || return to_host(d)
    kept = map((n, margin) -> [1:min(margin, n); max(margin, n - margin)+1:n], size(d), margins)
    return Corners{T,N}(size(d), kept, Array(d[kept...]))
end

function Base.showarg(io::IO, ::DeviceArray{T,N,A}, is_top::Bool) where {T,N,A}
    return print(io, is_top ? "" : "::", "OnDevice{", A, "}")
end

function Base.show(io::IO, ::MIME"text/plain", d::DeviceArray)
    summary(io, d)
    isempty(d) && return nothing
    is_compact = get(io, :compact, ndims(d) > 1 && size(d, 2) > 1)
    println(io, ":")
    return Base.print_array(IOContext(io, :typeinfo => eltype(d), :compact => is_compact), shown_part(io, d))
end

Base.show(io::IO, d::DeviceArray) = show(io, shown_part(io, d))
