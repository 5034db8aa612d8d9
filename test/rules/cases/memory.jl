# Where Base reaches pointers and C: copies, growth, identity and reinterpretation.

memory(types, n) = (x = numbers(types, n); copyto!(Memory{eltype(x)}(undef, n), x))

@case (x, n) -> fill!(similar(x, n & 7), x[1]) (numbers(NUMBERS, 2), number(Int)) exact = true
@case (x, i, j, n) -> copyto!(x, i, x, j, n) (numbers(NUMBERS, 9), values_from(0:5, 3)...) exact = true
@case (y, x) -> copyto!(y, 2, x, 1, 5) (memory(Float32, 8), memory((Int8, NUMBERS...), 6)) exact = true
@case x -> (copy(x), copyto!(x, 2, x, 1, 4)) (memory(NUMBERS, 6),) exact = true
@case (x, keep) -> copy(x[keep]) (numbers(NUMBERS, 5), numbers(Bool, 5)) exact = true
@case fill! (wrapped(numbers(NUMBERS, pick(40, 0))), number(NUMBERS)) exact = true
@case (==) (T = pick(Int8, REALS...); (values_from(T[0, 0, 0, 1], 3), values_from(T[0, 0, 0, 1], pick(3, 2))))

function grown(x, v)
    y = sizehint!(copy(x), 9)
    v > 0 && push!(y, v)
    return push!(y, v)
end

@case grown (numbers((UInt8, REALS...), pick(3, 0)), number(REALS)) exact = true
@case x -> (y = Any[x, 1, 2]; pop!(y); popfirst!(y); y) (numbers(REALS, 2),) exact = true
@case x -> (Base.mightalias(view(x, 1:2), view(x, 3:4)), Base.mightalias(x, copy(x))) (numbers(REALS, 4),)
@case x -> (r = reshape(view(x, 1:2:8), 2, 2); view(r, :, 1) .= view(r, :, 2)) (numbers(REALS, 8),) exact = true
@case (x, b) -> (findfirst(==(b), x), findlast(==(b), x)) (numbers((UInt8, Int8), pick(9, 0)), number((UInt8, Int8)))
@case (x, b, i) -> findnext(==(b), x, i) (numbers((UInt8, Int8), 4), number((UInt8, Int8)), values_from(-1:6))
@case (x, b, i) -> findprev(==(b), x, i) (numbers((UInt8, Int8), 4), number((UInt8, Int8)), values_from(-1:6))

const BITS = (Int16, UInt8, Int32, UInt64, Complex{Int16})

@case (x, T) -> collect(reinterpret(T, x)) (wrapped(numbers((Float32, BITS...), pick(8, 0))), pick(BITS...))
@case (x, v, i) -> (reinterpret(typeof(v), x)[i] = v; x) (numbers(reverse(BITS), 8), number(BITS), values_from(0:3))
@case x -> (y = reinterpret(reshape, Int16, x); y[last(eachindex(y))] = y[first(eachindex(y))]) (numbers(Int64, 3),)
@case x -> reinterpret(Tuple{Int16,UInt8,Int8}, x) (number((Int32, Float32, Complex{Int16})),)

mutable struct Cell
    next::Any
    const data::Any
end

shared(x) = (y = deepcopy((x, x, Cell(x, 1))); y[1] .= 0; y)

@case shared (wrapped(numbers(NUMBERS, pick(3, 0))),) exact = true

"An array that is one mutable tuple, and so changes an element through its own address."
mutable struct Pack{T} <: AbstractVector{T}
    items::NTuple{3,T}
end

Base.size(::Pack) = (3,)
Base.getindex(pack::Pack, i::Int) = pack.items[i]

function Base.setindex!(pack::Pack{T}, item, i::Int) where {T}
    checkbounds(pack, i)
    GC.@preserve pack unsafe_store!(Base.unsafe_convert(Ptr{T}, pointer_from_objref(pack)), convert(T, item), i)
    return pack
end

@case setindex! (Pack(Tuple(numbers(REALS, 3))), number(REALS), values_from(0:4)) exact = true

# Sizes that the data decide.
function edited(x, keep)
    v = copy(x)
    keep[1] && pushfirst!(v, x[1])
    keep[2] && insert!(v, 2, x[2])
    keep[3] && pop!(v)
    keep[4] && popfirst!(v)
    return vcat(v, x)
end

@case edited (numbers(REALS, 3), numbers(Bool, 4)) exact = true
@case x -> collect(Set(x)) (numbers((Int8, Int, Float32), 20),) exact = true
@case x -> objectid(Some(x)) (number(NUMBERS),)
