# A step of Adam on the character LSTM. Engines make different numbers of calls, so the result is the first two losses.

include("../../../examples/char_lstm.jl")

const ALPHABET, HIDDEN = 65, 256

workload_model()::LSTM = LSTM(Xoshiro(1), ALPHABET, HIDDEN)
workload_passages(batch::Int)::Matrix{Int} = rand(Xoshiro(2), 1:ALPHABET, batch, SPAN + 1)

function prepare(::String, engine::String, batch::Int)
    model, losses = workload_model(), Float32[]
    arguments = (to_device(model), to_device(Adam(parameters(model))), workload_passages(batch))
    seconds = @elapsed program = Offload.compile(learn!, arguments...; kernels = engine == "offload")
    return () -> first(push!(losses, program(arguments...)), 2), seconds
end

function export_workload(folder::String, batches::Vector{Int})::Dict
    row_major(array::Array) = array isa Matrix ? permutedims(array) : array
    arrays = [(string.(fieldnames(LSTM)) .=> row_major.(parameters(workload_model())))...,
              "passages" => Float32.(workload_passages(only(batches)) .- 1)]
    return Dict("arrays" => Dict(name => export_array(folder, name, array) for (name, array) in arrays))
end
