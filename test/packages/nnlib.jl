# NNlib's functions, in the forms that no layer's test reaches.

using NNlib
include("support.jl")

@testset "every activation, at zero too" begin
    activations = Tuple(getglobal(NNlib, name) for name in NNlib.ACTIVATIONS if !(name in (:rrelu, :gelu_erf)))
    x = [3 .* normal(Xoshiro(1), 40); 0]
    values(x) = map(f -> f.(x), activations)
    slopes(x) = map(f -> only(Offload.gradient(x -> sum(f.(x)), x)), activations)
    @test same(values(x), Offload.compile(values, x)(x))
    @testset "$f" for (f, got) in zip(activations, Offload.compile(slopes, x)(x))
        @test same(map(v -> Float32(something(only(Zygote.gradient(f, v)), 0)), x), got)
    end
end

@testset "softmax of infinities" begin
    inputs(rng) = (rand(rng, Float32[-Inf, Inf, 0, 1, 2, 3, 90], 3, 4, 5),)
    @test agrees(x -> (softmax(x), logsoftmax(x; dims = (1, 3)), softmax!(copy(x); dims = :), logsumexp(x .< 2)),
                 inputs)
end

@testset "max pooling passes over NaNs, with kernels = $kernels" for kernels in (true, false)
    special(rng) = (rand(rng, Float32[NaN, NaN, NaN, -Inf, -1, 2], 8, 8, 9, 2),)
    @test agrees(x -> (maxpool(x, (2, 2)), maxpool(x, (3, 2); pad = 1)), special; exact = true, kernels)
    pooled(x, w, b) = maxpool(relu.(conv(x, w) .+ b), (2, 2))
    bias(rng) = rand(rng, Float32[NaN, 1], 1, 1, 9)
    @test agrees(pooled, rng -> (normal(rng, 6, 6, 2, 1), normal(rng, 3, 3, 2, 9), bias(rng)); kernels)
end

@testset "convolution in place, of $X and $W" for (X, W) in ((Float64, Float64), (ComplexF32, ComplexF32))
    function all_three(y, x, w)
        dims = DenseConvDims(x, w; stride = (1, 2, 1), padding = (1, 0, 0, 2, 1, 1), flipkernel = true, groups = 2)
        scales = (; alpha = X(2), beta = X(0.5))
        return conv!(copy(y), x, w, dims; scales...), ∇conv_data!(copy(x), y, w, dims; scales...),
               ∇conv_filter(x, y, dims)
    end
    @test agrees(all_three,
                 rng -> (randn(rng, X, 4, 3, 5, 6, 2), randn(rng, X, 4, 5, 4, 4, 2), randn(rng, W, 2, 3, 2, 2, 6)))
end

@testset "$name" for (name, f, inputs) in (
    ("depthwiseconv", depthwiseconv, rng -> (normal(rng, 5, 5, 3, 2), normal(rng, 2, 2, 2, 3))),
    ("meanpool without its padding", x -> meanpool(x, (3,); pad = 1, count_include_pad = false),
     rng -> (normal(rng, 8, 3, 2),)),
    ("batched_mul", (a, b) -> batched_adjoint(a) ⊠ b, rng -> (normal(rng, 3, 4, 5), normal(rng, 3, 2))),
    ("batched_vec", batched_vec, rng -> (normal(rng, 3, 4, 5), normal(rng, 4, 5))),
    ("gather", NNlib.gather, rng -> (normal(rng, 3, 4, 5), [(rand(rng, 1:4), rand(rng, 1:5)) for _ in 1:9])),
    (("scatter by $op", (x, i) -> NNlib.scatter(op, x, i; dstsize = (3, 2)),
      rng -> (normal(rng, 3, 9), [1; 2; rand(rng, 1:2, 7)]))
     for op in (+, -, max, mean))...,
    ("trilinear upsampling", x -> upsample_trilinear(x, 2; align_corners = false),
     rng -> (normal(rng, 2, 3, 2, 2, 1),)),
    ("padding", x -> (pad_zeros(x, 1), pad_reflect(x, 2), pad_circular(x, 1), pad_repeat(x, 1)),
     rng -> (normal(rng, 4, 3, 2, 1),)),
    ("glu", x -> NNlib.glu(x, 1), rng -> (normal(rng, 4, 3),)),
)
    test_passes(f, inputs)
end

@testset "errors" begin
    @test agrees(NNlib.gather, rng -> (normal(rng, 3, 4), rand(rng, 1:5, 3)); seeds = 1:6)
    @test_throws DimensionMismatch Offload.compile(conv, ones(4, 4, 2, 1), ones(3, 3, 3, 1))
    @test_throws DimensionMismatch Offload.compile(batched_mul, ones(2, 3, 4), ones(2, 3, 4))
end
