# The native bodies of `Ops` are the oracle for compiled code, so here they answer to the definitions themselves.

as_signal(values, T = Float64) = reshape(collect(T, values), :, 1, 1)

"A random geometry in `n` dimensions that fits an input of size `spatial`, which is returned with it."
function random_geometry(rng, n)
    draw(range) = Tuple(rand(rng, range, n))
    window = Ops.Window(draw(1:3), draw(1:3), draw(0:3), draw(0:3), draw(1:2))
    return window, (window.size .- 1) .* window.dilation .+ draw(1:5)
end

interleaved_pad(window) = Tuple(Iterators.flatten(zip(window.pad_low, window.pad_high)))

"The element of `x` under `tap` when `window` is at `position`, or `padding` if that lies outside `x`."
function element_under(x, window, position, tap, channel, image, padding)
    index = @. (position.I - 1) * window.stride + (tap.I - 1) * window.dilation + 1 - window.pad_low
    return get(x, (index..., channel, image), padding)
end

function positions_by_definition(x, window)
    counts = ntuple(ndims(x) - 2) do d
        padded = window.pad_low[d] + size(x, d) + window.pad_high[d]
        count(start -> start + (window.size[d] - 1) * window.dilation[d] <= padded, 1:window.stride[d]:padded)
    end
    return CartesianIndices(counts)
end

function conv_by_definition(x, w, window, groups, flipped)
    inputs, outputs, batch = size(w, ndims(w) - 1), size(w, ndims(w)), size(x, ndims(x))
    positions = positions_by_definition(x, window)
    y = zeros(size(positions)..., outputs, batch)
    for image in 1:batch, output in 1:outputs, input in 1:inputs, tap in CartesianIndices(window.size)
        channel = (output - 1) ÷ (outputs ÷ groups) * inputs + input
        weight = w[flipped ? tap : CartesianIndex(window.size .+ 1 .- tap.I), input, output]
        for position in positions
            y[position, output, image] += weight * element_under(x, window, position, tap, channel, image, 0.0)
        end
    end
    return y
end

function pool_by_definition(op, x, window, padding)
    channels, batch = size(x, ndims(x) - 1), size(x, ndims(x))
    positions = positions_by_definition(x, window)
    y = fill(padding, size(positions)..., channels, batch)
    for image in 1:batch, channel in 1:channels, position in positions, tap in CartesianIndices(window.size)
        element = element_under(x, window, position, tap, channel, image, padding)
        y[position, channel, image] = op(y[position, channel, image], element)
    end
    return y
end

@testset "conv: worked examples" begin
    x, w = as_signal(1:5), as_signal([1, 10])
    @test vec(Ops.conv(x, w)) == [12, 23, 34, 45]
    @test vec(Ops.conv(x, w; flipped = true)) == [21, 32, 43, 54]
    @test vec(Ops.conv(x, w; stride = 2)) == [12, 34]
    @test vec(Ops.conv(x, w; dilation = 3)) == [14, 25]
    @test vec(Ops.conv(x, w; pad = 1)) == [1, 12, 23, 34, 45, 50]
    @test vec(Ops.conv(x, w; pad = (2, 0))) == [0, 1, 12, 23, 34, 45]

    image, filter = reshape([1.0 2 3; 4 5 6], 2, 3, 1, 1), reshape([1.0 10; 100 1000], 2, 2, 1, 1)
    @test vec(Ops.conv(image, filter)) == [1245, 2356]
    @test vec(Ops.conv(image, filter; flipped = true)) == [5421, 6532]
    @test size(Ops.conv(image, filter; pad = (2, 0))) == (5, 2, 1, 1)

    channels, mixing = reshape([1.0, 2, 3, 4], 1, 4, 1), reshape([1.0, 10, 100, 1000], 1, 2, 2)
    @test vec(Ops.conv(channels, mixing; groups = 2)) == [21, 4300]
end

@testset "conv: the definition in $n dimensions" for n in 1:3
    rng = Xoshiro(n)
    for _ in 1:25
        window, spatial = random_geometry(rng, n)
        groups, inputs, outputs, batch = rand(rng, 1:3, 4)
        flipped = rand(rng, Bool)
        # Small whole numbers sum exactly in any order.
        x = rand(rng, -9.0:9.0, spatial..., inputs * groups, batch)
        w = rand(rng, -9.0:9.0, window.size..., inputs, outputs * groups)
        y = Ops.conv(x, w; window.stride, pad = interleaved_pad(window), window.dilation, groups, flipped)
        @test y == conv_by_definition(x, w, window, groups, flipped)
        @test size(y)[1:n] == Ops.output_size(window, spatial)
    end
end

@testset "conv: more patches than one block holds, for $spatial" for spatial in ((40, 30), (1100, 1))
    rng = Xoshiro(4)
    x, w = rand(rng, -9.0:9.0, spatial..., 256, 1), rand(rng, -9.0:9.0, 3, 3, 256, 1)
    @test prod(spatial) * length(w) > Ops.PATCH_ELEMENTS
    window = Ops.Window((3, 3), (1, 1), (1, 1), (1, 1), (1, 1))
    @test Ops.conv(x, w; pad = 1) == conv_by_definition(x, w, window, 1, false)
end

