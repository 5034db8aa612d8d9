# Where `@fastmath` calls LLVM directly, or works on bits. It allows the exact function as well as any other.

@rule Base.FastMath.pow_fast(x::Union{Float32,Float64}, n::Int32) = x^n
@rule Base.FastMath.exp_fast(x::Union{Float32,Float64}) = exp(x)
@rule Base.FastMath.exp2_fast(x::Union{Float32,Float64}) = exp2(x)
@rule Base.FastMath.exp10_fast(x::Union{Float32,Float64}) = exp10(x)
