# What the files for the peers look like.
#
# `network.toml` describes the network and its inputs. Each array is a file of raw Float32 in PyTorch's convention:
# row-major NCHW images, OIHW filters that correlate, and dense weights of (outputs, inputs). Julia's WHCN images have
# those bytes already, so `flatten` orders the features as PyTorch's does.

function export_array(folder::String, name::String, array::Array{Float32})::Dict
    write(joinpath(folder, "$name.f32"), array)
    return Dict("file" => "$name.f32", "shape" => collect(reverse(size(array))))
end

function export_parameters(folder::String, name::Any, weight::Array{Float32}, bias::Vector{Float32})::Dict
    weight, bias = export_array(folder, "weight$name", weight), export_array(folder, "bias$name", bias)
    return Dict("weight" => weight, "bias" => bias)
end

workload_images(batch::Int)::Array{Float32,4} = randn(Xoshiro(2), Float32, 224, 224, 3, batch)

function export_images(folder::String, batches::Vector{Int})::Dict
    return Dict(string(batch) => export_array(folder, "images$batch", workload_images(batch)) for batch in batches)
end

"Write a result as the peers do."
save(io::IO, result::Array{Float32})::Int = write(io, result)
