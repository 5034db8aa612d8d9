# GPT-2 with its published weights. A call writes the likeliest tokens that follow a first one, and gives their numbers.

include("../../../examples/gpt2.jl")

const SOURCE = "openai-community/gpt2"
const FIRST_TOKEN = 464  # "The", counted from 0 as the peers do

workload_model()::GPT2 = GPT2(model_file(SOURCE, "model.safetensors"), read_sizes(model_file(SOURCE, "config.json")))

function prepare(::String, engine::String, count::Int)
    tokens = fill(FIRST_TOKEN + 1, count + 1)
    arguments = (tokens, to_device(workload_model()), 1, count + 1, 0, 0.0f0, Xoshiro(1))
    seconds = @elapsed program = Offload.compile(generate!, arguments...; kernels = engine == "offload")
    return () -> (program(arguments...); Float32.(tokens[2:end] .- 1)), seconds
end

named_arrays(name::String, layer::Dense)::Vector =
    ["$name.weight" => permutedims(layer.weight), "$name.bias" => layer.bias]
named_arrays(name::String, layer::LayerNorm)::Vector = ["$name.weight" => layer.scale, "$name.bias" => layer.bias]

function export_workload(folder::String, ::Vector{Int})::Dict
    model = workload_model()
    arrays = ["embeddings" => model.embeddings; "positions" => model.positions; named_arrays("norm", model.norm)]
    for (index, block) in enumerate(model.blocks), field in fieldnames(Block)
        append!(arrays, named_arrays("$(index - 1).$field", getfield(block, field)))
    end
    return Dict("arrays" => Dict(name => export_array(folder, name, array) for (name, array) in arrays),
                "sizes" => Dict("heads" => model.heads, "depth" => length(model.blocks), "first" => FIRST_TOKEN))
end
