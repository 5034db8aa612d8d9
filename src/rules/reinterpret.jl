# An array seen as elements of another type. Base reads those through pointers; here both types are cut into words of
# one width, which are regrouped.

using Base: ReinterpretArray, ReshapedReinterpretArray, SCartesianIndex2

"The width in bytes of the narrowest scalar within `T`."
narrowest(T::Type)::Int = isprimitivetype(T) ? sizeof(T) : minimum(narrowest, fieldtypes(T); init = 16)

"The widest unsigned type that every scalar within `T` and `S` is a whole number of."
function word_type(T::Type, S::Type)::Type
    if Base.datatype_haspadding(T) || Base.datatype_haspadding(S)
        refuse("reinterpreting a type that has padding", "Convert the elements with a broadcast.")
    end
    return (UInt8, UInt16, UInt32, UInt64, UInt128)[trailing_zeros(min(narrowest(T), narrowest(S))) + 1]
end

"The words of `x`, in the order of their addresses."
function words(::Type{W}, x::T) where {W,T}
    isprimitivetype(T) || return foldl((done, i) -> (done..., words(W, getfield(x, i))...), 1:nfields(x); init = ())
    bits = reinterpret(word_type(T, T), x)
    return ntuple(k -> (bits >> (8 * sizeof(W) * (k - 1))) % W, Val(sizeof(T) ÷ sizeof(W)))
end

"The `T` that is made of `word(offset + 1)`, `word(offset + 2)` and so on, each a `W`."
function from_words(word::Any, ::Type{T}, ::Type{W}, offset::Int = 0)::T where {T,W}
    if isprimitivetype(T)
        U = word_type(T, T)
        parts = ntuple(k -> U(word(offset + k)) << (8 * sizeof(W) * (k - 1)), Val(sizeof(T) ÷ sizeof(W)))
        return reinterpret(T, |(parts...))
    end
    field(i::Int) = from_words(word, fieldtype(T, i), W, offset + Int(fieldoffset(T, i)) ÷ sizeof(W))
    fields = ntuple(field, Val(fieldcount(T)))
    return T <: Tuple ? fields : instance(T, fields...)
end

@rule function Base._reinterpret(::Type{T}, x::S) where {T,S}
    (isbitstype(T) && isbitstype(S) && sizeof(T) == sizeof(S)) || return original(Base._reinterpret, T, x)
    W = word_type(T, S)
    source = words(W, x)
    return from_words(k -> source[k], T, W)
end

"The position of an element of `a`, from zero."
offset_of(a::ReinterpretArray, index::Int...)::Int = @inbounds(LinearIndices(a)[index...]) - first(LinearIndices(a))

"Which element of its parent holds word `k` of the element of `a` at `offset`, and which word of that it is."
function locate(a::ReinterpretArray{T,N,S}, ::Type{W}, offset::Int, k::Int) where {T,N,S,W}
    own, parents = sizeof(T) ÷ sizeof(W), sizeof(S) ÷ sizeof(W)
    element, within = own % parents == 0 ? divrem(k - 1, parents) .+ (offset * (own ÷ parents), 0) :
                      divrem(offset * own + k - 1, parents)
    return firstindex(parent(a)) + element, within + 1
end

function read_element(a::ReinterpretArray{T,N,S}, index::Int...)::T where {T,N,S}
    W = word_type(T, S)
    return from_words(T, W) do k
        element, within = locate(a, W, offset_of(a, index...), k)
        @inbounds words(W, parent(a)[element])[within]
    end
end

function write_element!(a::ReinterpretArray{T,N,S}, value::Any, index::Int...) where {T,N,S}
    W = word_type(T, S)
    new = words(W, convert(T, value)::T)
    ntuple(Val(length(new))) do k
        element, within = locate(a, W, offset_of(a, index...), k)
        old = words(W, @inbounds parent(a)[element])
        store!() = @inbounds parent(a)[element] = from_words(j -> ifelse(j == within, new[k], old[j]), S, W)
        sizeof(T) % sizeof(S) == 0 ? store!() : Primitives.rewriting(store!)
    end
    return a
end

@rule function Base.getindex(a::ReinterpretArray, i::Int, rest::Int...)
    @boundscheck checkbounds(a, i, rest...)
    return read_element(a, i, rest...)
end

@rule function Base.setindex!(a::ReinterpretArray, value::Any, i::Int, rest::Int...)
    @boundscheck checkbounds(a, i, rest...)
    return write_element!(a, value, i, rest...)
end

@rule Base.getindex(a::ReshapedReinterpretArray, I::SCartesianIndex2{K}) where {K} = a[I.i + K * (I.j - 1)]

@rule function Base.setindex!(a::ReshapedReinterpretArray, value::Any, I::SCartesianIndex2{K}) where {K}
    return setindex!(a, value, I.i + K * (I.j - 1))
end
