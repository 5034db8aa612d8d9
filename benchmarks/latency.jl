# How long a user waits: each case in fresh processes with the disk cache off. It prints Markdown.
#
#   scripts/julia benchmarks/latency.jl

using Printf: @printf
using Statistics: median

const ROUNDS = 3
const EXAMPLES = joinpath(dirname(@__DIR__), "examples")

const VGG = """
    include($(repr(joinpath(EXAMPLES, "vgg19_gradient.jl"))))
    model, x = vgg(Xoshiro(1), VGG19), zeros(Float32, 224, 224, 3, 1)"""

layers(count::Int)::String = """
    using Offload
    model, x = [(rand(Float32, 32, 32), rand(Float32, 32)) for _ in 1:$count], rand(Float32, 32, 8)
    loss(model, x) = sum(foldl((x, (W, b)) -> tanh.(W * x .+ b), model; init = x))
    Offload.gradient(loss, model[1:2], x)"""

"Each has what to do first, and then what to time."
const CASES = [
    "`using Offload`" => ("", "using Offload"),
    "First broadcast" => ("using Offload; x = rand(Float32, 100); f(x) = sin.(x) .+ 2 .* x", "@offload f(x)"),
    "First small gradient" =>
        ("using Offload; W, x = rand(Float32, 8, 8), rand(Float32, 8); f(W, x) = sum(tanh.(W * x))",
         "Offload.gradient(f, W, x)"),
    "Compiling VGG19" => (VGG, "Offload.compile((model, x) -> model(x), model, x)"),
    "Compiling its gradient" =>
        (VGG, "Offload.compile((a...) -> Offload.gradient(loss, a...; wrt = 1), model, x, [1])"),
    "A gradient through 20 layers" => (layers(20), "Offload.gradient(loss, model, x)"),
    "A gradient through 200 layers" => (layers(200), "Offload.gradient(loss, model, x)"),
]

# `@eval`, so that the time includes whatever Julia compiles for the expression.
function seconds(first::String, timed::String)::Float64
    command = `$(Base.julia_cmd()) --startup-file=no -e "$first; nothing" -e "print(@elapsed @eval $timed)"`
    return parse(Float64, read(addenv(command, "OFFLOAD_CACHE_MB" => 0), String))
end

seconds("", "using Offload")  # which precompiles it, if need be
println("| In a fresh process | Seconds |\n|---|---:|")
for (name, (first, timed)) in CASES
    @printf("| %s | %.2f |\n", name, median(seconds(first, timed) for _ in 1:ROUNDS))
end
