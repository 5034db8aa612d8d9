# The examples that use packages, at a small size.

module Vgg
include("../../examples/flux_vgg19.jl")
end

module Spirals
include("../../examples/lux_train.jl")
end

@testset "Flux's VGG" begin
    rng = Xoshiro(1)
    model = Vgg.flux_vgg(rng, ((16, 16), (32,)); side = 12, hidden = 20, classes = 10)
    x, y = Vgg.random_batch(rng, 1; side = 12, classes = 10)
    @test redirect_stdout(() -> Vgg.demo(model, x, y; tolerances = (1e-4, 1e-3, 1e-3)), devnull)

    text = Offload.code_stablehlo(Vgg.forward, model, x, y)
    @test count("offload_conv3x3", text) == 3 && count("max_pool = 2", text) == 2 && !occursin("while", text)
    @testset "$pass is on the kernels" for pass in (Vgg.backward_by_zygote, Vgg.backward_by_offload)
        text = Offload.code_stablehlo(pass, model, x, y)
        @test count("offload_conv3x3_filter", text) == count("offload_channel_sums", text) == 3
        @test count(r"offload_conv3x3_input.*activation = 3", text) == 2
        @test !occursin(r"stablehlo.(convolution|reduce_window|select_and_scatter|while)", text)
    end
end

@testset "Lux learns the spirals" begin
    accuracy, executions = redirect_stdout(() -> Spirals.train(; steps = 200), devnull)
    @test accuracy > 0.95 && executions == 1
end
