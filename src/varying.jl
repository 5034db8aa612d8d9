# Examples whose sizes a program leaves open.

"What [`Offload.varying`](@ref) returns."
struct Varying{A<:Array}
    example::A
    lengths::Vector{UnitRange{Int}}  # by dimension
end

"""
    Offload.varying(x; dims, upto)

`x` as an example for [`Offload.compile`](@ref), whose dimensions `dims` may have any length up to `upto`. `upto` is
one bound, or one for each of `dims`. The executable takes length 0 only in a dimension in which `x` is empty.

`x` is an `Array` of plain data. It may be an argument or a keyword, or be within tuples and named tuples.

```julia
p = Offload.compile(x -> sum(x; dims = 2) / size(x, 2), Offload.varying(rand(3, 5); dims = 2, upto = 100))
p(rand(3, 70))
```
"""
function varying(x::Array; dims::Any, upto::Any)::Varying
    isbitstype(eltype(x)) || throw(ArgumentError("only an array of plain data can vary in size, not a $(typeof(x))"))
    open = integers(dims, "dims")
    bounds = upto isa Integer ? fill(Int(upto), length(open)) : integers(upto, "upto")
    if !(allunique(open) && open ⊆ 1:ndims(x))
        throw(ArgumentError("`dims` must be distinct dimensions from 1 to $(ndims(x)), but is $(repr(dims))"))
    end
    length(bounds) == length(open) || throw(ArgumentError("`upto` must be one bound, or one for each of `dims`"))
    lengths = UnitRange{Int}[n:n for n in size(x)]
    for (d, bound) in zip(open, bounds)
        size(x, d) <= bound || throw(ArgumentError("dimension $d has length $(size(x, d)), but `upto` is $bound"))
        lengths[d] = min(size(x, d), 1):bound
    end
    return Varying(x, lengths)
end

function varying(x::Any; options...)
    throw(ArgumentError("only an Array on the host can vary in size, and not a $(typeof(x)); convert it with `Array`"))
end

function integers(given::Any, keyword::String)::Vector{Int}
    given isa Union{Integer,Tuple{Vararg{Integer}},AbstractVector{<:Integer}} && return Int[given...]
    throw(ArgumentError("`$keyword` must be an integer or a tuple of integers, but is $(repr(given))"))
end

"The lengths that a dimension of the input at `path` may have; see core/signature/varying.h."
struct VaryingDimension
    path::String
    least::Int
    most::Int
    tie::Int
end

"The call with plain examples in place of the varying ones, and all the dimensions of those."
function split_varying(call::Vector{Any})::Tuple{Vector{Any},Vector{Any}}
    dimensions = Any[]
    root(i::Int) = i == 2 ? "(the keywords)" : "(argument $(i - 2))"
    return Any[i == 1 ? x : plain_example!(dimensions, x, root(i)) for (i, x) in enumerate(call)], dimensions
end

function has_varying(@nospecialize(x::Any))::Bool
    for i in 1:(x isa Union{Tuple,NamedTuple} ? nfields(x) : 0)
        has_varying(getfield(x, i)) && return true
    end
    return x isa Varying
end

function plain_example!(dimensions::Vector{Any}, @nospecialize(x::Any), path::String)
    has_varying(x) || return x
    if x isa Varying
        append!(dimensions, (VaryingDimension(path, first(lengths), last(lengths), 0) for lengths in x.lengths))
        return copy(x.example)  # The same array may be the example for another argument.
    end
    step(key::Union{Int,Symbol}) = key isa Int ? "[$key]" : ".$key"
    parts = Tuple(plain_example!(dimensions, part, path * step(key)) for (key, part) in pairs(x))
    return x isa Tuple ? parts : NamedTuple{keys(x)}(parts)
end
