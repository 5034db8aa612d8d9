# Measures one of the Julia engines. `measure.py` describes the arguments and the files written.

using TOML

ENV["OFFLOAD_CACHE_MB"] = 0  # or the time and memory of compiling would be left out

include("workload.jl")

"A function of no arguments that gives the logits of `images` on the host, and the seconds spent compiling it."
function prepare(engine::String, model::Chain, images::Array{Float32,4})
    if engine == "native"
        # Julia compiles for types, not sizes, so one image is enough to get that done.
        (; compile_time) = @timed Base.invokelatest(model, images[:, :, :, 1:1])
        return () -> model(images), compile_time
    end
    weights = to_device(model)
    kernels = engine == "offload"
    seconds = @elapsed program = Offload.compile((model, x) -> model(x), weights, images; kernels)
    return () -> to_host(program(weights, images)), seconds
end

function cross_entropy(model::Chain, images::AbstractArray, targets::AbstractMatrix)
    logits = model(images)
    shifted = logits .- maximum(logits; dims = 1)
    return -sum(targets .* (shifted .- log.(sum(exp, shifted; dims = 1)))) / size(targets, 2)
end

"Like `prepare`, for the model's gradient, which stays on the device."
function prepare_gradient(model::Chain, images::Array{Float32,4})
    arguments = (to_device(model), images, workload_targets(size(images, 4)))
    seconds = @elapsed program = Offload.compile(arguments...) do model, images, targets
        loss, (gradient, _, _) = Offload.value_and_gradient(cross_entropy, model, images, targets; wrt = 1)
        return loss, gradient
    end
    function run()
        _, gradient = program(arguments...)
        Offload.synchronize()
        return gradient
    end
    return run, seconds
end

save(io::IO, logits::Matrix{Float32}) = write(io, logits)

function save(io::IO, gradient::Offload.OnDevice)
    for layer in to_host(gradient).layers
        layer === nothing || write(io, pytorch_layout(layer.weight), layer.bias)
    end
end

"The result of `run`, the seconds that its first call took, and those of the calls that then fill `budget`."
function sample(run::Function, budget::Float64, patience::Float64)
    result = Ref{Any}()
    function timed()
        result[] = nothing
        GC.gc()  # Frees the last result and the host's copy of the weights, as reference counting does for the peers.
        return @elapsed result[] = run()
    end
    first_seconds = timed()
    samples = Float64[]
    while first_seconds <= patience && (isempty(samples) || sum(samples) < budget)
        push!(samples, timed())
    end
    return result[], first_seconds, samples
end

# A frame of its own, so that nothing holds the host's copy of the weights afterwards.
@noinline function prepare_part(part::String, engine::String, batch::Int)
    model, images = workload_model(), workload_images(batch)
    return part == "gradient" ? prepare_gradient(model, images) : prepare(engine, model, images)
end

function measure(part::String, engine::String, batch::Int, budget::Float64, patience::Float64, output::String)
    run, compile_seconds = prepare_part(part, engine, batch)
    result, first_seconds, samples = sample(run, budget, patience)
    version = string(engine == "native" ? VERSION : pkgversion(Offload))
    facts = (; version, compile_seconds, first_seconds, samples, peak_bytes = Int(Sys.maxrss()))
    open(io -> TOML.print(io, Dict(pairs(facts))), "$output.toml", "w")
    open(io -> save(io, result), "$output.f32", "w")
    return nothing
end

let (part, engine, _, batch, threads, budget, patience, _, output) = ARGS
    BLAS.set_num_threads(parse(Int, threads))
    measure(part, engine, parse(Int, batch), parse.(Float64, (budget, patience))..., output)
end
