# The inputs of a case. Its choices of types, sizes and wrappers make a variant, which is compiled once. Its data are
# drawn again for each call.

export pick, numbers, number, values_from, wrapped, strided, either_way
export BLAS_REALS, BLAS_FLOATS, FLOATS, INTEGERS, REALS, NUMBERS

const BLAS_REALS = (Float64, Float32)
const BLAS_FLOATS = (BLAS_REALS..., ComplexF64, ComplexF32)
const FLOATS = (BLAS_REALS..., Float16)
const INTEGERS = (Int64, Int8, UInt8, Int32, UInt64, Bool)
const REALS = (FLOATS..., INTEGERS...)
const NUMBERS = (REALS..., ComplexF32, Complex{Int16})

"""
The state of one call's inputs. Without `choices`, each choice is the first. The `flavor` of the data is one of
- `:ordinary`: floats with all their digits, and small integers;
- `:tied`: a few small values, zero among them, that every type holds exactly;
- `:special`: some NaNs, infinities and signed zeros among those;
- `:extreme`: some of the largest and smallest numbers too.
"""
struct Drawing
    choices::Union{Xoshiro,Nothing}
    data::Xoshiro
    flavor::Symbol
    picked::Vector{Any}
    types::Vector{Type}
end

const DRAWING = ScopedValue{Drawing}()

"One of the options, the same in each call of a variant."
function pick(@nospecialize(options...))
    drawing = DRAWING[]
    option = options[drawing.choices === nothing ? 1 : rand(drawing.choices, 1:length(options))]
    push!(drawing.picked, option)
    return option
end

specials(::Type{T}) where {T<:AbstractFloat} = T[NaN, Inf, -Inf, 0.0, -0.0]
specials(::Type{T}) where {T<:Integer} = T[0]
extremes(::Type{T}) where {T<:AbstractFloat} = T[specials(T); floatmax(T); -floatmax(T); floatmin(T); 1 + eps(T)]
extremes(::Type{T}) where {T<:Integer} = T[typemin(T), typemax(T), typemax(T) - true]

draw(rng, flavor, ::Type{Bool}) = rand(rng, Bool)
draw(rng, flavor, ::Type{Rational{T}}) where {T} = draw(rng, :tied, T) // T(2)

# Whether a part of a complex product is Inf or NaN depends on how BLAS groups it.
function draw(rng, flavor, ::Type{Complex{T}}) where {T}
    z = Complex{T}(draw(rng, flavor, T), draw(rng, flavor, T))
    return flavor === :special && !isfinite(z) ? Complex{T}(NaN, NaN) : z
end

function draw(rng, flavor, ::Type{T}) where {T<:Real}
    flavor === :special && rand(rng) < 0.08 && return rand(rng, specials(T))
    flavor === :extreme && rand(rng) < 0.3 && return rand(rng, extremes(T))
    flavor === :ordinary && T <: AbstractFloat && return T(randn(rng))
    largest = flavor === :ordinary ? 100 : 3
    return T(rand(rng, (T <: Unsigned ? 0 : -largest):largest))
end

"An array of size `dims`, of an element type or of one that is picked from a tuple of them."
function numbers(@nospecialize(T::Type), dims::Int...)
    drawing = DRAWING[]
    push!(drawing.types, T)
    items = Vector{T}(undef, prod(dims))
    for i in eachindex(items)
        # The type of each element of a Union is part of a program's signature.
        items[i] = draw(drawing.data, drawing.flavor, T isa Union ? (isodd(i) ? T.a : T.b) : T)
    end
    return length(dims) == 1 ? items : reshape(items, dims)
end

numbers(@nospecialize(types::Tuple), dims::Int...) = numbers(pick(types...), dims...)
number(@nospecialize(types)) = numbers(types, 1)[1]

"One of `values`, or an array of size `dims` of them, whatever the flavor."
values_from(values, dims::Int...) = rand(DRAWING[].data, values, dims...)

every_other_row(x) = view(repeat(x; inner = (2, ntuple(one, ndims(x) - 1)...)), 1:2:(2size(x, 1)), axes(x)[2:end]...)
inner_block(x) = view(cat(x, x; dims = 1), axes(x)...)
listed_rows(x) = view(reverse(x; dims = 1), collect(size(x, 1):-1:1), axes(x)[2:end]...)
permuted(x) = PermutedDimsArray(permutedims(x, ndims(x):-1:1), ndims(x):-1:1)
packed(x) = eltype(x) === Bool ? BitArray(x) : x
transposed(x) = transpose(permutedims(x))
adjointed(x) = adjoint(Matrix(x'))

"The elements of `x` in an array of some kind."
wrapped(@nospecialize(x)) = pick(identity, identity, packed, inner_block, every_other_row, listed_rows, permuted)(x)

"The same, of a kind that BLAS takes."
strided(@nospecialize(x)) = pick(identity, inner_block)(x)

"The matrix `x`, which may be stored transposed."
either_way(@nospecialize(x)) = pick(identity, identity, transposed, adjointed)(x)
