# Options arrive as `Any`, so that one of the wrong type gets a message that says what is accepted.

"The `Window` that the options describe, once they are known to be valid and to fit `x`."
function checked_window(x::AbstractArray, size::Any, stride::Any, pad::Any, dilation::Any)
    spatial = spatial_size(x)
    pad_low, pad_high = padding(pad, spatial)
    window = Window(
        positive_extents("window size", size, spatial),
        positive_extents("stride", stride, spatial),
        pad_low,
        pad_high,
        positive_extents("dilation", dilation, spatial),
    )
    needed, available = span(window), padded_size(window, spatial)
    if any(map(>, needed, available))
        throw(DimensionMismatch(lazy"the window spans $needed, which does not fit the padded input of size $available"))
    end
    return window
end

function check_rank(x::AbstractArray)
    3 <= ndims(x) <= 5 && return nothing
    throw(DimensionMismatch(
        lazy"x must be (spatial..., channels, batch) with 1 to 3 spatial dimensions, but has size $(size(x))",
    ))
end

"`option` as one `Int` for each dimension of `spatial`."
function one_for_each(name::String, option::Any, spatial::Dims{N}) where {N}
    amounts = integers(name, option, spatial)
    length(amounts) == N && return amounts
    throw(DimensionMismatch(lazy"$name must have one entry for each of $N dimensions, but is $option"))
end

function positive_extents(name::String, option::Any, spatial::Dims)
    extents = one_for_each(name, option, spatial)
    any(map(<(1), extents)) && throw(ArgumentError(lazy"$name must be positive, but is $option"))
    return extents
end

"`option` as the amounts before and the amounts after each dimension of `spatial`."
function both_sides(name::String, option::Any, spatial::Dims{N}) where {N}
    amounts = integers(name, option, spatial)
    length(amounts) == N && return amounts, amounts
    length(amounts) == 2N && return ntuple(d -> amounts[2d - 1], Val(N)), ntuple(d -> amounts[2d], Val(N))
    throw(DimensionMismatch(lazy"$name must have one or two entries for each of $N dimensions, but is $option"))
end

function padding(pad::Any, spatial::Dims)
    before, after = both_sides("pad", pad, spatial)
    any(map(<(0), (before..., after...))) && throw(ArgumentError(lazy"pad must not be negative, but is $pad"))
    return before, after
end

integers(::String, option::Integer, spatial::Dims) = map(_ -> Int(option), spatial)
integers(::String, option::Tuple{Vararg{Integer}}, ::Dims) = map(Int, option)
function integers(name::String, option::Any, ::Dims)
    throw(ArgumentError(lazy"$name must be an integer or a tuple of integers, but is a $(typeof(option))"))
end

with_eltype(::Type{T}, x::AbstractArray{T}) where {T} = x
with_eltype(::Type{T}, x::AbstractArray) where {T} = convert.(T, x)
