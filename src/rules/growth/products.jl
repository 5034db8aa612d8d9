# Products of matrices whose sizes have no static bound, as loops over tiles of a static size.

const TILE = 64

function multiply_in_tiles!(
    c::AbstractVecOrMat{T}, a::AbstractVecOrMat, b::AbstractVecOrMat, α::Number, β::Number,
) where {T}
    sizes = m, k, n = size(c, 1), size(a, 2), size(c, 2)
    Primitives.ask_room(m + k + n, "the size of a matrix")
    rows, terms, columns = map(side -> is_static(side) ? max(side, 1) : TILE, sizes)
    for j in 0:columns:(n - 1), i in 0:rows:(m - 1)
        total = zeros(T, rows, columns)
        for l in 0:terms:(k - 1)
            total += product(T, tile(a, (i, l), (rows, terms)), tile(b, (l, j), (terms, columns)))
        end
        each_index(axes(total)) do I
            place = I + CartesianIndex(i, j)
            is_within(Tuple(place), (m, n)) && (@inbounds c[place] = blended(total[I], c, place, α, β))
        end
    end
    return c
end

"The part of `x` that has the size `dims` and comes after `corner`, with zeros where that is outside."
function tile(x::AbstractVecOrMat{T}, corner::Dims{2}, dims::Dims{2})::Matrix{T} where {T}
    return tabulate(T, dims) do I
        place = Tuple(I) .+ corner
        is_within(place, (size(x, 1), size(x, 2))) ? @inbounds(x[place...]) : zero(T)
    end
end
