# Small networks made of the layers of the VGG19 example.

include(joinpath(pkgdir(Offload), "examples", "vgg19.jl"))

predict(model, x) = model(x)
is_near(want, got) = typeof(got) === typeof(want) && maximum(abs, got - want) <= 1e-4 * maximum(abs, want)
narrowed(config) = map(stage -> stage .÷ 16, config)

@testset "$name" for (name, config, image_size, channels, batch) in (
    ("VGG19, narrowed", narrowed(VGG19), (32, 32), 3, 1),
    ("VGG11, narrowed, on odd images", narrowed(VGG11), (45, 37), 3, 2),
    ("odd channel counts", ((7, 17), (33,), (5, 19)), (19, 23), 5, 3),
    ("one channel", ((1,), (20, 1)), (9, 4), 1, 1),
)
    rng = Xoshiro(1)
    draw_model() = vgg(rng, config; image_size, channels, hidden = 24, classes = 10)
    model, x = draw_model(), randn(rng, Float32, image_size..., channels, batch)

    text = Offload.code_stablehlo(predict, model, x)
    @test count("offload_conv3x3", text) == sum(length, config)
    @test !occursin("stablehlo.convolution", text)
    @test !occursin("custom_call", Offload.code_stablehlo(predict, model, x; kernels = false))
    @test is_near(model(x), Offload.compile(predict, model, x; kernels = false)(model, x))

    program = Offload.compile(predict, model, x)
    before = Offload.stats()
    logits = program(model, x)
    @test is_near(model(x), logits)
    @test Offload.stats().executions == before.executions + 1

    other = draw_model()
    @test is_near(other(x), program(other, x))
    model.layers[1].weight .*= -1
    @test is_near(model(x), program(model, x))
    @test !is_near(logits, program(model, x))
    @test is_near(model(x), to_host(program(to_device(model), x)))
    @test Offload.stats().compilations == before.compilations
end

@testset "the model itself as the function" begin
    rng = Xoshiro(2)
    model, x = vgg(rng, ((8,),); image_size = (6, 6), hidden = 8, classes = 3), randn(rng, Float32, 6, 6, 3, 2)
    @test is_near(model(x), @offload model(x))
    @test is_near(model(x), to_host(to_device(model)(x)))
    @test_throws DimensionMismatch @offload model(randn(rng, Float32, 8, 8, 3, 2))
end

@testset "strided, depthwise and pointwise convolutions on $channels channels" for channels in (7, 8, 9, 20)
    function block(x, strided, depthwise, pointwise, bias)
        a = max.(Ops.conv(x, strided; stride = (2, 1), pad = (2, 0, 1, 3), dilation = (1, 2)) .+ bias, 0)
        b = Ops.maxpool(a, 3; stride = (1, 2), pad = 1)
        c = tanh.(Ops.conv(b, depthwise; pad = (1, 2), groups = size(b, 3), flipped = true) .+ bias)
        return Ops.meanpool(max.(Ops.conv(c, pointwise) .+ b, 0), (2, 3))
    end
    sizes = ((19, 22, channels, 2), (5, 2, channels, channels), (3, 5, 1, channels), (1, 1, channels, channels))
    inputs(rng) = map(dims -> randn(rng, Float32, dims) ./ 4, (sizes..., (1, 1, channels, 1)))
    @test agrees(block, inputs)
    text = Offload.code_stablehlo(block, inputs(Xoshiro(1))...)
    @test count("\"offload_depthwise_conv\"", text) == 1
    @test count("\"offload_conv\"", text) == count("\"offload_pool\"", text) == (channels < 8 ? 0 : 2)
end
