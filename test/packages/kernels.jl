# KernelAbstractions' kernels, against its own CPU back end.

import NNlib
using KernelAbstractions
using KernelAbstractions: @atomic

@kernel function laplacian!(out, @Const(u), c)
    i, j = @index(Global, NTuple)
    if 1 < i < size(u, 1) && 1 < j < size(u, 2)
        out[i, j] = c * sqrt(u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
    end
end

function smoothed(u, c)
    backend = get_backend(u)
    out = KernelAbstractions.zeros(backend, eltype(u), size(u))
    laplacian!(backend, (4, 8))(out, u, c; ndrange = size(u))
    synchronize(backend)
    return sum(abs2, out)
end

@kernel function indices!(out)
    I = @index(Global, Cartesian)
    linear = @index(Global, Linear)
    own = @index(Local, Linear)
    group = @index(Group, Linear)
    places = @index(Local, NTuple)
    scratch = @private Int (2,)
    scratch[1], scratch[2] = places[2], @groupsize()[1]
    out[I] = (linear, own, group, scratch[1], scratch[2], @ndrange()[2])
end

@kernel function tiled_product!(C, @Const(A), @Const(B))
    i, j = @index(Local, NTuple)
    I, J = @index(Global, NTuple)
    side = @uniform @groupsize()[1]
    left = @localmem eltype(C) (side, side)
    right = @localmem eltype(C) (side, side)
    total = @private eltype(C) 1
    total[1] = 0
    for tile in 0:(size(A, 2) ÷ side - 1)
        left[i, j], right[i, j] = A[I, tile * side + j], B[tile * side + i, J]
        @synchronize
        for k in 1:side
            total[1] += left[i, k] * right[k, j]
        end
        @synchronize
    end
    C[I, J] = total[1]
end

function product(A, B)
    C = allocate(get_backend(A), eltype(A), size(A, 1), size(B, 2))
    tiled_product!(get_backend(A), (4, 4))(C, A, B; ndrange = size(C))
    return sum(sin, C)
end

@kernel function group_sums!(sums, @Const(x))
    i = @index(Local)
    I = @index(Global)
    @private own = 1.5
    partial = @localmem Float64 (16,)
    partial[i] = own * x[I]^2
    @synchronize
    for half in (8, 4, 2, 1)
        i <= half && (partial[i] += partial[i + half])
        @synchronize
    end
    i == 1 && @atomic sums[1] += partial[1]
end

function total(x)
    sums = zeros(1)
    group_sums!(CPU(), 16, length(x))(sums, x)
    return sums[1]
end

@kernel function histogram!(counts, @Const(bins))
    i = @index(Global)
    @atomic counts[bins[i]] += 1
end

@kernel function noise!(x)
    I = @index(Global, Cartesian)
    x[I] = rand()
end

@testset "$f" for (f, inputs) in (
    smoothed => rng -> (rand(rng, 13, 18), rand(rng)),
    product => rng -> (randn(rng, 8, 32), randn(rng, 32, 12)),
    total => rng -> (randn(rng, 160),),
)
    @test agrees_every_way(f, inputs)
    @test differentiates(f, inputs)
end

@testset "indices, with groups that do not divide the range" begin
    launch(out) = indices!(CPU())(out; ndrange = size(out), workgroupsize = (3, 2))
    @test agrees(launch, _ -> (fill((0, 0, 0, 0, 0, 0), 7, 5),); seeds = 1:1)
end

@testset "atomics, and a range that is known only at run time" begin
    count!(counts, bins, n) = histogram!(CPU(), 64)(counts, bins; ndrange = n)
    @test agrees_every_way(count!, rng -> (zeros(Int, 5), rand(rng, 1:5, 3000), rand(rng, (0, 40, 2999))); seeds = 1:6)
end

@testset "exceptions and random numbers are Julia's" begin
    @test agrees(smoothed, rng -> (rand(rng, 13, 18) .- rand(rng, 0:1), 1.0); seeds = 1:6)
    @test agrees(smoothed, rng -> (rand(rng, 4, 4) .- rand(rng, 0:1), 1.0); seeds = 1:6)
    fill_noise!(x) = (noise!(CPU(), (2, 2))(x; ndrange = size(x)); x)
    program = Offload.compile(fill_noise!, zeros(4, 6))
    @test (Random.seed!(1); program(zeros(4, 6))) == (Random.seed!(1); fill_noise!(zeros(4, 6)))
end

@testset "a launch from the host, on arrays on the device" begin
    u = rand(13, 18)
    @test only(to_host(smoothed(to_device(u), 0.5))) ≈ smoothed(u, 0.5)
    @test (@offload smoothed(to_device(u), 0.5)) ≈ smoothed(u, 0.5)
end

@testset "NNlib's own tasks and kernels" begin
    images(rng) = rand(rng, 6, 6, 2, 2)
    refolded(x) = NNlib.fold(NNlib.unfold(x, (3, 3, 2, 1)), size(x), (3, 3, 2, 1))
    @test agrees(refolded, rng -> (images(rng),))
    @test agrees(NNlib.grid_sample, rng -> (images(rng), 2rand(rng, 2, 4, 4, 2) .- 1))
    @test agrees(x -> NNlib.imrotate(x, 0.3), rng -> (images(rng),))
end
