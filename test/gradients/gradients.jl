# The functions that differentiate: what they return, and how they treat objects.

using Offload: gradient, value_and_gradient, vjp, jvp, jacobian, hessian, batch

struct Layer{F}
    weight::Matrix{Float64}
    bias::Vector{Float64}
    activation::F
    size::Int
end
(layer::Layer)(x) = layer.activation.(layer.weight * x .+ layer.bias)

mutable struct Counter
    scale::Float64
    calls::Int
end

@testset "gradients have Zygote's form" begin
    layer, x = Layer([1.0 2.0; 3.0 4.0], [0.5, -0.5], identity, 2), [1.0, -1.0]
    want = ((weight = [1.0 -1.0; 1.0 -1.0], bias = [1.0, 1.0], activation = nothing, size = nothing), [4.0, 6.0])
    @test same(want, gradient((layer, x) -> sum(layer(x)), layer, x))
    @test same((nothing, want[2]), gradient((layer, x) -> sum(layer(x)), layer, x; wrt = 2))
    @test same((want[1], nothing), gradient((layer, x) -> sum(layer(x)), layer, x; wrt = [1]))

    closure = let a = 2.0f0
        x -> a * x
    end
    args = (closure, 3.0f0, 4, "text", [1, 2], (1.0, :s), [(p = 1.0, q = 2)], Ref(2.0), Dict(:a => 5.0), 1.0 + 2im)
    got = gradient(args...) do g, x, n, _, _, t, items, r, d, z
        n * g(x) + t[1] + 3 * items[1].p + r[]^2 + 2 * d[:a] + abs2(z)
    end
    @test got == ((a = 12.0f0,), 8.0f0, nothing, nothing, nothing, (1.0, nothing), [(p = 3.0, q = nothing)], (x = 4.0,),
                  Dict(:a => 2.0), 2.0 + 4im)
    @test got[2] isa Float32
end

