# Every layer that Flux exports: forward, by Zygote, and by Offload.gradient.

using Flux
include("support.jl")

"The layer with every float array in it drawn at random, so that no bias is zero."
redrawn(rng, layer) = fmap(x -> x isa Array{Float32} ? rand(rng, Float32, size(x)) .- 0.2f0 : x, layer)
positive(layer) = (layer.σ² .= abs.(layer.σ²) .+ 0.1f0; layer)

columns(rng) = (normal(rng, 4, 3),)
images(rng) = (normal(rng, 6, 6, 4, 2),)
sequences(rng) = (normal(rng, 4, 7, 2),)
tokens(rng) = (rand(rng, 1:9, 3, 2),)

const LAYERS = (
    "Dense" => (() -> Dense(4 => 5, tanh), columns),
    "Dense without a bias, on a 3-array" => (() -> Dense(4 => 5, gelu; bias = false), sequences),
    "Chain" => (() -> Chain(Dense(4 => 5, relu), Dense(5 => 2), softmax), columns),
    "Chain of a vector" => (() -> Chain([Dense(4 => 5, relu), Dense(5 => 2, sigmoid)]), columns),
    "Scale" => (() -> Flux.Scale(4, swish), columns),
    "Bilinear" => (() -> Flux.Bilinear((4, 2) => 3, tanh), rng -> (normal(rng, 4, 3), normal(rng, 2, 3))),
    "Embedding" => (() -> Embedding(9 => 4), tokens),
    "Embedding of one-hot tokens" => (() -> Embedding(9 => 4), rng -> (Flux.onehotbatch(rand(rng, 1:9, 5), 1:9),)),
    "EmbeddingBag" => (() -> EmbeddingBag(9 => 4), tokens),
    "Maxout" => (() -> Maxout(() -> Dense(4 => 5), 3), columns),
    "SkipConnection" => (() -> SkipConnection(Dense(4 => 4, elu), +), columns),
    "Parallel" => (() -> Parallel(vcat; a = Dense(4 => 2), b = Dense(4 => 3, leakyrelu)), columns),
    "PairwiseFusion" => (() -> PairwiseFusion(+, Dense(4 => 4), Dense(4 => 4, softplus)), columns),
    "RNNCell" => (() -> RNNCell(4 => 3), columns),
    "LSTMCell" => (() -> LSTMCell(4 => 3), columns),
    "GRUCell" => (() -> GRUCell(4 => 3), columns),
    "GRUv3Cell" => (() -> GRUv3Cell(4 => 3), columns),
    "RNN" => (() -> RNN(4 => 3), sequences),
    "LSTM" => (() -> LSTM(4 => 3), sequences),
    "GRU" => (() -> GRU(4 => 3; return_state = true), sequences),
    "GRUv3" => (() -> GRUv3(4 => 3), sequences),
    "Recurrence" => (() -> Recurrence(RNNCell(4 => 3, relu)), sequences),
    "Conv" => (() -> Conv((3, 3), 4 => 5, relu; pad = SamePad()), images),
    "Conv with every option" =>
        (() -> Conv((2, 3), 4 => 6; stride = 2, pad = (1, 2), dilation = 2, groups = 2), images),
    "Conv in one dimension" => (() -> Conv((2,), 7 => 2, tanh), sequences),
    "CrossCor" => (() -> CrossCor((3, 2), 4 => 2, tanh; pad = 1), images),
    "ConvTranspose" => (() -> ConvTranspose((3, 3), 4 => 2, tanh; stride = 2, pad = 1, outpad = 1), images),
    "DepthwiseConv" => (() -> DepthwiseConv((3, 3), 4 => 8), images),
    "MaxPool" => (() -> MaxPool((2, 2)), images),
    "MaxPool that overlaps" => (() -> MaxPool((3, 3); stride = 2, pad = 1), images),
    "MeanPool" => (() -> MeanPool((3, 2); pad = 1), images),
    "AdaptiveMaxPool" => (() -> AdaptiveMaxPool((4, 2)), images),
    "AdaptiveMeanPool" => (() -> AdaptiveMeanPool((4, 2)), images),
    "GlobalMaxPool" => (() -> GlobalMaxPool(), images),
    "GlobalMeanPool" => (() -> GlobalMeanPool(), images),
    "Dropout in test mode" => (() -> testmode!(Dropout(0.4)), columns),
    "AlphaDropout in test mode" => (() -> testmode!(AlphaDropout(0.4)), columns),
    "LayerNorm" => (() -> LayerNorm(4, tanh), sequences),
    "BatchNorm" => (() -> BatchNorm(4, relu), images),
    "BatchNorm in training mode" => (() -> trainmode!(BatchNorm(4; affine = false)), columns),
    "BatchNorm in test mode" => (() -> testmode!(BatchNorm(4)), columns),
    "InstanceNorm" => (() -> InstanceNorm(4; affine = true, track_stats = true), images),
    "GroupNorm" => (() -> GroupNorm(4, 2, tanh), images),
    "WeightNorm" => (() -> WeightNorm(Dense(4 => 3, tanh)), columns),
    "MultiHeadAttention" => (() -> MultiHeadAttention(4; nheads = 2, bias = true), sequences),
    "Upsample" => (() -> Upsample(2), images),
    "Upsample, bilinear" => (() -> Upsample(:bilinear; size = (9, 7)), images),
    "PixelShuffle" => (() -> PixelShuffle(2), images),
)

