# Compares each elementary function with Julia's own, bit for bit, on lanes and one element at a time.

using Offload, Random

"Numbers of every magnitude, and those at which elementary functions change their method."
function floats_of_all_kinds(rng, T, n)
    special = T[0, -0.0, 1, -1, 0.5, Inf, -Inf, NaN, floatmin(T), floatmax(T), nextfloat(zero(T)), -floatmin(T) / 3, -740, -100]
    draw() = rand(rng, (randn(rng, T), 40randn(rng, T), T(exp(30randn(rng))), 1 + randn(rng, T) / 50, rand(rng, special)))
    return [draw() for _ in 1:n]
end

one_of(f, x, y) = f === (^) ? x^y : f === atan ? atan(x) + atan(x, y) : f(x)

function both_ways(f::F, x, y) where {F}
    z = similar(x)
    for i in eachindex(x)
        z[i] = one_of(f, i > 1 && z[i - 1] == 12345 ? one(x[i]) : x[i], y[i])
    end
    return one_of.(f, x, y), z
end

function agrees(f, T)
    is_defined(x) = f in (sin, cos, tan) ? !isinf(x) : f in (log, ^) ? !(x < 0) : !(f === log1p && x < -1)
    x = map(x -> is_defined(x) ? x : T(3), floats_of_all_kinds(Xoshiro(1), T, 20_000))
    y = map(y -> abs(y) < 60 && abs(y) > 20 ? round(y) : y, floats_of_all_kinds(Xoshiro(2), T, 20_000))
    is_same = isequal(Offload.compile(both_ways, f, x, y)(f, x, y), both_ways(f, x, y))
    is_same || println("$f of $T differs")
    return is_same
end

println(count(agrees(f, T) for T in (Float32, Float64), f in (exp, expm1, log, log1p, sin, cos, tan, tanh, atan, ^)), " agree")
