# StableHLO has no fused multiply-add. Base's emulation for Float64 is mostly about subnormals, which XLA flushes, and
# `log2`, `^` and others use it several times each. This one is a fifth of its size.

"The sum, and its rounding error."
function exact_sum(a::Float64, b::Float64)::NTuple{2,Float64}
    sum = a + b
    part = sum - a
    return sum, (a - (sum - part)) + (b - part)
end

"The sum, or its neighbour with an odd last bit if it is inexact. Rounding that again is as good as rounding once."
function odd_sum(a::Float64, b::Float64)::Float64
    sum, error = exact_sum(a, b)
    bits = reinterpret(Int64, sum)
    toward_error = ifelse(signbit(error) == signbit(sum), bits | 1, (bits - 1) | 1)
    return reinterpret(Float64, ifelse(iszero(error), bits, toward_error))
end

# After Boldo and Melquiond, "Emulation of FMA and correctly rounded sums" (2008). Powers of two keep the parts of the
# product within the normal range.
@rule function Base.fma_emulated(a::Float64, b::Float64, c::Float64)
    is_static((a, b, c)) && return original(Base.fma_emulated, a, b, c)
    small, large = ifelse(abs(a) < abs(b), (a, b), (b, a))
    is_huge = max(abs(a * b), abs(c)) > 0x1p1000
    is_tiny = (abs(a * b) < 0x1p-900) & (abs(c) < 0x1p-800)
    is_lopsided = (abs(small) < 0x1p-900) & (abs(large) > 1)
    down, up = ifelse(is_huge, 0x1p-8, 1.0), ifelse(is_tiny, 0x1p200, 1.0)
    balance = ifelse(is_lopsided, 0x1p200, 1.0)

    product, product_error = Base.twomul(small * (up * balance), large * (down / balance))
    # Beside a huge product, only the sign of a small `c` matters.
    sum, sum_error = exact_sum(product, c * ifelse(abs(c) > 1, down, up))
    rest = odd_sum(product_error, sum_error)
    result = ifelse(isfinite(sum) & !iszero(rest), sum + rest, sum) / (down * up)
    return ifelse(isfinite(a) & isfinite(b), ifelse(isfinite(c), result, c), a * b + c)
end
