# Batched products, where NNlib calls BLAS from several threads.

@rule function NNlib.batched_mul!(
    c::Numbers{3}, a::Numbers{3}, b::Numbers{3}, alpha::Number = true, beta::Number = false,
)
    fits_batch(x::AbstractArray) = size(x, 3) in (1, size(c, 3))
    if !(size(c)[1:2] == (size(a, 1), size(b, 2)) && size(a, 2) == size(b, 1) && fits_batch(a) && fits_batch(b))
        throw(DimensionMismatch(lazy"cannot multiply sizes $(size(a)) and $(size(b)) into size $(size(c))"))
    end
    return blend!(c, Ops.batched_mul(a, b), alpha, beta)
end

# NNlib picks the layout that suits BLAS.
@rule NNlib._copy_if_faster(x::AbstractArray{<:Number,3}) = x
