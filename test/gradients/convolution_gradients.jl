# The derivatives of convolution and pooling, in plain StableHLO and on the kernels.

"A call compiled with the given options."
compiled(f, args...; options...) = Offload.compile(f, args...; options...)(args...)

# Small whole numbers, so that every sum is exact and a single misplaced element shows.
whole(rng, dims) = Float64.(rand(rng, -9:9, dims))

@testset "convolution with $options" for (image, filters, options) in (
    ((9, 3, 2), (3, 3, 4), (; stride = 2, pad = (2, 0))),
    ((11, 4, 1), (2, 2, 6), (; stride = 3, dilation = 2, groups = 2, flipped = true)),
    ((7, 8, 3, 2), (3, 2, 3, 4), (; pad = (0, 3, 1, 2), flipped = true)),
    ((10, 9, 6, 2), (3, 2, 2, 9), (; stride = (2, 3), dilation = (2, 1), pad = (1, 4, 0, 1), groups = 3)),
    ((6, 5, 4, 3), (3, 3, 1, 4), (; pad = 1, groups = 4)),
    ((6, 6, 2, 2), (1, 1, 2, 3), (; stride = 4)),
    ((6, 6, 2, 2), (1, 1, 2, 3), (; stride = 5)),
    ((9, 8, 8, 2), (5, 4, 8, 3), (; stride = (2, 3), dilation = (1, 2), pad = (3, 0, 1, 2))),
    ((9, 8, 9, 2), (5, 4, 9, 3), (; stride = (2, 3), dilation = (1, 2), pad = (3, 0, 1, 2))),
    ((12, 1, 3), (4, 1, 2), (; stride = 4, dilation = 2, pad = (9, 1))),
    ((5, 6, 7, 10, 2), (2, 3, 2, 10, 3), (; stride = (1, 2, 3), dilation = (2, 1, 2), pad = (0, 1, 2, 0, 1, 1))),
    ((5, 6, 7, 4, 2), (2, 3, 2, 2, 2),
     (; stride = (1, 2, 2), dilation = (1, 1, 2), pad = (0, 1, 2, 0, 1, 1), groups = 2)),
)
    rng = Xoshiro(1)
    layer(x, w) = Ops.conv(x, w; options...)
    x, w = whole(rng, image), whole(rng, filters)
    dy = whole(rng, size(layer(x, w)))
    both(x, w, dy) = Offload.vjp(layer, (x, w), dy)
    y, (dx, dw) = compiled(both, x, w, dy)
    @test y == layer(x, w) && (y, (dx, dw)) == compiled(both, x, w, dy; kernels = false)
    # A convolution is linear in each argument, and these identities define its two transposes.
    for _ in 1:3
        u, v = whole(rng, image), whole(rng, filters)
        @test dot(dx, u) == dot(dy, layer(u, w))
        @test dot(dw, v) == dot(dy, layer(x, v))
    end
end

@testset "$pool with $options" for pool in (Ops.maxpool, Ops.meanpool), (image, window, options) in (
    ((11, 2, 2), 4, (; stride = 3, pad = (2, 1))),
    ((7, 8, 3, 2), (2, 2), (;)),
    ((9, 8, 2, 1), (2, 4), (; stride = (3, 1), pad = (1, 0, 2, 3))),
    ((5, 4, 6, 2, 2), (2, 2, 2), (; stride = (1, 2, 3), pad = 1)),
)
    rng = Xoshiro(2)
    layer(x) = pool(x, window; options...)
    # Its elements are so far apart that adding `u` moves no maximum, and both poolings are linear.
    x, u = reshape(32.0 .* randperm(rng, prod(image)), image), whole(rng, image)
    change = layer(x + u) - layer(x)
    dy = whole(rng, size(change))
    tangent, (dx,) = compiled(x, u, dy) do x, u, dy
        return last(Offload.jvp(layer, (x,), (u,))), last(Offload.vjp(layer, (x,), dy))
    end
    @test tangent == change
    @test dot(dx, u) == dot(dy, change)
end

@testset "max pooling follows its first maximum, with kernels = $kernels" for kernels in (true, false)
    rng = Xoshiro(3)
    x = rand(rng, Float32[0, -0.0, 0, -0.0, -Inf, -Inf, -Inf, 1, NaN], 12, 13, 9, 2)
    layer(x) = Ops.maxpool(x, 2)
    u, dy = randn(rng, Float32, size(x)), randn(rng, Float32, size(layer(x)))
    (y, tangent), (_, (dx,)) = compiled(x, u, dy; kernels) do x, u, dy
        return Offload.jvp(layer, (x,), (u,)), Offload.vjp(layer, (x,), dy)
    end
    places = map(CartesianIndices(y)) do at
        i, j, c, n = Tuple(at)
        square = CartesianIndices((2i-1:2i, 2j-1:2j, c:c, n:n))
        return square[findfirst(place -> isequal(x[place], y[at]), square)]
    end
    @test isequal(y, layer(x))
    @test tangent == u[places]
    @test dx[places] == dy && count(!iszero, dx) == length(dy)
