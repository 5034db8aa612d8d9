# Moving elements about, in a small array and in a large one.

@testset "an array of size $dims" for dims in ((4, 3, 2), (8, 5, 6))
    array(rng) = (randn(rng, Float32, dims),)
    moves(f) = agrees(f, array; exact = true)

    @testset "reshape" begin
        @test moves(x -> (vec(x), reshape(x, :, 2), reshape(x, 2, 1, :), reshape(x, Val(2))))
        @test moves(x -> (reshape(x, 2, :)[2, 3] = 7; x))
        @test moves(x -> reshape(@view(x[2:3, :, :]), :, 4) .+ 1)
        x = only(array(Xoshiro(1)))
        @test pointer(Offload.compile(vec, x)(x)) == pointer(x)
    end

    @testset "permutedims" begin
        for order in ((1, 2, 3), (2, 1, 3), (3, 1, 2), (3, 2, 1))
            @test moves(x -> permutedims(x, order))
        end
        @test moves(x -> (m = x[:, :, 1]; (permutedims(m), copy(m'), transpose(m), permutedims(vec(m)))))
        @test moves(x -> PermutedDimsArray(x, (2, 3, 1)) .* 2)
    end

    @testset "ranges" begin
        @test moves(x -> (x[2:3, :, 1], x[:, end, :], x[2, 1, :], x[:], x[3:end-2], x[end, end, end]))
        @test moves(x -> (x[1:2:end, end:-1:1, :], x[end:-3:1], x[2:1, :, :], x[CartesianIndices((2:3, 1:2, 1:1))]))
        @test moves(x -> (x[2:3, :, 1] = x[1:2, :, 2]; x[1:3:end] = -x[1:3:end]; x))
        @test moves(x -> (view(x, 2:3, 1, :), selectdim(x, 2, 2) .+ 1, map(maximum, eachslice(x; dims = 3))))
    end

    @testset "indices that are inputs" begin
        # Some of these are out of bounds.
        offset(rng) = (array(rng)..., rand(rng, 0:dims[1]))
        @test agrees((x, i) -> (x[i:i+1, :, 1], x[i, 2, 1], x[i:i+3]), offset; seeds = 1:12, exact = true)
        @test agrees((x, i) -> x[i, :, 2], rng -> (array(rng)..., rand(rng, 1:dims[1], 7)); exact = true)
    end

    @testset "concatenating and reordering" begin
        @test moves(x -> (vcat(x, 2x), hcat(x, x), cat(x, -x; dims = 3), [x[:, 1, 1] x[:, 2, 2]]))
        @test moves(x -> (reverse(x; dims = 2), reverse(vec(x)), circshift(x, (1, -1, 0)), repeat(x, 2, 1, 1)))
    end
end

@testset "messages with run-time values in them" begin
    @test agrees(x -> x[findlast(>(1), x)], rng -> (randn(rng, 4),); seeds = 1:6)
    @test agrees((x, i, j) -> x[1:i, :] = x[1:j, :], rng -> (randn(rng, 3, 2), rand(rng, 2:3), 3); seeds = 1:6)
    @test agrees(x -> join(x, ", "), rng -> (rand(rng, 1:9, 3),))
end

@testset "searching bytes" begin
    @test agrees(x -> (findfirst(iszero, x), findlast(==(0x02), x)), rng -> (rand(rng, 0x00:0x05, 7),); seeds = 1:8)
end

@testset "reversing, repeating and rotating take no loop" begin
    function rearranged(x, shift)
        v = vec(x)
        return reverse(x; dims = (1, 3)), reverse(v), reverse!(view(x, :, 2:4, :); dims = 2), reverse!(v),
               repeat(x; inner = (2, 1, 3), outer = (1, 2, 1, 2)), repeat(v, 2, 3), circshift(x, (shift, -7))
    end
    inputs(rng) = (rand(rng, Float32, 4, 5, 3), rand(rng, -9:9))
    @test agrees(rearranged, inputs; exact = true)
    @test !has_loop(rearranged, inputs(Xoshiro(1))...)
    @test_throws ArgumentError Offload.compile(x -> reverse(x; dims = (1, 1)), ones(4, 4))
end

@testset "$count reads of a computed array" for count in (1023, 1024)
    @test agrees((x, i) -> (x .* 2)[i], rng -> (randn(rng, Float32, 50), rand(rng, 1:50, count)); exact = true)
end

@testset "a range whose end wraps around is empty" begin
    edges = (2, typemax(Int) - 3, typemax(Int) - 2, typemax(Int), 1)
    function window!(x, i)
        x[1] += 1
        total = try
            sum(x[i:i+3])
        catch
            -1.0
        end
        return total, length(i:i+3), last(i:i+3)
    end
    program = Offload.compile(window!, [1.0:8;], 2)
    for i in edges, run in (program, offload(window!))
        x, y = [1.0:8;], [1.0:8;]
        @test run(x, i) == window!(y, i) && x == y
    end

    lengths(starts) = map(i -> count(isodd, i:i+3), starts)
    @test Offload.compile(lengths, ones(Int, 5))([edges...]) == lengths([edges...])
    slice(x, i) = x[i:i+3]
    @test Offload.compile(slice, [1.0:8;], typemax(Int))([1.0:8;], typemax(Int)) == Float64[]
    # Only a static length can be a size.
    square(x, starts) = reshape(x[starts[1]:starts[1]+3], 2, 2) * [1, 2]
    @test agrees(square, rng -> ([1:8;], [rand(rng, 1:6)]); seeds = 1:6)
end
