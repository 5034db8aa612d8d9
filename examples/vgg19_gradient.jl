# VGG19's backward pass: the gradient of a loss with respect to all of its parameters, as one executable.
#
#   scripts/julia examples/vgg19_gradient.jl

include("vgg19.jl")

"The mean negative log-probability of each column's label, counted from 1."
function cross_entropy(logits::AbstractMatrix, labels::AbstractVector{<:Integer})
    shifted = logits .- maximum(logits; dims = 1)
    log_probabilities = shifted .- log.(sum(exp, shifted; dims = 1))
    return -sum(log_probabilities .* (axes(logits, 1) .== labels')) / length(labels)
end

loss(model::Chain, x::AbstractArray, labels::AbstractVector) = cross_entropy(model(x), labels)

"The weights and biases of a model, or their gradients, as a tuple."
function parameters(model::Union{Chain,NamedTuple})
    own(layer::Any) = hasproperty(layer, :weight) ? (layer.weight, layer.bias) : ()
    return foldl((found, layer) -> (found..., own(layer)...), model.layers; init = ())
end

"Return whether the gradient took one execution, and predicts how native Julia's loss changes along it."
function gradient_demo(; tolerance::Float64 = 0.02)
    rng = Xoshiro(19)
    model, _ = with_progress(() -> vgg(rng, VGG19), "Drawing VGG19's weights")
    args = (model, randn(rng, Float32, 224, 224, 3, 1), [208])
    program, _ = with_progress("Compiling its gradient") do
        Offload.compile((args...) -> Offload.value_and_gradient(loss, args...; wrt = 1), args...)
    end
    before = Offload.stats().executions
    (value, (gradient, _, _)), _ = with_progress(() -> program(args...), "Running the executable")
    executions = Offload.stats().executions - before
    seconds = median_seconds(() -> program(args...); runs = 3)

    slope = sum(g -> sum(abs2, g), parameters(gradient))
    h = 0.05f0 / slope
    function moved_loss(by::Float32)
        foreach((p, g) -> p .+= by .* g, parameters(model), parameters(gradient))
        return loss(args...)
    end
    difference, _ = with_progress(() -> (moved_loss(h) - moved_loss(-2h)) / 2h, "Differencing native Julia's loss")

    @printf("\nLoss %.4f, and gradients for %.0f M parameters\n", value, parameter_count(model) / 1e6)
    @printf("  %.0f ms and %d execution a call\n", 1e3 * seconds, executions)
    @printf("  Slope along the gradient: %.5g, and %.5g by a central difference\n", slope, difference)
    return executions == 1 && isapprox(slope, difference; rtol = tolerance)
end

if abspath(PROGRAM_FILE) == @__FILE__
    gradient_demo() || (println(stderr, "\nFAILED: the gradient must match the difference, in one execution."); exit(1))
end
