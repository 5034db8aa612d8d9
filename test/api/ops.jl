# `Ops`, compiled, against their native bodies.

arrays(T, sizes...) = rng -> map(dims -> T <: Integer ? rand(rng, T(-9):T(9), dims) : randn(rng, T, dims), sizes)

draw(rng, range, n) = Tuple(rand(rng, range, n))

@testset "conv in $n dimensions" for n in 1:3
    rng = Xoshiro(n)
    @test agrees(Ops.conv, arrays(Float32, (draw(rng, 4:6, n)..., 3, 2), (draw(rng, 1:3, n)..., 3, 4)))
    for flipped in (false, true), groups in (1, 2, 3)
        stride, pad, dilation = draw(rng, 1:3, n), draw(rng, 0:3, 2n), draw(rng, 1:2, n)
        inputs = arrays(Float32, (draw(rng, 5:8, n)..., 2groups, 2), (draw(rng, 1:3, n)..., 2, 3groups))
        @test agrees((x, w) -> Ops.conv(x, w; stride, pad, dilation, groups, flipped), inputs)
    end
end

@testset "pooling in $n dimensions" for n in 1:3
    rng = Xoshiro(n)
    @test agrees(x -> (Ops.maxpool(x, 2), Ops.meanpool(x, 2)), arrays(Float32, (draw(rng, 4:7, n)..., 3, 2)))
    for count_include_pad in (false, true), _ in 1:2
        window, stride, pad = draw(rng, 1:3, n), draw(rng, 1:3, n), draw(rng, 0:3, 2n)
        inputs = arrays(Float32, (draw(rng, 4:7, n)..., 3, 2))
        @test agrees(x -> Ops.maxpool(x, window; stride, pad), inputs; exact = true)
        @test agrees(x -> Ops.meanpool(x, window; stride, pad, count_include_pad), inputs)
    end
end

@testset "3×3 convolutions with kernels = $kernels" for kernels in (true, false)
    rng = Xoshiro(4)
    for (pad, inputs, outputs) in ((0, 1, 1), (1, 3, 17), ((2, 0, 1, 2), 19, 5)), flipped in (false, true)
        f(x, w) = Ops.conv(x, w; pad, flipped)
        draws = arrays(Float32, (draw(rng, 3:14, 2)..., inputs, 2), (3, 3, inputs, outputs))
        @test occursin("offload_conv3x3", Offload.code_stablehlo(f, draws(rng)...; kernels)) == kernels
        @test agrees(f, draws; kernels)
    end
end

@testset "elements of type $T" for T in (Float64, Int32)
    f(x, w) = (Ops.conv(x, w; pad = 1), Ops.maxpool(x, 2; pad = 1), Ops.meanpool(x, 2))
    @test agrees(f, arrays(T, (7, 2, 2), (3, 2, 3)))
end

@testset "other arrays" begin
    @test agrees(Ops.conv, rng -> (randn(rng, Float32, 7, 2, 2), randn(rng, 3, 2, 3)))
    @test agrees(Ops.conv, arrays(ComplexF32, (5, 2, 1), (2, 2, 2)))
    @test agrees((x, w) -> Ops.conv(view(x, 1:2:9, :, :), w), arrays(Float32, (9, 2, 2), (3, 2, 3)))
    @test agrees(Ops.conv, arrays(Float32, (5, 5, 2, 0), (3, 3, 2, 3)))
    @test agrees(Ops.conv, arrays(Float32, (5, 5, 0, 1), (3, 3, 0, 3)))
    special(rng) = (rand(rng, Float32[NaN, -Inf, -0.0, -0.0, 0.0, -1], 40, 2, 1),)
    @test agrees(x -> Ops.maxpool(x, 2), special; exact = true)
end
