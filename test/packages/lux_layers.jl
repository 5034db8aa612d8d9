# Lux's layers and losses: forward, by Zygote, and by Offload.gradient.

using Lux
include("support.jl")

columns(rng) = normal(rng, 4, 3)
images(rng) = normal(rng, 6, 6, 4, 2)
sequences(rng) = normal(rng, 4, 7, 2)
pair(rng) = (columns(rng), columns(rng))

const LAYERS = (
    "Dense" => (Dense(4 => 5, tanh), columns),
    "Dense without a bias, on a 3-array" => (Dense(4 => 5, gelu; use_bias = false), sequences),
    "Chain" => (Chain(Dense(4 => 5, relu), NoOpLayer(), Dense(5 => 2), WrappedFunction(softmax)), columns),
    "Scale" => (Scale(4, swish), columns),
    "Bilinear" => (Bilinear((4, 4) => 3, tanh), pair),
    "Embedding" => (Embedding(9 => 4), rng -> rand(rng, 1:9, 3, 2)),
    "Parallel" => (Parallel(+, Dense(4 => 2), Dense(4 => 2, sigmoid)), pair),
    "SkipConnection" => (SkipConnection(Dense(4 => 4, elu), vcat), columns),
    "PairwiseFusion" => (PairwiseFusion(+, Dense(4 => 4), Dense(4 => 4)), columns),
    "BranchLayer" => (BranchLayer(Dense(4 => 2), Dense(4 => 3)), columns),
    "Maxout" => (Maxout(Dense(4 => 2), Dense(4 => 2)), columns),
    "RepeatedLayer" => (RepeatedLayer(Dense(4 => 4, tanh); repeats = Val(3)), columns),
    "ReshapeLayer and FlattenLayer" => (Chain(ReshapeLayer((2, 2)), FlattenLayer()), columns),
    "SelectDim and ReverseSequence" => (Chain(ReverseSequence(), SelectDim(2, 1:3)), sequences),
    "Conv" => (Conv((3, 3), 4 => 5, relu; pad = SamePad()), images),
    "Conv with every option" => (Conv((2, 3), 4 => 6; stride = 2, pad = 2, dilation = 2, groups = 2), images),
    "ConvTranspose" => (ConvTranspose((3, 3), 4 => 2, tanh; stride = 2), images),
    "MaxPool" => (MaxPool((2, 2)), images),
    "MeanPool" => (MeanPool((3, 2); pad = 1), images),
    "LPPool" => (LPPool((2, 2)), images),
    "GlobalMaxPool and GlobalMeanPool" => (BranchLayer(GlobalMaxPool(), GlobalMeanPool()), images),
    "AdaptiveMaxPool and AdaptiveMeanPool" => (BranchLayer(AdaptiveMaxPool((4, 2)), AdaptiveMeanPool((2, 2))), images),
    "Upsample" => (BranchLayer(Upsample(2), Upsample(:bilinear; size = (9, 7))), images),
    "PixelShuffle" => (PixelShuffle(2), images),
    "BatchNorm" => (BatchNorm(4, relu), images),
    "GroupNorm" => (GroupNorm(4, 2, tanh), images),
    "InstanceNorm" => (InstanceNorm(4; affine = true, track_stats = true), images),
    "LayerNorm" => (LayerNorm((4, 1); dims = 1), sequences),
    "RMSNorm" => (RMSNorm((4,)), columns),
    "WeightNorm" => (WeightNorm(Dense(4 => 3), (:weight,)), columns),
    "MultiHeadAttention" => (MultiHeadAttention(4; nheads = 2, is_causal = true), sequences),
    "SinusoidalPositionalEmbedding" => (SinusoidalPositionalEmbedding(4), columns),
    "RotaryPositionalEmbedding" => (RotaryPositionalEmbedding(6; max_sequence_length = 8), images),
    "RNNCell" => (RNNCell(4 => 3), columns),
    "LSTMCell" => (LSTMCell(4 => 3; train_state = true), columns),
    "GRUCell" => (GRUCell(4 => 3), columns),
    "Recurrence" => (Recurrence(LSTMCell(4 => 3)), sequences),
    "Recurrence that returns its sequence" => (Recurrence(GRUCell(4 => 3); return_sequence = true), sequences),
    "StatefulRecurrentCell" => (StatefulRecurrentCell(RNNCell(4 => 3)), columns),
    "BidirectionalRNN" => (BidirectionalRNN(RNNCell(4 => 3)), sequences),
    "@compact" => (@compact(x -> @return(w .* inner(x)); inner = Dense(4 => 2), w = ones(Float32, 2)), columns),
)

