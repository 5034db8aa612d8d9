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
    return convolution(T, x, w, static_window(window), groups, flipped)
end

# The zeros after a bounded image are those that the window would pad it with.
function convolution(
    ::Type{T}, x::AbstractArray, w::AbstractArray, window::Ops.Window, groups::Int, flipped::Bool,
) where {T}
    input, weights = padded(T, x), dense(T, w)
    y = convolve!(window_result(input, window, last(size(weights))), input, weights, window, groups, flipped)
    return cropped(y, (Ops.output_size(window, Ops.spatial_size(x))..., last(size(weights)), last(size(x))))
end

@rule function Ops.window_reduce(op::Any, init::T, x::AbstractArray{T}, window::Ops.Window) where {T}
    is_uniform(x) || return original(Ops.window_reduce, op, init, x, window)
    fixed, name = static_window(window), reducer(op, T)
    if name === nothing
        input = dense(T, x)
        folded = window_result(input, fixed, size(x, ndims(x) - 1))
        return tabulate!(I -> fold_window(op, init, input, fixed, I), folded)
    end
    y = reduced_windows(T, name, x, fixed)
    return is_certain(init === neutral(name, T)) ? y : y .= op.(init, y)
end

"Each window of `x` as `T`s, reduced by the IR function `name`. What follows a bounded image is neutral to that."
function reduced_windows(::Type{T}, name::Symbol, x::AbstractArray, window::Ops.Window) where {T}
    input = padded(T, x, upper_bounds(with_bounds(size(x))), neutral(name, T))
    y = reduce_window!(window_result(input, window, size(input, ndims(x) - 1)), name, input, window)
    return cropped(y, (Ops.output_size(window, Ops.spatial_size(x))..., size(x)[(end - 1):end]...))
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
    return stacked_product(T <: LinearAlgebra.BlasFloat ? product : skipping_product, T, a, b)
end

@rule function Ops.fold_into!(op::Any, dest::AbstractArray{T}, positions::Array{Int}, values::AbstractArray) where {T}
    is_whole = is_uniform(dest) && T <: Union{Bool,Machine} && reducer(op, T) !== nothing && eltype(values) === T
    is_whole || return original(Ops.fold_into!, op, dest, positions, values)
    totals = is_static(size(dest)) ? vec(dense(T, dest)) : padded(T, vec(dest))
    Primitives.scatter_reduce!(totals, reducer(op, T), padded(Int, positions), padded(T, values))
    return dest isa Array && is_static(size(dest)) ? dest : copyto!(dest, cropped(totals, (length(dest),)))
end

@rule function Ops.largest_rows(x::AbstractMatrix{<:Machine}, k::Int)
    (is_uniform(x) && !isempty(x)) || return original(Ops.largest_rows, x, k)
    places = 1:static(k, "the `k` of `top_k`")
    return sorted_keys(map(item -> ~only(keys_of(item)), dense(eltype(x), x)), true, places)[places, :]
end
