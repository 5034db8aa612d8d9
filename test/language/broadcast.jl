# Any scalar function broadcasts. Arrays of up to 32 elements are evaluated element by element, and larger ones whole.

"Test `f` on arrays of a few elements and of many, which `inputs(rng, n)` makes."
function test_sizes(f, inputs; sizes = (5, 32, 33), options...)
    @testset "$n elements" for n in sizes
        @test agrees(f, rng -> inputs(rng, n); options...)
    end
end

one_vector(rng, n) = (randn(rng, Float32, n),)
two_vectors(rng, n) = (randn(rng, Float32, n), randn(rng, Float32, n))

@testset "arithmetic" begin
    test_sizes((x, y) -> @.(x * y + 2x - y / 3 + x^2), two_vectors; sizes = (0, 1, 5, 32, 33, 1000), exact = true)
    test_sizes((x, y) -> @.(tanh(x) + exp(-abs(y)) * sqrt(abs(x))), two_vectors)
    with_integers(rng, n) = (randn(rng, Float32, n), rand(rng, Int8, n))
    test_sizes((x, k) -> x .* k .+ k .÷ 2 .+ 0.5, with_integers; exact = true)
    test_sizes(z -> z .* conj.(z) .+ im, (rng, n) -> (randn(rng, ComplexF64, n),); exact = true)
end

@testset "shapes" begin
    expanding(rng, n) = (randn(rng, n), randn(rng, 1, 3), randn(rng, 1, 1, 2))
    test_sizes((a, b, c) -> a .* b .- c, expanding; sizes = (0, 1, 5, 33), exact = true)
    scalars(rng, n) = (randn(rng, n), randn(rng), fill(randn(rng)))
    test_sizes((x, a, b) -> x .* a .+ b .+ Ref(a) .+ (a,) .+ eachindex(x), scalars; exact = true)
    @test agrees(x -> (x .+ 1, (x[], 2) .* 3), rng -> (fill(randn(rng)),); exact = true)
end

function collatz_steps(n)
    steps = 0
    while n != 1
        n = iseven(n) ? n ÷ 2 : 3n + 1
        steps += 1
    end
    return steps
end

function newton_root(x)
    root = one(x)
    for _ in 1:20
        root = (root + x / root) / 2
    end
    return root
end

piecewise(x) = x < -1 ? -one(x) : x < 0 ? x * x : x < 1 ? sqrt(x) : 2x

@testset "branches" test_sizes(x -> piecewise.(x), one_vector; exact = true)

@testset "loops" begin
    test_sizes(x -> newton_root.(abs.(x)), one_vector; sizes = (3, 33), exact = true)
    test_sizes(x -> collatz_steps.(x), (rng, n) -> (rand(rng, 1:100, n),); sizes = (3, 33))
end

@testset "closures and tuples" begin
    lookup(rng, n) = (randn(rng, 7), rand(rng, 1:7, n))
    test_sizes((table, i) -> (k -> table[k]).(i), lookup; exact = true)
    test_sizes((x, y) -> minmax.(x, y), two_vectors; exact = true)
    test_sizes((x, y) -> (map(-, x, y), [a * b for (a, b) in zip(x, y)]), two_vectors; exact = true)
end

@testset "two result types" begin
    # The element type depends on the data: Float32, Int or Real.
    signs(rng, n) = (randn(rng, Float32, n) .+ rand(rng, (-9, 0, 9)),)
    rectify(x) = x > 0 ? x : 0
    test_sizes(x -> rectify.(x), signs; sizes = (0, 3, 33), seeds = 1:9, exact = true)
    test_sizes(x -> rectify.(x) .* 2.0f0, signs; sizes = (3, 33), seeds = 1:9, exact = true)
end

@testset "BitArray" begin
    test_sizes((x, y) -> (x .> y) .& .!(x .> 1), two_vectors; sizes = (0, 5, 33, 64, 130))
    test_sizes((x, y) -> (mask = x .> y; (x .* mask, ifelse.(mask, x, y))), two_vectors; exact = true)
    masked(rng, n) = (randn(rng, n, 2), bitrand(rng, n, 2))
    test_sizes((x, mask) -> (x .* mask, .!mask), masked; sizes = (5, 70), exact = true)
end

@testset "views" begin
    matrix(rng, n) = (randn(rng, n, 4),)
    test_sizes(x -> @views(x[:, 1] .+ x[end:-1:1, 3]), matrix; exact = true)
    test_sizes(x -> x' .* 2, matrix; exact = true)
    test_sizes(x -> (x[:, 2:3] .= @view(x[:, 1]) .* 2; x[1:2:end, 4] .= 0; x), matrix; exact = true)
    test_sizes(v -> v .+= 1, (rng, n) -> (view(randn(rng, n, 4), :, 2:3),); exact = true)
end

@testset "a destination that aliases a source" begin
    test_sizes((x, y) -> x .= x .* y .+ x, two_vectors; exact = true)
    test_sizes(x -> x .= @view(x[end:-1:1]), one_vector; exact = true)
    test_sizes(x -> @views(x[2:end] .+= x[1:end-1]), one_vector; sizes = (5, 40), exact = true)
    test_sizes(x -> x .= x .- x', (rng, n) -> (randn(rng, n, n),); sizes = (3, 7), exact = true)
end

@testset "an element that throws" begin
    sometimes_negative(rng, n) = (rand(rng, n) .- rand(rng, (0, 0.5)),)
    test_sizes(x -> sqrt.(x), sometimes_negative; seeds = 1:6, exact = true)
    test_sizes(x -> x .= sqrt.(x), sometimes_negative; seeds = 1:6, exact = true)
end

@testset "a broadcast in place takes no loop where a dimension has length 1" begin
    halve!(x) = x ./= 2
    @test agrees(halve!, rng -> (rand(rng, 1, 40, 1),); exact = true)
    @test !has_loop(halve!, ones(1, 40, 1))
end
