# Enough rows for the matrix product to reach its peak, in a buffer that stays in the last-level cache.
const PATCH_ELEMENTS = 2^21

"""
    convolve(x, w, window, groups, flipped)

[`conv`](@ref) on arguments that have been checked.

It copies the patches under a box of window positions into the rows of a matrix (im2col), and multiplies that by the
filters. Its scratch memory does not grow with the image or the batch.
"""
function convolve(x::AbstractArray{T}, w::AbstractArray{T}, window::Window, groups::Int, flipped::Bool) where {T}
    Base.require_one_based_indexing(x, w)
    shape = output_size(window, spatial_size(x))
    linear = LinearIndices(shape)
    inputs, outputs, batch = size(w, ndims(w) - 1), size(w, ndims(w)), size(x, ndims(x))
    patch_length = prod(window.size) * inputs
    filters = reshape(convert(Array, w), patch_length, outputs)
    patches = Matrix{T}(undef, clamp(PATCH_ELEMENTS ÷ max(patch_length, 1), 1, length(linear)), patch_length)

    y = Array{T}(undef, length(linear), outputs, batch)
    for image in 1:batch, group in 1:groups, box in boxes(shape, size(patches, 1))
        gather_patches!(patches, x, nth_run(group, inputs), image, window, box, flipped)
        rows, columns = linear[first(box)]:linear[last(box)], nth_run(group, outputs ÷ groups)
        mul!(view(y, rows, columns, image), view(patches, 1:length(box), :), view(filters, :, columns))
    end
    return reshape(y, shape..., outputs, batch)
end

"Fill a row of `patches` for each position in `box`, ordered as the weights of a filter are."
function gather_patches!(
    patches::Matrix{T}, x::AbstractArray{T}, channels::UnitRange{Int}, image::Int,
    window::Window{N}, box::CartesianIndices{N}, flipped::Bool,
) where {T,N}
    taps, rows, corner = CartesianIndices(window.size), LinearIndices(size(box)), first(box) - oneunit(first(box))
    column = 0
    for channel in channels, weight in taps
        column += 1
        # Reading the window backwards saves a reversed copy of the filters.
        tap = flipped ? weight : last(taps) + first(taps) - weight
        positions = unpadded(window, tap, box, spatial_size(x))
        length(positions) < length(box) && fill!(view(patches, :, column), zero(T))
        @inbounds @simd for position in positions
            patches[rows[position - corner], column] = x[source_index(window, tap, position), channel, image]
        end
    end
    return patches
end

"Boxes of at most `limit` elements that tile an array of size `dims`. Each is contiguous in memory."
function boxes(dims::Dims, limit::Int)
    strides = cumprod((1, Base.front(dims)...))
    cuts = map((n, stride) -> Iterators.partition(1:n, max(limit ÷ stride, 1)), dims, strides)
    return Iterators.map(CartesianIndices, Iterators.product(cuts...))
end

nth_run(n::Int, length::Int) = ((n - 1) * length + 1):(n * length)
