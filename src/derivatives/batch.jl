# One function over the slices of arrays. It is one call on all of them if the calls are independent, and else a loop.

as_array(item::Any) = Rules.dense(eltype(item), item isa AbstractArray ? item : collect(item))

"`stack(f(k) for k in 1:n)`, where the results are plain data of one type and size."
function stack_calls(f::Any, n::Int)
    allocate(::Type{<:Array{T}}, dims::Dims) where {T} = Array{T}(undef, dims..., n)
    function plain(k::Int)
        array = as_array(f(k))
        isbitstype(eltype(array)) && return array
        return Primitives.refuse("a batch of results that are not numbers or arrays of one plain type", "Use `map`.")
    end
    stacked = Primitives.stack_lanes(plain, n, allocate)
    stacked === nothing || return stacked
    sample = plain(1)
    stacked = allocate(typeof(sample), size(sample))
    selectdim(stacked, ndims(stacked), 1) .= sample
    for k in 2:n
        item = plain(k)::typeof(sample)
        size(item) == size(sample) || throw(DimensionMismatch("the results in a batch must have one size"))
        selectdim(stacked, ndims(stacked), k) .= item
    end
    return stacked
end

slice(x::AbstractVector, ::Int, k::Int) = @inbounds x[begin + k - 1]
slice(x::AbstractArray, dim::Int, k::Int) = @inbounds selectdim(x, dim, firstindex(x, dim) + k - 1)
slice(x::Any, ::Nothing, ::Int) = x

function batch(f::Any, args::Tuple, dims::Any)
    along = static(dims === nothing ? map(ndims, args) : dims isa Tuple ? dims : map(Returns(dims), args), "`dims`")
    length(along) == length(args) || throw(ArgumentError("`dims` must have an entry for each argument"))
    sizes = filter(!isnothing, map(batch_size, args, along))
    (isempty(sizes) || sizes[1] == 0) && throw(ArgumentError("a batch needs at least one slice"))
    allequal(sizes) || throw(DimensionMismatch(lazy"the arguments have $sizes slices"))
    return stack_calls(k -> f(map((x, dim) -> slice(x, dim, k), args, along)...), static(sizes[1], "a batch's size"))
end

batch_size(::Any, ::Nothing) = nothing

function batch_size(x::Any, dim::Any)::Int
    x isa AbstractArray && dim isa Int && 1 <= dim <= ndims(x) && return size(x, dim)
    throw(ArgumentError(lazy"a $(typeof(x)) has no dimension $dim to take slices along"))
end
