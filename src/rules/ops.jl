# Offload.Ops. For other element types, their plain Julia bodies are compiled.

function window_result(x::Array{T}, window::Ops.Window, channels::Int) where {T}
    space = Ops.output_size(window, Ops.spatial_size(x))
    return Array{T}(undef, space..., channels, size(x, ndims(x)))
end

static_window(window::Ops.Window) = static(window, "a window, stride or padding")

@rule function Ops.convolve(
    x::AbstractArray{T}, w::AbstractArray{T}, window::Ops.Window, groups::Int, flipped::Bool,
) where {T<:Machine}
    is_uniform(x) || return original(Ops.convolve, x, w, window, groups, flipped)
    input, weights, fixed = dense(T, x), dense(T, w), static_window(window)
    return convolve!(window_result(input, fixed, size(w, ndims(w))), input, weights, fixed, groups, flipped)
end

@rule function Ops.window_reduce(op::Any, init::T, x::AbstractArray{T}, window::Ops.Window) where {T}
    is_uniform(x) || return original(Ops.window_reduce, op, init, x, window)
    input, fixed = dense(T, x), static_window(window)
    y = window_result(input, fixed, size(x, ndims(x) - 1))
    reducer(op, T) === nothing && return tabulate!(I -> fold_window(op, init, input, fixed, I), y)
    reduce_window!(y, reducer(op, T), input, fixed)
    return is_certain(init === neutral(reducer(op, T), T)) ? y : y .= op.(init, y)
end

function fold_window(op::Any, init::T, x::Array{T}, window::Ops.Window{N}, I::CartesianIndex)::T where {T,N}
    position, rest = Base.IteratorsMD.split(I, Val(N))
    return foldl(CartesianIndices(window.size); init) do total, tap
        source = CartesianIndex(Ops.source_index(window, tap, position), rest)
        checkbounds(Bool, x, source) ? convert(T, op(total, @inbounds x[source])) : total
    end
end

@rule function Ops.multiply_batches(a::AbstractArray{T,N}, b::AbstractArray{T,N}) where {T<:Multipliable,N}
    is_uniform(a) || return original(Ops.multiply_batches, a, b)
    return T <: LinearAlgebra.BlasFloat ? product(T, a, b) : skipping_product(T, a, b)
end

@rule function Ops.fold_into!(op::Any, dest::AbstractArray{T}, positions::Array{Int}, values::AbstractArray) where {T}
    is_whole = is_uniform(dest) && T <: Union{Bool,Machine} && reducer(op, T) !== nothing && eltype(values) === T
    is_whole || return original(Ops.fold_into!, op, dest, positions, values)
    totals = vec(dense(T, dest))
    Primitives.scatter_reduce!(totals, reducer(op, T), dense(Int, positions), dense(T, values))
    return dest isa Array ? dest : copyto!(dest, totals)
end

@rule function Ops.largest_rows(x::AbstractMatrix{<:Machine}, k::Int)
    (is_uniform(x) && !isempty(x)) || return original(Ops.largest_rows, x, k)
    places = 1:static(k, "the `k` of `top_k`")
    return sorted_keys(map(item -> ~only(keys_of(item)), dense(eltype(x), x)), true, places)[places, :]
end
