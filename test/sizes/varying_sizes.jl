# One executable for many sizes.

using Offload: varying, gradient, SignatureMismatch

floats(dims...) = randn(Xoshiro(sum(dims)), Float32, dims...)

"Whether one executable for `examples` does what Julia does on `inputs(size...)`, for each of `sizes`."
function serves(f, examples, inputs, sizes; native = f, options...)
    program = Offload.compile(f, examples...; options...)
    wanted = Dict(size => outcome(native, inputs(size...)) for size in sizes)
    before = Offload.stats().compilations
    wrong = filter(size -> !same(wanted[size], outcome(program, inputs(size...))), sizes)
    isempty(wrong) || println("wrong for the sizes ", wrong)
    return isempty(wrong) && Offload.stats().compilations == before
end

function serves_columns(f; rows = 6, upto = 40, options...)
    return serves(f, (varying(floats(rows, 5); dims = 2, upto),), n -> (floats(rows, n),), [upto, 1, 2, 7, upto - 1]; options...)
end

function serves_matrices(f; options...)
    sizes = [(20, 30), (1, 1), (1, 7), (7, 1), (5, 5), (19, 3)]
    return serves(f, (varying(floats(5, 6); dims = (1, 2), upto = (20, 30)),), (m, n) -> (floats(m, n),), sizes; options...)
end