end

"A network that has each layer's uses: pooled and not, on a side branch, scaled by channel, and flattened."
function network_loss(activation, p, x)
    layer(x, w, b; pad = 1) = activation.(Ops.conv(x, w; pad) .+ reshape(b, 1, 1, :, 1))
    a = Ops.maxpool(layer(layer(x, p.w[1], p.b[1]), p.w[2], p.b[2]; pad = (0, 2, 1, 0)), 2)
    b = a .+ layer(a, p.w[3], p.b[3]) .* reshape(p.scale, 1, 1, :, 1)
    loss = sum(abs2, p.dense * reshape(Ops.maxpool(layer(b, p.w[4], p.b[4]), 2), :, size(x, 4)))
    return activation === tanh || p.scale[1] < 1 ? loss : zero(loss)  # A branch adds screens for unused images.
end

@testset "a network with the activation $name" for (name, activation, fused) in (
    ("max(x, 0)", x -> max(x, zero(x)), true),
    ("x > 0 ? x : 0", x -> x > 0 ? x : zero(x), true),
    ("x < 0 ? 0 : x", x -> x < 0 ? zero(x) : x, false),
    ("tanh", tanh, false),
)
    rng = Xoshiro(4)
    draw(dims...) = 0.2f0 .* randn(rng, Float32, dims)
    w = (draw(3, 3, 2, 9), draw(3, 3, 9, 20), draw(3, 3, 20, 20), draw(3, 3, 20, 17))
    p = (; w, b = map(w -> draw(size(w, 4)), w), scale = draw(20), dense = draw(5, 2 * 2 * 17))
    x = draw(11, 10, 2, 3)
    gradients(p, x) = Offload.value_and_gradient((p, x) -> network_loss(activation, p, x), p, x)

    text = Offload.code_stablehlo(gradients, p, x)
    @test count("offload_conv3x3_input", text) == count("offload_conv3x3_filter", text) == 4
    @test count("offload_channel_sums", text) >= 4
    @test !occursin(r"stablehlo.(convolution|reduce_window|select_and_scatter)", text)
    fused && @test count(r"offload_conv3x3_input.*activation = 3", text) == 1
    @test same(compiled(gradients, p, x; kernels = false), compiled(gradients, p, x))
end

@testset "a convolution that is not taken, with kernels = $kernels" for kernels in (true, false)
    loss(x, w, is_taken) = is_taken ? sum(Ops.conv(x, w)) : sum(w[1:2])
    x, w = fill(NaN32, 5, 5, 9, 2), fill(Inf32, 3, 3, 9, 4)
    dx, dw, _ = compiled((x, w, is_taken) -> Offload.gradient(loss, x, w, is_taken), x, w, false; kernels)
    @test iszero(dx)
    @test dw[1:2] == [1, 1] && iszero(dw[3:end])
end

@testset "each sum is accurate relative to its own window" begin
    layer(x, w) = Ops.conv(x, w; pad = 1)
    sums(x, w, dy) = (layer(x, w), last(Offload.vjp(layer, (x, w), dy))...)
    rng = Xoshiro(5)
    x, w, dy = (randn(rng, Float32, dims) for dims in ((16, 16, 8, 2), (3, 3, 8, 6), (16, 16, 6, 2)))
    program = Offload.compile(sums, x, w, dy)
    function are_accurate(tolerance, operands...)
        exact = map(x -> Float64.(x), operands)
        wanted, terms = compiled(sums, exact...), compiled(sums, map(x -> abs.(x), exact)...)
        is_near(got, want, size) = all(abs.(got - want) .<= tolerance * size)
        return all(map(is_near, program(operands...), wanted, terms))
    end
    kept = rand(rng, 16, 16, 1, 2) .< 0.05
    @test are_accurate(1e-4, x .* kept, w, dy .* reverse(kept))
    @test are_accurate(1e-4, ifelse.(kept, 1f30, x), w, dy .* .!kept)
    @test are_accurate(0, round.(9x), round.(9w), round.(9dy))
    @test agrees(x -> sqrt.(layer(x .^ 2, abs.(w))), rng -> (x .* (rand(rng, 16, 16, 1, 2) .< 0.05),))
end
