# Julia's numbers, bit for bit.

edges(T::Type{<:Integer}) = T[0, 1, 2, typemax(T), typemin(T), typemax(T) - 1, ~T(0)]
edges(T::Type{<:AbstractFloat}) = T[0, -0.0, 1, -1.5, 2.5, Inf, -Inf, NaN, floatmax(T)]
samples(rng, T::Type{<:Integer}) = shuffle(rng, [edges(T); rand(rng, T, 33) .>> rand(rng, 0:(8sizeof(T)), 33)])
samples(rng, T::Type{<:AbstractFloat}) = shuffle(rng, [edges(T); T.(10 .* randn(rng, 31))])

function integer_operations(a, b)
    d = ifelse(iszero(b) | (b == ~zero(b)), oftype(b, 3), b)
    k = (b % Int) % 140
    return (a + b, a - b, a * b, a ÷ d, a % d, mod(a, d), a << k, a >> k, a >>> k, a < b, a <= b, a & ~b, abs(a),
            leading_zeros(a), trailing_zeros(a), count_ones(a), a % Int8, Float64(a), Base.add_with_overflow(a, b))
end

@testset "$T" for T in (Int8, UInt16, Int32, Int64, UInt64, Int128, UInt128)
    @test agrees((a, b) -> integer_operations.(a, b), rng -> (samples(rng, T), samples(rng, T)); exact = true)
end

function float_operations(a, b)
    return (a + b, a * b - a, a / 3, a / b / b, (a + 1000) - 1000, sqrt(abs(a)), max(a, b), min(a, b), round(a),
            trunc(a), floor(a), rem(a, b), isless(a, b), a == b, isequal(a, b), false * a, fma(a, b, a))
end

@testset "$T" for T in (Float16, Float32, Float64)
    @test agrees((a, b) -> float_operations.(a, b), rng -> (samples(rng, T), samples(rng, T)); exact = true)
    @test agrees((a, b) -> a ./ b, rng -> (samples(rng, T), T(0.1 + rand(rng))); exact = true)
end

@testset "modular powers" begin
    @test agrees(powermod, rng -> (rand(rng, 1:100), rand(rng, -50:50), 101); seeds = 1:8)
end

@testset "rationals and ranges" begin
    @test agrees((a, b) -> (a // 7 + 3 // b, a // 7 < 3 // b), rng -> (rand(rng, -99:99), rand(rng, 1:99)))
    @test agrees((a, b) -> collect(range(a, b; length = 9)), rng -> (rand(rng, 0:9) / 10, 1 + rand(rng)); exact = true)
end

@testset "@fastmath powers" begin
    @test agrees((x, n) -> @fastmath(x^3 + x^n), rng -> (rand(rng), rand(rng, -3:3)))
end

@testset "fma rounds once" begin
    edges = [0.0, -0.0, 1.0, 1 + 0x1p-52, -3.0, 0x1p-53, 0x1p-1000, 1e-300, 1e300, floatmax(), -floatmax(), Inf, NaN]
    function inputs(rng)
        # Few bits make ties likely.
        draw(scales) = ldexp(rand(rng, (randn(rng), 1 + rand(rng, 1:9) * exp2(-rand(rng, 20:52)))), rand(rng, scales))
        triples = vec(collect(Iterators.product(edges, edges, edges)))
        for scales in (-3:3, -500:500, -1000:1000), _ in 1:5000
            a, b = draw(scales), draw(scales)
            push!(triples, (a, b, rand(rng, (draw(scales), -a * b, a * b * draw(-110:55)))))
        end
        is_flushed(t) = any(issubnormal, (t..., fma(t...))) || (iszero(fma(t...)) && abs(t[1] * t[2]) < 1e-290)
        return (map(t -> is_flushed(t) ? (1.0, 2.0, 3.0) : t, triples),)
    end
    @test agrees(triples -> map(splat(fma), triples), inputs; exact = true)
end

@testset "@fastmath exponentials and reductions" begin
    @test differentiates(x -> @fastmath(sum(exp, x) + exp2(x[1]) + reduce(max, x)), rng -> (randn(rng, 50),))
    @test !has_loop(x -> @fastmath(maximum(x; dims = 1, init = 0.0)), ones(50, 9))
end

@testset "a float times false is a zero" begin
    @test agrees(x -> (x * false, x * false > 0, x * false == 0), rng -> (rand(rng, [-1.0, 2.0, NaN]),);
                 exact = true, seeds = 1:5)
    @test refusal(x -> x * false > 0 ? getpid() : x, 1.0) === nothing
end

@testset "reinterpreting a number as one of another size throws" begin
    @test agrees(x -> x > 0 ? reinterpret(Int32, x) : Int32(0), rng -> (randn(rng),); seeds = 1:6)
    @test agrees(p -> p ? reinterpret(Int32, p) : Int32(0), rng -> (rand(rng, Bool),); seeds = 1:6)
    @test agrees(x -> x > 0 ? reinterpret(Bool, x) : false, rng -> (rand(rng, Int16),); seeds = 1:6)
end

@testset "$n scalars of each type cross to the device and back" for n in (1, 2, 5, 6, 40)
    types = (Bool, Int8, UInt16, Float16, Int32, Float32, UInt64, Float64, Char)
    shifted(xs, v) = (v .+= 1; (map(x -> x isa Bool ? !x : x isa Char ? x : -x, xs), 2v))
    @test agrees(shifted, rng -> (Tuple(rand(rng, types[mod1(i, 9)]) for i in 1:n), rand(rng, 600)); exact = true)
end