@testset "wrapped arrays get arrays" begin
    a, w = [1.0 2.0; 3.0 4.0], [1.0 10.0; 100.0 1000.0]
    weigh(xs...) = sum(x -> sum(x .* w), xs)
    got = gradient(weigh, a', view(copy(a), :, 2), Diagonal([1.0, 2.0]), Symmetric(copy(a)), UpperTriangular(copy(a)))
    @test got == (w, [11.0, 1100.0], Diagonal(w), (w + w') / 2, UpperTriangular(w))
end

@testset "an array in several places" begin
    x = [1.0, 2.0]
    @test gradient((a, b) -> sum(a .* b .^ 2), x, x) == ([1.0, 4.0], [2.0, 8.0])
    @test gradient(a -> sum(a .* x), x) == (x,)
    @test gradient((a, b) -> (a === b) * sum(a), x, x) == ([1.0, 1.0], [0.0, 0.0])
    @test sum(only(gradient(tied -> sum(tied[1] .* tied[2] .^ 2), (x, x)))) == 3 .* x .^ 2
    @test gradient(parts -> parts[1][1] * parts[2][1], (view(x, 1:1), view(x, 2:2))) == (([2.0], [1.0]),)
    @test jvp(tied -> sum(tied[1] .* tied[2]), ((x, x),), (([1.0, 0.0], [1.0, 0.0]),))[2] == 2.0
    counter = Counter(3.0, 0)
    @test sum(g -> g.scale, only(gradient(pair -> pair[1].scale * pair[2].scale, (counter, counter)))) == 6.0

    y = [1.0, 2.0]
    @test sum(gradient((a, b) -> (a .*= 3; sum(abs2, b)), y, y)) == [18.0, 36.0]
    @test y == [3.0, 6.0]
end

@testset "mutation happens once, and gradients are taken on entry" begin
    function step!(counter, x)
        counter.calls += 1
        counter.scale *= 2
        x .= x .^ 2
        return counter.scale * sum(x), x
    end
    counter, x = Counter(1.5, 0), [1.0, 3.0]
    (loss, result), gradients = value_and_gradient(step!, counter, x)
    @test (loss, counter.scale, counter.calls, x) == (30.0, 3.0, 1, [1.0, 9.0])
    @test result === x
    @test gradients == ((scale = 20.0, calls = nothing), [6.0, 18.0])
    @test only(value_and_gradient(x -> (sum(x), x), x)[1][2:end]) === x
end

@testset "exceptions are Julia's" begin
    @test_throws DomainError gradient(sqrt, -1.0)
    @test gradient(x -> try sqrt(x) catch; 2x end, -1.0) == (2.0,)
    @test_throws ArgumentError gradient(sin, 1.0; wrt = 2)
    @test_throws DimensionMismatch vjp(x -> 2x, ([1.0, 2.0],), [1.0])
    @test_throws ArgumentError jvp(x -> 2x, ([1.0, 2.0],), (1.0,))
end

@testset "vjp and jvp" begin
    f(x, s) = (; y = s .* x .^ 2, total = sum(x), n = 1)
    x = [1.0, 2.0]
    @test vjp(f, (x, 3.0), (y = [1.0, 10.0], total = 100.0)) == (f(x, 3.0), ([106.0, 220.0], 41.0))
    @test jvp(f, (x, 3.0), ([1.0, 0.0], nothing)) == (f(x, 3.0), (y = [6.0, 0.0], total = 1.0, n = nothing))
    @test vjp(x -> (x, x), (x,), ([1.0, 0.0], [1.0, 1.0]))[2] == ([2.0, 1.0],)
    @test jvp(z -> z^3, (1.0 + im,), (1.0im,))[2] ≈ 3 * (1.0 + im)^2 * im
end

function rosenbrock(x)
    total = 0.0
    for i in 1:length(x)-1
        total += 100 * (x[i+1] - x[i]^2)^2 + (1 - x[i])^2
    end
    return total
end

@testset "jacobian and hessian" begin
    a = randn(Xoshiro(1), 2, 7)
    @test jacobian(x -> a * x, ones(7)) ≈ a
    @test jacobian(x -> tanh.(a' * x), zeros(2)) ≈ a'
    @test jacobian(x -> x * x, [1.0 2.0; 3.0 4.0]) == kron(I(2), [1 2; 3 4]) + kron([1 3; 2 4], I(2))
    @test hessian(rosenbrock, ones(12)) == SymTridiagonal([802; fill(1002, 10); 200], fill(-400, 11))
    @test hessian(prod, [0.0, 0.0, 3.0]) == [0 3 0; 3 0 0; 0 0 0]
    @test hessian(x -> sinh(x[1]) * x[2]^5, [0.0, 1.0]) ≈ [0 5; 5 0]
end

@testset "derivatives compose" begin
    d(f) = x -> only(gradient(f, x))
    forward(f) = x -> jvp(f, (x,), (1.0,))[2]
    @test d(d(d(cosh)))(0.5) ≈ sinh(0.5)
    @test forward(d(forward(x -> x^7)))(2.0) ≈ 210 * 2.0^4
    # An inner derivative must not see the outer one's variable as its own.
    @test d(x -> x * d(y -> x + y)(x))(3.0) == 1.0
    @test gradient(x -> sum(only(gradient(y -> sum(x .* y .^ 2), x))), [1.0, 2.0]) == ([4.0, 8.0],)
    function newton_root(a)
        x = a
        while abs(x * x - a) > 1e-13
            x = (x + a / x) / 2
        end
        return x
    end
    @test d(d(newton_root))(4.0) ≈ -1 / 32 rtol = 1e-6
end

@testset "batch" begin
    rng = Xoshiro(1)
    w, x, y = randn(rng, 3, 4), randn(rng, 4, 5), [1, 3, 2, 2, 1]
    loss(w, x, y) = (z = w * x; z[y] > 0 ? log(z[y]) : sum(abs2, z))
    @test batch((x, y) -> loss(w, x, y), x, y) ≈ loss.((w,), eachcol(x), y)
    @test batch(row -> (sum(row), row[1]), x; dims = 1) ≈ stack(row -> (sum(row), row[1]), eachrow(x))
    each = batch((w, x, y) -> gradient(loss, w, x, y; wrt = 1)[1], w, x, y; dims = (nothing, 2, 1))
    @test sum(each; dims = 3) ≈ only(gradient(w -> sum(batch((x, y) -> loss(w, x, y), x, y)), w))
    @test !has_loop((w, x) -> batch(x -> tanh.(w * x), x), w, x)
    @test_throws BoundsError batch((x, y) -> x[y + 2], x, y)
    @test_throws DimensionMismatch batch(+, y, y[1:2])

    filters, images = randn(rng, 2, 1, 3), randn(rng, 6, 1, 1, 4)
    @test batch(x -> Ops.conv(x, filters), images) ≈ stack(x -> Ops.conv(x, filters), eachslice(images; dims = 4))
    total = Ref(0.0)
    @test batch(x -> total[] += sum(x), x) ≈ cumsum(vec(sum(x; dims = 1)))
end

@testset "stop_gradient, checkpoint and custom_gradient" begin
    @test gradient(x -> sum(x .* Offload.stop_gradient(x)), [2.0, 3.0]) == ([2.0, 3.0],)

    chain(w, x) = foldl((x, _) -> tanh.(w * x), 1:3; init = x)
    @test differentiates(rng -> (randn(rng, 3, 3), randn(rng, 3))) do w, x
        sum(Offload.checkpoint(x -> chain(w, x), Offload.checkpoint(chain, w, x)))
    end

    clipped(x) = Offload.custom_gradient(copy, (dy, _, _) -> (clamp.(dy, -1, 1),), x)
    @test gradient(x -> sum([0.5, 7.0] .* clipped(x)), [1.0, 2.0]) == ([0.5, 1.0],)
    through_bits(x) = reinterpret(Float64, reinterpret(Int, x) + 2^52)
    exp_twice(x, scale) = Offload.custom_gradient(x -> scale * through_bits(exp(x)), (dy, y, _) -> (dy * y,), x)
    @test differentiates((x, s) -> sum(exp_twice.(x, s)), rng -> (randn(rng, 3), 2.0))
    @test hessian(x -> exp_twice(x[1], 1.0), [1.0]) ≈ [2ℯ;;]
end

doubled(x) = reinterpret(Float64, reinterpret(Int, x) + 2^52)
squares(x) = x .^ 2

@testset "what has no derivative is refused at the user's line" begin
    function names_line(f, args...; at = f)
        error = refusal((args...) -> gradient(f, args...), args...)
        return error !== nothing && occursin("gradients.jl:$(only(methods(at)).line)\n", sprint(showerror, error))
    end
    @test names_line(squares, [1.0])
    @test names_line(doubled, 1.0)
    @test names_line(x -> sum(doubled, x), ones(40); at = doubled)
    @test refusal(x -> gradient(x -> complex(x), x), 1.0) !== nothing
    custom(f, pullback) = x -> sum(Offload.custom_gradient(f, pullback, x))
    @test refusal(gradient, custom(sin, (dy, y, x) -> dy), 1.0) !== nothing
    @test refusal(gradient, custom(reverse!, (dy, y, x) -> (dy,)), [1.0, 2.0]) !== nothing
    @test refusal(jvp, custom(doubled, (dy, y, x) -> (doubled(dy),)), (1.0,), (1.0,)) !== nothing
    # Bits may decide a branch, or give an exponent.
    @test gradient(x -> (doubled(x) > 1) * x * exponent(x), 5.0) == (2.0,)
end

@testset "a vector of tuples of arrays" begin
    model = [([1.0, 2.0], [3.0]), ([4.0, 5.0], [6.0])]
    (gradient,) = Offload.gradient(model -> sum(layer -> sum(layer[1] .* layer[2]), model), model)
    @test gradient == [([3.0, 3.0], [3.0]), ([6.0, 6.0], [9.0])]
end
