# The experiment of Fischer and Saba (2018): Flux's VGG19 and Zygote's gradient of it, each as one XLA executable, with
# no change to either package. It needs an environment that has Flux:
#
#   scripts/julia --project=test/packages examples/flux_vgg19.jl

using Flux
using LinearAlgebra: BLAS, norm
using Offload
using Printf: @printf
using Random: AbstractRNG, Xoshiro
using Statistics: median

const VGG19_STAGES = ((64, 64), (128, 128), (256, 256, 256, 256), (512, 512, 512, 512), (512, 512, 512, 512))

"VGG19 with random weights, from images `(side, side, 3, batch)` to the chance of each class."
function flux_vgg(
    rng::AbstractRNG, stages::Tuple = VGG19_STAGES; side::Int = 224, hidden::Int = 4096, classes::Int = 1000,
)
    init = Flux.kaiming_normal(rng)
    layers, channels = [], 3
    for stage in stages
        for outputs in stage
            push!(layers, Conv((3, 3), channels => outputs, relu; pad = 1, init))
            channels = outputs
        end
        push!(layers, MaxPool((2, 2)))
        side ÷= 2
    end
    return Chain(
        layers..., Flux.flatten,
        Dense(side^2 * channels => hidden, relu; init), Dropout(0.5),
        Dense(hidden => hidden, relu; init), Dropout(0.5),
        Dense(hidden => classes; init), softmax,
    )
end

"A batch of random images and one-hot labels."
function random_batch(rng::AbstractRNG, n::Int; side::Int = 224, classes::Int = 1000)
    return randn(rng, Float32, side, side, 3, n) ./ 4, Flux.onehotbatch(rand(rng, 1:classes, n), 1:classes)
end

forward(model::Chain, x::AbstractArray, ::AbstractMatrix) = model(x)
backward_by_zygote(model::Chain, x::AbstractArray, y::AbstractMatrix) = Flux.gradient(loss_on(x, y), model)[1]
backward_by_offload(model::Chain, x::AbstractArray, y::AbstractMatrix) = Offload.gradient(loss_on(x, y), model)[1]

loss_on(x::AbstractArray, y::AbstractMatrix) = model -> Flux.crossentropy(model(x), y)

"A result as a list of arrays: itself, or the gradients of the weights and biases."
arrays(y::AbstractArray) = [y]

function arrays(gradient::NamedTuple)
    layers = filter(layer -> hasproperty(layer, :weight), gradient.layers)
    return [layer[name] for layer in layers for name in (:weight, :bias)]
end

"The distance between two results, relative to the size of the first."
difference(expected::Any, actual::Any) = norm(arrays(expected) - arrays(actual)) / norm(arrays(expected))

median_seconds(f::Function; runs::Int = 3) = median(@elapsed(f()) for _ in 1:runs)

"""
Compile each pass, and compare it with Flux. Return whether each took one execution and agreed. The gradients agree less
closely, since rounding decides some rectifiers and poolings the other way.
"""
function demo(model::Chain, x::AbstractArray, y::AbstractMatrix; tolerances::Tuple = (1e-4, 0.05, 0.05))
    testmode!(model)  # so that dropout draws no masks, which would differ
    passes = (
        ("Forward", forward, forward),
        ("Backward, by Zygote", backward_by_zygote, backward_by_zygote),
        ("Backward, by Offload.gradient", backward_by_offload, backward_by_zygote),
    )
    @printf("%-30s %12s %10s %10s %11s %11s\n", "", "Compilation", "Flux", "Offload", "Executions", "Difference")
    return all(map(passes, tolerances) do (name, pass, native), tolerance
        compile_seconds = @elapsed program = Offload.compile(pass, model, x, y)
        expected, before = native(model, x, y), Offload.stats().executions
        distance = difference(expected, program(model, x, y))
        executions = Offload.stats().executions - before
        seconds = (median_seconds(() -> f(model, x, y)) for f in (native, program))
        @printf("%-30s %10.1f s %8.3f s %8.3f s %11d %11.1e\n", name, compile_seconds, seconds..., executions, distance)
        flush(stdout)
        return executions == 1 && distance <= tolerance
    end)
end

if abspath(PROGRAM_FILE) == @__FILE__
    # XLA uses every core, so Flux should not be left with OpenBLAS's default of half of them.
    BLAS.set_num_threads(Sys.CPU_THREADS)
    println("VGG19 on one 224×224 image. Zygote takes a minute or two to generate its gradient the first time.")
    rng = Xoshiro(19)
    if !demo(flux_vgg(rng), random_batch(rng, 1)...)
        println(stderr, "\nFAILED: each pass must give Flux's result, in one execution.")
        exit(1)
    end
end
