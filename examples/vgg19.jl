# VGG19 (Simonyan and Zisserman, 2014) in plain Julia. Nothing in the model knows about the compiler.
#
# `make demo` runs this file: it compiles the network to one XLA executable and checks that against native Julia.

using LinearAlgebra: BLAS
using Offload
using Offload.Ops: conv, maxpool
using Printf: @printf
using Random: AbstractRNG, Xoshiro
using Statistics: median

relu(x::Real) = max(x, zero(x))

"Merge every dimension but the last, which is the batch."
flatten(x::AbstractArray) = reshape(x, :, size(x, ndims(x)))

"Normal weights of the variance that keeps activations at one scale through a stack of ReLUs (He et al., 2015)."
function he_normal(rng::AbstractRNG, dims::Int...; fan_in::Int)
    weight = randn(rng, Float32, dims)
    return weight .*= sqrt(2.0f0 / fan_in)
end

# Zeros are the usual start, but would let a wrong bias pass the comparison with native Julia.
random_bias(rng::AbstractRNG, n::Int) = 0.1f0 .* randn(rng, Float32, n)

"A convolution over images of size `(width, height, channels, batch)`, then a bias and an activation."
struct Conv{F}
    weight::Array{Float32,4}
    bias::Vector{Float32}
    activation::F
    pad::Int
end

function Conv(rng::AbstractRNG, window::Dims{2}, (inputs, outputs)::Pair{Int,Int}, activation::Function; pad::Int = 0)
    weight = he_normal(rng, window..., inputs, outputs; fan_in = prod(window) * inputs)
    return Conv(weight, random_bias(rng, outputs), activation, pad)
end

function (layer::Conv)(x::AbstractArray)
    return layer.activation.(conv(x, layer.weight; pad = layer.pad) .+ reshape(layer.bias, 1, 1, :, 1))
end

"The maximum over each tile of size `window`."
struct MaxPool
    window::Dims{2}
end

(layer::MaxPool)(x::AbstractArray) = maxpool(x, layer.window)

"A fully connected layer over columns of features."
struct Dense{F}
    weight::Matrix{Float32}
    bias::Vector{Float32}
    activation::F
end

function Dense(rng::AbstractRNG, (inputs, outputs)::Pair{Int,Int}, activation::Function = identity)
    return Dense(he_normal(rng, outputs, inputs; fan_in = inputs), random_bias(rng, outputs), activation)
end

(layer::Dense)(x::AbstractMatrix) = layer.activation.(layer.weight * x .+ layer.bias)

"Layers applied in turn."
struct Chain{T<:Tuple}
    layers::T
end

(chain::Chain)(x::AbstractArray) = foldl((x, layer) -> layer(x), chain.layers; init = x)

const VGG11 = ((64,), (128,), (256, 256), (512, 512), (512, 512))
const VGG19 = ((64, 64), (128, 128), (256, 256, 256, 256), (512, 512, 512, 512), (512, 512, 512, 512))

"""
    vgg(rng, config; image_size = (224, 224), channels = 3, hidden = 4096, classes = 1000)

A VGG network with random weights, from images `(image_size..., channels, batch)` to logits `(classes, batch)`.

`config`, such as `VGG19` or `VGG11`, has a tuple for each stage: the output channels of its 3×3 convolutions. A stage
ends by halving the image.
"""
function vgg(
    rng::AbstractRNG, config::Tuple;
    image_size::Dims{2} = (224, 224), channels::Int = 3, hidden::Int = 4096, classes::Int = 1000,
)
    layers = []
    for stage in config
        for outputs in stage
            push!(layers, Conv(rng, (3, 3), channels => outputs, relu; pad = 1))
            channels = outputs
        end
        push!(layers, MaxPool((2, 2)))
        image_size = image_size .÷ 2
    end
    features = prod(image_size) * channels
    head = (Dense(rng, features => hidden, relu), Dense(rng, hidden => hidden, relu), Dense(rng, hidden => classes))
    return Chain((layers..., flatten, head...))
end

function parameter_count(model::Chain)
    return sum(length(layer.weight) + length(layer.bias) for layer in model.layers if layer isa Union{Conv,Dense})
end

"Call `f`, with `label` on the screen meanwhile, and return its value and the seconds it took."
function with_progress(f::Function, label::String)
    print(label, "... ")
    flush(stdout)
    (; value, time) = @timed f()
    @printf("%.1f s\n", time)
    return value, time
end

median_seconds(f::Function; runs::Int = 5) = median(@elapsed(f()) for _ in 1:runs)

"Compile VGG19 and compare it with native Julia. Return whether it gave the same logits in one execution."
function demo(; tolerance::Float64 = 1e-4)
    # XLA uses every core, so native Julia should not be left with OpenBLAS's default of half of them.
    BLAS.set_num_threads(max(BLAS.get_num_threads(), Threads.nthreads()))
    rng = Xoshiro(19)
    model, _ = with_progress(() -> vgg(rng, VGG19), "Drawing VGG19's weights")
    x = randn(rng, Float32, 224, 224, 3, 1)
    expected, _ = with_progress(() -> model(x), "Running it in native Julia")

    program, compile_seconds = with_progress("Compiling it with Offload") do
        Offload.compile((model, x) -> model(x), model, x)
    end
    executions_before = Offload.stats().executions
    logits, _ = with_progress(() -> program(model, x), "Running the executable")
    executions = Offload.stats().executions - executions_before
    difference = maximum(abs, logits - expected) / maximum(abs, expected)

    native_seconds, _ = with_progress(() -> median_seconds(() -> model(x)), "Timing native Julia")
    offload_seconds, _ = with_progress(() -> median_seconds(() -> program(model, x)), "Timing Offload")

    @printf("\nVGG19, %.0f M parameters, one 224×224 image\n", parameter_count(model) / 1e6)
    @printf("  Compilation   %7.1f s\n", compile_seconds)
    @printf("  Native Julia  %7.1f ms\n", 1e3 * native_seconds)
    @printf("  Offload       %7.1f ms (%.1f times as fast)\n", 1e3 * offload_seconds, native_seconds / offload_seconds)
    @printf("  Executions    %7d a call\n", executions)
    @printf("  Difference    %7.1e of the largest logit (at most %.0e allowed)\n", difference, tolerance)
    return difference <= tolerance && executions == 1
end

if abspath(PROGRAM_FILE) == @__FILE__
    if !demo()
        println(stderr, "\nFAILED: Offload must give native Julia's logits, in one execution.")
        exit(1)
    end
end
