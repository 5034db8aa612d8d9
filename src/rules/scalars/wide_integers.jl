# Julia's intrinsics on 128-bit integers, in terms of 64-bit ones. The evaluator calls `wide_intrinsic`.

const Wide = Union{Int128,UInt128}

wide_intrinsic(name::Symbol, operands::Tuple) = wide(Val(name), operands...)

words(x::Wide) = map(unsigned, Primitives.halves(x))
from_words(T::Type, low::UInt64, high::UInt64) = Primitives.from_halves(T, signed(low), signed(high))

function wide(::Val{name}, ::Any...) where {name}
    return refuse(string("`", name, "` on 128-bit integers"), "Use integers of at most 64 bits here.")
end

wide(::Val{:bitcast}, T::Type{<:Wide}, x::Wide) = from_words(T, words(x)...)
wide(::Val{:trunc_int}, T::Type, x::Wide) = words(x)[1] % T
wide(::Val{:zext_int}, T::Type{<:Wide}, x::Union{Bool,BitInteger64}) = from_words(T, unsigned(x) % UInt64, UInt64(0))

function wide(::Val{:sext_int}, T::Type{<:Wide}, x::BitInteger64)
    low = Int64(signed(x))
    return Primitives.from_halves(T, low, low >> 63)
end

wide(::Val{:not_int}, x::T) where {T<:Wide} = from_words(T, map(~, words(x))...)
wide(::Val{:and_int}, x::T, y::T) where {T<:Wide} = from_words(T, map(&, words(x), words(y))...)
wide(::Val{:or_int}, x::T, y::T) where {T<:Wide} = from_words(T, map(|, words(x), words(y))...)
wide(::Val{:xor_int}, x::T, y::T) where {T<:Wide} = from_words(T, map(xor, words(x), words(y))...)

wide(::Val{:eq_int}, x::T, y::T) where {T<:Wide} = x === y
wide(::Val{:ne_int}, x::T, y::T) where {T<:Wide} = x !== y
wide(::Val{:ult_int}, x::T, y::T) where {T<:Wide} = precedes(unsigned, x, y)
wide(::Val{:slt_int}, x::T, y::T) where {T<:Wide} = precedes(signed, x, y)
wide(::Val{:ule_int}, x::T, y::T) where {T<:Wide} = !precedes(unsigned, y, x)
wide(::Val{:sle_int}, x::T, y::T) where {T<:Wide} = !precedes(signed, y, x)

function precedes(read::Any, x::Wide, y::Wide)::Bool
    (a, b), (c, d) = words(x), words(y)
    return ifelse(b == d, a < c, read(b) < read(d))
end

function wide(::Val{:add_int}, x::T, y::T) where {T<:Wide}
    (a, b), (c, d) = words(x), words(y)
    return from_words(T, a + c, b + d + (a + c < a))
end

function wide(::Val{:sub_int}, x::T, y::T) where {T<:Wide}
    (a, b), (c, d) = words(x), words(y)
    return from_words(T, a - c, b - d - (a < c))
end

wide(::Val{:neg_int}, x::Wide) = zero(x) - x
wide(::Val{:flipsign_int}, x::T, y::T) where {T<:Wide} = ifelse(signed(y) < 0, -x, x)

function wide(::Val{:mul_int}, x::T, y::T) where {T<:Wide}
    (a, b), (c, d) = words(x), words(y)
    return from_words(T, a * c, high_product(a, c) + a * d + b * c)
end

function high_product(x::UInt64, y::UInt64)::UInt64
    x0, x1, y0, y1 = x & 0xffffffff, x >> 32, y & 0xffffffff, y >> 32
    middle = x1 * y0 + (x0 * y0) >> 32
    return x1 * y1 + middle >> 32 + (x0 * y1 + middle & 0xffffffff) >> 32
end

# A negative count shifts the other way, which moves bits between the words whichever side of 64 the count is on.
shift_count(n::Integer)::Int = min(unsigned(n), 128) % Int

function wide(::Val{:shl_int}, x::T, n::Integer) where {T<:Wide}
    (low, high), k = words(x), shift_count(n)
    return from_words(T, low << k, high << k | low << (k - 64))
end

function wide(::Val{:lshr_int}, x::T, n::Integer) where {T<:Wide}
    (low, high), k = words(x), shift_count(n)
    return from_words(T, low >> k | high >> (k - 64), high >> k)
end

function wide(::Val{:ashr_int}, x::T, n::Integer) where {T<:Wide}
    (low, high), k = words(x), shift_count(n)
    return from_words(T, low >> k | unsigned(signed(high) >> (k - 64)), unsigned(signed(high) >> k))
end

wide(::Val{:ctpop_int}, x::Wide) = oftype(x, sum(count_ones, words(x)))
wide(::Val{:ctlz_int}, x::Wide) = oftype(x, zeros_from(leading_zeros, reverse(words(x))...))
wide(::Val{:cttz_int}, x::Wide) = oftype(x, zeros_from(trailing_zeros, words(x)...))
zeros_from(count::Any, near::UInt64, far::UInt64)::Int = ifelse(near == 0, 64 + count(far), count(near))

function wide(::Val{:checked_sadd_int}, x::T, y::T) where {T<:Wide}
    return x + y, (signed(x + y) < signed(x)) != (signed(y) < 0)
end

function wide(::Val{:checked_ssub_int}, x::T, y::T) where {T<:Wide}
    return x - y, (signed(x) < signed(x - y)) != (signed(y) < 0)
end

wide(::Val{:checked_uadd_int}, x::UInt128, y::UInt128) = (x + y, x + y < x)
wide(::Val{:checked_usub_int}, x::UInt128, y::UInt128) = (x - y, x < y)

wide(::Val{:checked_udiv_int}, x::UInt128, y::UInt128) = long_division(x, y)[1]
wide(::Val{:checked_urem_int}, x::UInt128, y::UInt128) = long_division(x, y)[2]

function wide(::Val{:checked_sdiv_int}, x::Int128, y::Int128)
    x == typemin(Int128) && y == -1 && throw(DivideError())
    return flipsign(signed(long_division(Base.uabs(x), Base.uabs(y))[1]), xor(x, y))
end

function wide(::Val{:checked_srem_int}, x::Int128, y::Int128)
    return flipsign(signed(long_division(Base.uabs(x), Base.uabs(y))[2]), x)
end

function long_division(x::UInt128, y::UInt128)::NTuple{2,UInt128}
    y == 0 && throw(DivideError())
    quotient = UInt128(0)
    for k in (leading_zeros(y) - leading_zeros(x)):-1:0
        fits = y << k <= x
        x -= ifelse(fits, y << k, UInt128(0))
        quotient = quotient << 1 | fits
    end
    return quotient, x
end
