# Batched products, where NNlib calls BLAS from several threads.

@rule function NNlib.batched_mul!(
    c::Numbers{3}, a::Numbers{3}, b::Numbers{3}, alpha::Number = true, beta::Number = false,
)
    T = eltype(c)
    is_alike = Rules.is_uniform(c) && eltype(a) === eltype(b) === T !== Bool
    if !(is_alike && (!(real(T) <: Integer) || Rules.all_fit(T, typeof(alpha), typeof(beta))))
        # The types of the terms and of their sum are those of `mul!`, which NNlib calls for each matrix.
        return NNlib.batched_mul_generic!(c, a, b, alpha, beta)
    end
    fits_batch(x::AbstractArray) = size(x, 3) in (1, size(c, 3))
    if !(size(c)[1:2] == (size(a, 1), size(b, 2)) && size(a, 2) == size(b, 1) && fits_batch(a) && fits_batch(b))
        throw(DimensionMismatch(lazy"cannot multiply sizes $(size(a)) and $(size(b)) into size $(size(c))"))
    end
    # `mul!` skips the zeros of its right factor only if the left one is not transposed.
    skips = T === Float16 && !(a isa NNlib.BatchedAdjOrTrans)
    stacks = map(x -> Ops.with_batch(T, x, (size(c, 3),)), (a, b))
    return blend!(c, Rules.stacked_product(skips ? Rules.skipping_product : Rules.product, T, stacks...), alpha, beta)
end

# NNlib picks the layout that suits BLAS.
@rule NNlib._copy_if_faster(x::AbstractArray{<:Number,3}) = x
