# A tap is one element of a window. Working a tap at a time keeps every test for padding out of the inner loops.

"The index of the input under `tap` when `window` is at `position`. It is out of bounds over padding."
@inline function source_index(window::Window{N}, tap::CartesianIndex{N}, position::CartesianIndex{N}) where {N}
    index = ntuple(Val(N)) do d
        (position[d] - 1) * window.stride[d] + (tap[d] - 1) * window.dilation[d] - window.pad_low[d] + 1
    end
    return CartesianIndex(index)
end

"The positions in `box` at which `tap` lands on an input of size `spatial`, rather than on padding."
function unpadded(window::Window{N}, tap::CartesianIndex{N}, box::CartesianIndices{N}, spatial::Dims{N}) where {N}
    start = source_index(window, tap, oneunit(tap))
    ranges = ntuple(Val(N)) do d
        inside = (cld(1 - start[d], window.stride[d]) + 1):(fld(spatial[d] - start[d], window.stride[d]) + 1)
        intersect(inside, box.indices[d])
    end
    return CartesianIndices(ranges)
end
