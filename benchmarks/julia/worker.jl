# Measures one of the Julia engines. `measure.py` describes the arguments and the files written.

using TOML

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

"The result of `run`, the seconds that its first call took, and those of the calls that then fill `budget`."
function sample(run::Function, budget::Float64, patience::Float64)
    first_seconds = @elapsed logits = run()
    samples = Float64[]
    while first_seconds <= patience && (isempty(samples) || sum(samples) < budget)
        push!(samples, @elapsed logits = run())
    end
    return logits, first_seconds, samples
end

function measure(engine::String, batch::Int, threads::Int, budget::Float64, patience::Float64, output::String)
    BLAS.set_num_threads(threads)
    run, compile_seconds = prepare(engine, workload_model(), workload_images(batch))
    logits, first_seconds, samples = sample(run, budget, patience)
    version = engine == "native" ? VERSION : pkgversion(Offload)
    result = (; version = string(version), compile_seconds, first_seconds, samples)
    write("$output.f32", logits::Matrix{Float32})
    open(io -> TOML.print(io, Dict(pairs(result))), "$output.toml", "w")
    return nothing
end

let (engine, _, batch, threads, budget, patience, _, output) = ARGS
    measure(engine, parse.(Int, (batch, threads))..., parse.(Float64, (budget, patience))..., output)
end