@testset "every exported layer is tried" begin
    others = (:Flux, :SamePad, :DistributedUtils, :MPIBackend, :NCCLBackend)
    is_layer(name) = isuppercase(first(string(name))) && !(name in others) && Base.isexported(Flux, name) &&
                     parentmodule(getglobal(Flux, name)) === Flux
    @test issubset(filter(is_layer, names(Flux)), [Symbol(match(r"^\w+", name).match) for (name, _) in LAYERS])
end

@testset "$name" for (name, (make, inputs)) in LAYERS
    test_passes((layer, xs...) -> layer(xs...), function (rng)
        layer = redrawn(rng, make())
        return (layer isa Union{BatchNorm,InstanceNorm} ? positive(layer) : layer, inputs(rng)...)
    end)
end

@testset "MultiHeadAttention with a causal mask" begin
    attend(layer, q, kv) = first(layer(q, kv; mask = make_causal_mask(q)))
    test_passes(attend, rng -> (redrawn(rng, MultiHeadAttention(4; nheads = 2)), sequences(rng)..., sequences(rng)...))
end

@testset "$(nameof(Layer)) in training mode, by $(parentmodule(route))" for Layer in (Dropout, AlphaDropout),
                                                                 route in (Zygote.gradient, Offload.gradient)
    function output_and_gradient(layer, x)
        seen = Ref(x)
        remember(y) = (Flux.ChainRulesCore.ignore_derivatives(() -> seen[] = y); y)
        gradients = route(x -> sum(remember(layer(x))), x)
        return seen[], only(gradients)
    end
    x = 1 .+ rand(Xoshiro(1), Float32, 200, 200)
    program = Offload.compile(output_and_gradient, Layer(0.3), x)
    Random.seed!(1)
    native, next = trainmode!(Layer(0.3))(x), rand()
    Random.seed!(1)
    y, dx = program(Layer(0.3), x)
    @test y ≈ native && rand() == next
    @test (dx .== 0) == (y .== minimum(y))
    @test y != first(program(Layer(0.3), x))
    @test Offload.compile((layer, x) -> layer(x), Layer(0.3), x)(Layer(0.3), x) == x
end

@testset "one executable for many sizes: $name" for (name, model, dims) in (
    ("images", Chain(Conv((3, 3), 2 => 4, tanh), MeanPool((2, 2)), Flux.flatten, Dense(16 => 3)), n -> (6, 6, 2, n)),
    ("sentences", Chain(MultiHeadAttention(4; nheads = 2), first, Dense(4 => 4)), n -> (4, n, 2)),
)
    both(model, x) = model(x), only(Offload.gradient(x -> score(model(x)), x))
    input(n) = randn(Xoshiro(n), Float32, dims(n))
    program = Offload.compile(both, model, Offload.varying(input(9); dims = findfirst(==(9), dims(9)), upto = 12))
    @test all(n -> same(model(input(n)), first(program(model, input(n)))), (12, 1, 5))
    @test same(Offload.compile(both, model, input(5))(model, input(5)), program(model, input(5)))
end
