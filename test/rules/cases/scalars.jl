# Functions of numbers, each applied to many at once.

fast(x) = @fastmath (exp(x), exp2(x), exp10(x), x^Int32(3))

@case x -> fast.(x) (numbers(FLOATS, 40),) flavors = (:ordinary, :tied)
@case x -> map(v -> (exp(v), expm1(v), tanh(v), atan(v)), x) (numbers(REALS, 60),)
@case (y, x) -> atan.(y, x') (numbers(REALS, 20), numbers(REALS, 20))

"`f` of each element, or 7 where it throws a `DomainError`."
tried(f, xs...) = map((x...) -> try f(x...) catch e; e isa DomainError ? oftype(prod(x), 7) : rethrow() end, xs...)

@case x -> map(f -> tried(f, x), (log, log1p, sin, cos, tan, prod ∘ sincos)) (numbers(FLOATS, 200),)
@case (x, y) -> tried(^, x, y) (numbers(FLOATS, 400), numbers(FLOATS, 400))
# These have other definitions only for a TPU; see test/runtime/accelerators.jl.
@case x -> (sinh(x), cbrt(x), x^5, log2(abs(x)), asin(x)) (number(Float32),)
@case (x, y) -> rem.(x, y') (numbers(FLOATS, 20), numbers(FLOATS, 20)) exact = true
@case (x, y, z) -> fma.(x, y, z) (T = pick(FLOATS...); ntuple(_ -> numbers(T, 400), 3)) flavors = (:ordinary, :special)
@case powermod (number((Int64, Int8)), number((Int64, Int8)), number((Int64, Int8, UInt8)))