const W = floats(6, 6) / 3
softmax(x) = (e = exp.(x .- maximum(x; dims = 1)); e ./ sum(e; dims = 1))
attend(x) = x * softmax(x' * (W * x)) / size(x, 2)

@testset "attention" begin
    @test serves_columns(attend)
    @test serves_columns(attend; kernels = false)
    @test withenv(() -> serves_columns(attend), "OFFLOAD_EAGER_LOOPS" => 1, "OFFLOAD_CHECK_PASSES" => 1)
    # No array in between is ever laid out densely.
    example = varying(floats(6, 5); dims = 2, upto = 40)
    @test !any(op -> op.name in (:while, :gather, :scatter), operations(attend, example))
end

@testset "any dimensions" begin
    @test serves_matrices(x -> ((x .- mean(x; dims = 2)) * x', sum(x), maximum(x; dims = 1), norm(x), dot(x, x)))
    @test serves_matrices(x -> (x, vec(x), x', copy(x), permutedims(x), zero(x), map(abs, x), [i * j for i in axes(x, 1), j in axes(x, 2)]))
    @test serves_matrices(x -> (x[:, 1], x[end, :], x[2:end, :], x[end], x[:, end:-1:1], hcat(x, x), vcat(x, x)))
    @test serves_matrices(x -> (x .> 0, count(x .> 0), x[x .> 0], argmax(x), findmin(x; dims = 2), cumsum(x; dims = 1)))
    @test serves_matrices(x -> (x[3, 3], sqrt.(x .+ 2)))
    # An index beyond its own dimension is within the array, and not in its padding.
    @test serves_matrices(x -> map(i -> x[min(i + 2, length(x))] + x[i, 1], axes(x, 1)))
    @test serves_columns(x -> sum(reshape(x, 2, 3, :); dims = 2) .+ reshape(x, 2, :, size(x, 2)))
end

@testset "an argument that is changed" begin
    @test serves_matrices(x -> (x .= 2 .* x .+ 1; x[1, 1] = 3; x))
    @test serves_matrices(x -> (x .= sqrt.(x .+ 1); nothing))
    @test serves_columns(x -> (x[:, end] .= 0; nothing); upto = 400)
    refused = refusal(x -> push!(vec(x), 1), varying(floats(2, 2); dims = 2, upto = 9))
    @test contains(refused.construct, "resizing an input of varying size") && last(refused.stack).file === Symbol(@__FILE__)
    @test contains(refusal(x -> W \ x, varying(floats(6, 2); dims = 2, upto = 9)).hint, "varying size")
end

@testset "several arguments" begin
    examples = (varying(floats(3, 5); dims = 2, upto = 40), (; y = (varying(floats(3, 5); dims = 2, upto = 30), 2)))
    inputs(m, n) = (floats(3, m), (; y = (floats(3, n) .+ 1, m)))
    sizes = [(1, 1), (1, 7), (7, 1), (5, 5), (4, 5), (40, 1), (30, 30)]
    @test serves((x, rest) -> (x' * rest.y[1], x .+ rest.y[1] .* rest.y[2]), examples, inputs, sizes)
    shifted = Offload.compile((x; by) -> x .+ sum(by), 1.0; kwargs = (; by = varying([1.0]; dims = 1, upto = 5)))
    @test shifted(1.0; by = [1.0, 2.0, 3.0]) == 7
end

@testset "products stop at the true size" begin
    weights = (floats(64, 64) / 8, floats(300, 200) / 8)
    @test serves_columns(x -> max.(weights[1] * x .+ 1, 0); rows = 64, upto = 100)
    @test serves_columns(x -> (weights[2] * x, x * x', x' * x); rows = 200, upto = 700)
    stacks(m, n) = (floats(m, 3, n), floats(3, m, n))
    examples = (varying(floats(5, 3, 2); dims = (1, 3), upto = 9), varying(floats(3, 5, 2); dims = (2, 3), upto = 9))
    @test serves((a, b) -> (Ops.batched_mul(a, b), Ops.batched_mul(b, a)), examples, stacks, [(9, 9), (1, 1), (4, 7)])
end

"What an executable for just the size of `args` gives, which the tests of gradients compare with native Julia."
exactly(f) = (args...) -> Offload.compile(f, args...)(args...)

@testset "convolutions" begin
    filters = (floats(3, 3, 2, 16) / 4, floats(2, 2, 16, 16) / 4)
    network(w, x) = Ops.conv(Ops.maxpool(max.(Ops.conv(x, w; pad = 1), 0), (2, 2)), filters[2]; stride = 2)
    inputs(side, n) = (filters[1], floats(side, 8, 2, n))
    batch = (filters[1], varying(floats(8, 8, 2, 3); dims = 4, upto = 9))
    @test serves(network, batch, inputs, [(8, 9), (8, 1), (8, 4)])
    slope(w, x) = gradient((w, x) -> sum(abs2, network(w, x)), w, x)
    @test serves(slope, batch, inputs, [(8, 9), (8, 2)]; native = exactly(slope))
    strips = (filters[1], varying(floats(8, 8, 2, 3); dims = (1, 4), upto = (21, 4)))
    @test serves(network, strips, inputs, [(21, 4), (4, 1), (9, 3), (1, 2)])
end

@testset "gradients" begin
    # The logarithm of padding would be infinite.
    loss(x) = sum(abs2, attend(x)) + sum(log.(abs.(x)))
    program = Offload.compile(x -> gradient(loss, x)[1], varying(randn(6, 5); dims = 2, upto = 40))
    for n in (40, 1, 9)
        x, direction = randn(Xoshiro(n), 6, n), randn(Xoshiro(-n), 6, n)
        slope = (loss(x + 1e-7direction) - loss(x - 1e-7direction)) / 2e-7
        @test size(program(x)) == size(x) && isapprox(dot(program(x), direction), slope; rtol = 1e-5)
    end
    chosen(w, x) = (own = findall(x[1, :] .> 0); sum(abs2, tanh.(w * x[:, own]) .* x[2:2, own]) + sum(x[:, own]' * x[:, own]))
    @test differentiates(chosen, rng -> (randn(rng, 4, 3), randn(rng, 3, 50)))
    @test all(shift -> agrees(chosen, rng -> (randn(rng, 4, 3), randn(rng, 3, 50) .+ shift); seeds = 1:1), (-100, 100))
end

@testset "sizes that do not fit" begin
    f(w, x) = sum(w * x; dims = 2)
    program = Offload.compile(f, W, varying(floats(6, 5); dims = 2, upto = 40))
    @test_throws "(argument 2) is of size (6, 41), but the program was compiled for size (6, 1:40)" program(W, floats(6, 41))
    @test_throws SignatureMismatch program(W, floats(5, 0))
    @test same(program(W, floats(6, 0)), f(W, floats(6, 0)))
    @test serves(f, (W, varying(floats(6, 0); dims = 2, upto = 9)), n -> (W, floats(6, n)), [9, 0, 1])
    @test to_host(program(W, to_device(floats(6, 7)))) ≈ f(W, floats(6, 7))
    doubled = Offload.compile(x -> x .*= 2, varying([1.0]; dims = 1, upto = 5))
    @test_throws "is on the device" doubled(to_device([1.0, 2.0]))

    @test_throws "length 5, but `upto` is 4" varying(floats(6, 5); dims = 2, upto = 4)
    @test_throws "distinct dimensions from 1 to 2" varying(floats(6, 5); dims = 3, upto = 9)
    @test_throws "one for each" varying(floats(6, 5); dims = 2, upto = (9, 9))
    @test_throws "plain data" varying(["a"]; dims = 1, upto = 9)
    @test_throws "only an Array" varying(1:3; dims = 1, upto = 9)
    @test contains(refusal(sum, varying(floats(6, 5); dims = (1, 2), upto = typemax(Int))).construct, "a varying size of more")
end

"How many compilations it takes `offload(f)` to do what Julia does for each of `sizes`."
function compilations(f, inputs, sizes)
    before = Offload.stats().compilations
    @test all(size -> same(f(inputs(size...)...), offload(f)(inputs(size...)...)), sizes)
    return Offload.stats().compilations - before
end

struct Batch
    features::Matrix{Float32}
    labels::Vector{Float32}
end

@testset "offload chooses ranges" begin
    @test compilations(x -> sum(x; dims = 2), n -> (floats(3, n),), [5, 6, 7, 5, 6, 7]) == 3
    @test compilations(x -> W * x, n -> (floats(6, n),), [3:70; 0; 1]) == 3 + 5
    # Lengths that have been equal are tied until they differ.
    pairs(m, n) = (Batch(floats(3, m), floats(n)),)
    @test compilations(b -> sum(b.features) + sum(b.labels), pairs, [tuple.(9:20, 9:20); (11, 12); (3, 30); (25, 25)]) == 3 + 2
    large(n) = (zeros(Int8, n),)
    @test compilations(last, large, Offload.MOST_PADDED .+ (-5:2)) == 3 + 1 + 2
    @test compilations(x -> W \ x, n -> (floats(6, n),), 2:6) == 5
end
