# Writes the workload for the peers: `export.jl FOLDER BATCH...`.
#
# `network.toml` lists the layers. Each array is a file of raw Float32 in PyTorch's convention: row-major NCHW images,
# OIHW filters that correlate, and dense weights of (outputs, inputs). Julia's WHCN images have those bytes already, so
# `flatten` orders the features as PyTorch's does.

using TOML

include("workload.jl")

function export_array(folder::String, name::String, array::Array{Float32})
    write(joinpath(folder, "$name.f32"), array)
    return Dict("file" => "$name.f32", "shape" => collect(reverse(size(array))))
end

function export_parameters(folder::String, index::Int, layer::Union{Conv,Dense})
    layer.activation in (relu, identity) || error("the peers have no activation $(layer.activation)")
    return Dict(
        "weight" => export_array(folder, "weight$index", pytorch_layout(layer.weight)),
        "bias" => export_array(folder, "bias$index", layer.bias),
        "relu" => layer.activation === relu,
    )
end

function export_layer(folder::String, index::Int, layer::Conv)
    return Dict("kind" => "conv", "pad" => layer.pad, export_parameters(folder, index, layer)...)
end

function export_layer(folder::String, index::Int, layer::Dense)
    return Dict("kind" => "dense", export_parameters(folder, index, layer)...)
end

export_layer(::String, ::Int, layer::MaxPool) = Dict("kind" => "maxpool", "window" => collect(reverse(layer.window)))
export_layer(::String, ::Int, ::typeof(flatten)) = Dict("kind" => "flatten")

function export_workload(folder::String, batches::Vector{Int})
    mkpath(folder)
    layers = [export_layer(folder, index, layer) for (index, layer) in enumerate(workload_model().layers)]
    images = Dict(string(batch) => export_array(folder, "images$batch", workload_images(batch)) for batch in batches)
    open(io -> TOML.print(io, Dict("layers" => layers, "images" => images)), joinpath(folder, "network.toml"), "w")
    return nothing
end

export_workload(ARGS[1], parse.(Int, ARGS[2:end]))
