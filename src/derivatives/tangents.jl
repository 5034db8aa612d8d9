# From a shadow, which has the types of the value that it is the derivative of, to what the user gets.

const Inexact = Union{IEEEFloat,Complex{<:IEEEFloat}}

"Arrays whose elements are those of another array, in another order."
const Rearranged = Union{SubArray,Base.ReshapedArray,PermutedDimsArray,LinearAlgebra.AdjOrTrans}

"Matrices that store each element that can vary, once."
const Structured = Union{
    LinearAlgebra.Diagonal,LinearAlgebra.Bidiagonal,LinearAlgebra.Tridiagonal,LinearAlgebra.UpperTriangular,
    LinearAlgebra.LowerTriangular,
}

"Matrices that store one number for each pair of elements off the diagonal."
const Mirrored = Union{LinearAlgebra.HermOrSym,LinearAlgebra.SymTridiagonal}

"Whether `T` is an array that is just a tuple of its elements, as those of StaticArrays are."
function is_tuple_array(::Type{T})::Bool where {T}
    return T <: AbstractArray{<:Inexact} && !ismutabletype(T) && fieldcount(T) == 1 && fieldtype(T, 1) <: Tuple
end

has_floats(::Type{T}) where {T} = T <: IEEEFloat || any(map(has_floats, fieldtypes(T)))

"Whether `x` has no parts that a derivative could be taken with respect to."
is_constant(x::Any)::Bool = x isa Union{Type,Module,Symbol,String} || nfields(x) == 0

struct Tangent end
struct Cotangent end
const Side = Union{Tangent,Cotangent}

"An `Array` of a shadow's elements. Cotangents are left as zero, so that one which is reached twice counts once."
elements(shadow::AbstractArray, ::Tangent) = collect(shadow)

function elements(shadow::AbstractArray, ::Cotangent)
    taken = Array{eltype(shadow)}(undef, size(shadow))
    Rules.each_index(axes(shadow)) do I
        @inbounds taken[I] = element = shadow[I]
        @inbounds shadow[I] = Primitives.zeroed(element)
    end
    return taken
end

"""
The derivative that `shadow` holds, as a `side` sees it. The two differ where one number stands in several places: a
tangent is the same in all of them, and a cotangent is shared out among them.
"""
derivative(shadow::Inexact, ::Side) = shadow
derivative(shadow::Union{Tuple,NamedTuple}, side::Side) = unless_empty(map(part -> derivative(part, side), shadow))
derivative(shadow::AbstractDict, side::Side) = Dict{keytype(shadow),Any}(k => derivative(v, side) for (k, v) in shadow)

function derivative(shadow::Union{Array,Memory,Rearranged}, side::Side)
    T = eltype(shadow)
    isbitstype(T) && return has_floats(T) ? map(element -> derivative(element, side), elements(shadow, side)) : nothing
    return map(i -> isassigned(shadow, i) ? derivative(shadow[i], side) : nothing, LinearIndices(shadow))
end

function derivative(shadow::Union{Structured,Mirrored}, side::Side)
    eltype(shadow) <: Inexact || return nothing
    return rewrap(shadow, stored -> elements(stored, side), side isa Cotangent ? 2 : 1)
end

function derivative(shadow::T, side::Side) where {T}
    is_constant(shadow) && return nothing
    is_tuple_array(T) && return shadow
    parts = ntuple(i -> isdefined(shadow, i) ? derivative(getfield(shadow, i), side) : nothing, Val(fieldcount(T)))
    ismutable(shadow) && side isa Cotangent && Primitives.clear!(shadow)
    return unless_empty(NamedTuple{fieldnames(T)}(parts))
end

unless_empty(parts::Union{Tuple,NamedTuple}) = all(isnothing, parts) ? nothing : parts

"A matrix like `a`, from `read` of the arrays that it stores. A number that stands for two elements is divided by `n`."
rewrap(a::LinearAlgebra.Diagonal, read::Any, ::Int) = LinearAlgebra.Diagonal(read(a.diag))
rewrap(a::LinearAlgebra.Bidiagonal, read::Any, ::Int) = LinearAlgebra.Bidiagonal(read(a.dv), read(a.ev), a.uplo)
rewrap(a::LinearAlgebra.Tridiagonal, read::Any, ::Int) = LinearAlgebra.Tridiagonal(read(a.dl), read(a.d), read(a.du))
rewrap(a::LinearAlgebra.UpperTriangular, read::Any, ::Int) = LinearAlgebra.UpperTriangular(read(a.data))
rewrap(a::LinearAlgebra.LowerTriangular, read::Any, ::Int) = LinearAlgebra.LowerTriangular(read(a.data))
rewrap(a::LinearAlgebra.SymTridiagonal, read::Any, n::Int) = LinearAlgebra.SymTridiagonal(read(a.dv), read(a.ev) ./ n)

function rewrap(a::LinearAlgebra.HermOrSym, read::Any, n::Int)
    data = read(a.data)
    shares = map(I -> I[1] == I[2] ? data[I] : data[I] / n, CartesianIndices(data))
    wrap = a isa LinearAlgebra.Symmetric ? LinearAlgebra.Symmetric : LinearAlgebra.Hermitian
    return wrap(shares, LinearAlgebra.sym_uplo(a.uplo))
end
