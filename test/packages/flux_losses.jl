# Every loss that Flux exports: forward, by Zygote, and by Offload.gradient.

using Flux
include("support.jl")

logits(rng) = normal(rng, 5, 4)
chances(rng) = softmax(logits(rng))
one_hot(rng) = Flux.onehotbatch(rand(rng, 1:5, 4), 1:5)
bits(rng) = rand(rng, Bool, 5, 4)
signs(rng) = rand(rng, Float32[-1, 1], 5, 4)

const LOSSES = (
    (:mse, logits, logits), (:mae, logits, logits), (:msle, chances, chances), (:huber_loss, logits, logits),
    (:crossentropy, chances, one_hot), (:crossentropy, chances, chances),
    (:logitcrossentropy, logits, one_hot), (:logitcrossentropy, logits, chances),
    (:binarycrossentropy, chances, bits), (:logitbinarycrossentropy, logits, bits),
    (:kldivergence, chances, chances), (:poisson_loss, chances, chances),
    (:hinge_loss, logits, signs), (:squared_hinge_loss, logits, signs),
    (:dice_coeff_loss, chances, bits), (:tversky_loss, chances, bits),
    (:focal_loss, chances, one_hot), (:binary_focal_loss, chances, bits), (:siamese_contrastive_loss, chances, bits),
    (:label_smoothing, chances, rng -> rand(rng, Float32) / 2),
    (:ctc_loss, rng -> normal(rng, 4, 9), rng -> rand(rng, 1:3, 3)),
)

@testset "every exported loss is tried" begin
    @test issubset(setdiff(names(Flux.Losses), [:Losses]), first.(LOSSES))
end

@testset "$name of $(nameof(target))" for (name, prediction, target) in LOSSES
    test_passes(getglobal(Flux.Losses, name), rng -> (prediction(rng), target(rng)))
end
