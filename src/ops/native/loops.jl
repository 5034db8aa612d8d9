# The loops behind `batched_mul`, `scatter!` and `top_k`, whose arguments have been checked.

"The product of each pair of matrices, in arrays whose further dimensions are the same."
function multiply_batches(a::AbstractArray{T,N}, b::AbstractArray{T,N}) where {T,N}
    c = Array{T}(undef, size(a, 1), Base.tail(size(b))...)
    for i in CartesianIndices(size(c)[3:end])
        @views mul!(c[:, :, i], a[:, :, i], b[:, :, i])
    end
    return c
end

"Combine each of `values` into the element of `dest` at its position, unless that is 0."
function fold_into!(op::F, dest::AbstractArray, positions::Array{Int}, values::AbstractArray) where {F}
    for (position, value) in zip(positions, values)
        position == 0 || @inbounds dest[position] = op(dest[position], value)
    end
    return dest
end

"For each column of `x`, the rows of its `k` largest elements, largest first."
function largest_rows(x::AbstractMatrix, k::Int)::Matrix{Int}
    rows = Matrix{Int}(undef, k, size(x, 2))
    for j in axes(x, 2)
        rows[:, j] = partialsortperm(view(x, :, j), 1:k; rev = true)
    end
    return rows
end