@testset "conv: element and array types" begin
    x, w = as_signal(1:3), as_signal([1, 10])
    @test @inferred(Ops.conv(as_signal(1:3, Float32), w))::Array{Float64,3} == as_signal([12, 23])
    @test @inferred(Ops.conv(as_signal(1:3, Int8), as_signal([1, 10], Int)))::Array{Int,3} == as_signal([12, 23])
    @test vec(Ops.conv(x .* im, w .* im)) == [-12, -23]
    @test vec(Ops.conv(view(as_signal(1:5), 1:2:5, :, :), view(w, 2:-1:1, :, :))) == [31, 53]
    @test vec(Ops.conv(x, w; stride = Int8(2), pad = (0x01,))) == [1, 23]
    @test size(Ops.conv(zeros(4, 2, 0), zeros(2, 2, 3))) == (3, 3, 0)
    @test Ops.conv(zeros(4, 0, 1), zeros(2, 0, 3)) == zeros(3, 3, 1)
end

@testset "pooling: worked examples" begin
    x = as_signal([-1.0, -3.0, -2.0, -6.0, -5.0])
    @test vec(Ops.maxpool(x, 2)) == [-1, -2]
    @test vec(Ops.maxpool(x, (2,); stride = 1)) == [-1, -2, -2, -5]
    @test vec(Ops.maxpool(x, 2; pad = 1)) == [-1, -2, -5]
    @test vec(Ops.maxpool(x, 2; pad = (2, 0))) == [-Inf, -1, -2]
    @test vec(Ops.meanpool(x, 2)) == [-2, -4]
    @test vec(Ops.meanpool(x, 2; pad = 1)) == [-0.5, -2.5, -5.5]
    @test vec(Ops.meanpool(x, 2; pad = (3, 0), count_include_pad = false)) == [0, -1, -2.5, -5.5]
    @test isequal(vec(Ops.maxpool(as_signal([NaN, 1, 1, NaN, -0.0, 0.0, -Inf, -Inf]), 2)), [NaN, NaN, 0.0, -Inf])
end

@testset "pooling: the definition in $n dimensions" for n in 1:3
    rng = Xoshiro(n)
    for _ in 1:25
        dilated, spatial = random_geometry(rng, n)
        window = Ops.Window(dilated.size, dilated.stride, dilated.pad_low, dilated.pad_high, ntuple(_ -> 1, n))
        x = randn(rng, spatial..., 2, 3)
        options = (; window.stride, pad = interleaved_pad(window))
        @test Ops.maxpool(x, window.size; options...) == pool_by_definition(max, x, window, -Inf)
        @test Ops.meanpool(x, window.size; options...) ≈ pool_by_definition(+, x, window, 0.0) / prod(window.size)
        @test Ops.window_sum(x, dilated) ≈ pool_by_definition(+, x, dilated, 0.0)
    end
end

@testset "pooling: element types" begin
    bytes = as_signal([100, 127, -3, -4], Int8)
    @test @inferred(Ops.maxpool(bytes, 2))::Array{Int8,3} == as_signal([127, -3])
    @test @inferred(Ops.meanpool(bytes, 2))::Array{Float64,3} == as_signal([113.5, -3.5])
    @test @inferred(Ops.meanpool(Float32.(bytes), 2; count_include_pad = false)) isa Array{Float32,3}
    @test vec(Ops.meanpool(as_signal([im, 3], ComplexF64), 2)) == [1.5 + 0.5im]
end

@testset "bad shapes" begin
    x, w = zeros(5, 5, 4, 1), zeros(3, 3, 4, 6)
    @test_throws DimensionMismatch Ops.conv(zeros(4, 1), zeros(4, 6))
    @test_throws DimensionMismatch Ops.conv(x, zeros(3, 4, 6))
    @test_throws DimensionMismatch Ops.conv(x, zeros(3, 3, 1, 6); groups = 4)
    @test_throws DimensionMismatch Ops.conv(x, w; groups = 2)
    @test_throws DimensionMismatch Ops.conv(x, w; dilation = 3)
    @test_throws DimensionMismatch Ops.conv(x, w; stride = (1, 1, 1))
    @test_throws DimensionMismatch Ops.conv(x, w; pad = (1, 1, 1))
    @test_throws DimensionMismatch Ops.maxpool(x, (2,))
    @test_throws DimensionMismatch Ops.maxpool(zeros(5), 2)
    @test_throws DimensionMismatch Ops.meanpool(zeros(2, 2, 2, 2, 1, 1), 2)
    @test_throws "x has 4 channels, but w of size (3, 3, 2, 6) with groups = 1 takes 2" Ops.conv(x, zeros(3, 3, 2, 6))
    @test_throws "spans (6, 6), which does not fit the padded input of size (5, 7)" Ops.maxpool(x, 6; pad = (0, 1))
end

@testset "bad options" begin
    x, w = zeros(5, 5, 4, 1), zeros(3, 3, 4, 6)
    @test_throws ArgumentError Ops.conv(x, w; stride = 0)
    @test_throws ArgumentError Ops.conv(x, w; dilation = (1, -1))
    @test_throws ArgumentError Ops.conv(x, w; pad = -1)
    @test_throws ArgumentError Ops.conv(x, w; groups = 0)
    @test_throws ArgumentError Ops.meanpool(x, 2; stride = 1.5)
    @test_throws "window size must be positive, but is 0" Ops.maxpool(x, 0)
    @test_throws "pad must be an integer or a tuple of integers, but is a Symbol" Ops.conv(x, w; pad = :same)
end