score(ys::Vector{<:AbstractArray}) = sum(score, ys)

@testset "$name" for (name, (layer, input)) in LAYERS
    function inputs(rng)
        ps, st = Lux.setup(rng, layer)
        return Lux.fmap(p -> p .+ normal(rng, size(p)...) ./ 4, ps), input(rng), st
    end
    @testset "forward" begin
        @test agrees((ps, x, st) -> layer(x, ps, Lux.testmode(st)), inputs; seeds = 1:2)
    end
    function loss(ps, x, st)
        y, after = layer(x, ps, st)
        return score(y), after
    end
    @testset "Zygote" begin
        @test agrees((ps, x, st) -> Zygote.withgradient((ps, x) -> loss(ps, x, st), ps, x), inputs; seeds = 1:2)
    end
    @testset "Offload.gradient" begin
        ps, x, st = inputs(Xoshiro(1))
        want = Zygote.withgradient((ps, x) -> loss(ps, x, st), ps, x)
        value, gradients = Offload.value_and_gradient(loss, ps, x, st; wrt = (1, 2))
        @test same(want.val, value) && same_gradient(want.grad, gradients)
    end
end

@testset "$(nameof(typeof(layer))) in training mode, by $(parentmodule(route))" for layer in (
    Dropout(0.3), AlphaDropout(0.3), VariationalHiddenDropout(0.3),
), route in (Zygote.gradient, Offload.gradient)
    function output_and_gradient(x, st)
        seen = Ref{Any}()
        remember(result) = (Lux.CRC.ignore_derivatives(() -> seen[] = result); first(result))
        gradients = route(x -> sum(remember(layer(x, (;), st))), x)
        return seen[]..., only(gradients)
    end
    x, st = 1 .+ rand(Xoshiro(1), Float32, 200, 200), Lux.initialstates(Xoshiro(2), layer)
    native = first(Zygote.pullback(x -> first(layer(x, (;), st)), x))
    program = Offload.compile(output_and_gradient, x, st)
    y, after, dx = program(x, st)
    @test (dx .== 0) == (y .== minimum(y))
    @test y ≈ native
    @test y == first(program(x, st)) && after.rng != st.rng
    @test agrees((x, st) -> layer(x, (;), Lux.testmode(st)), _ -> (x, st); seeds = 1:1)
end

chances(rng) = softmax(columns(rng))

@testset "$name" for (name, loss, prediction) in (
    ("MSELoss", MSELoss(), columns), ("MAELoss", MAELoss(), columns), ("HuberLoss", HuberLoss(), columns),
    ("CrossEntropyLoss", CrossEntropyLoss(), chances), ("KLDivergenceLoss", KLDivergenceLoss(), chances),
    ("CrossEntropyLoss of logits", CrossEntropyLoss(; logits = Val(true), label_smoothing = 0.1), columns),
    ("BinaryCrossEntropyLoss", BinaryCrossEntropyLoss(; logits = Val(true)), columns),
)
    # Some of Lux's rules leave out the derivative with respect to the target.
    test_passes((ŷ, y) -> loss(ŷ, Lux.CRC.ignore_derivatives(y)), rng -> (prediction(rng), chances(rng)))
end
