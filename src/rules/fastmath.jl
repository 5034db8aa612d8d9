# Where `@fastmath` calls LLVM directly. It allows the exact function as well as any other.

@rule Base.FastMath.pow_fast(x::Union{Float32,Float64}, n::Int32) = x^n
