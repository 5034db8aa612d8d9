# ResNet-50 (He et al., 2016) in plain Julia, with the weights of Wightman et al. (2021). It labels a photograph.
#
#   scripts/julia examples/resnet50.jl IMAGE [--model SOURCE] [--labels SOURCE]
#
# IMAGE is a JPEG or PNG. A SOURCE is a folder or a Hugging Face repository: the model's has a model.safetensors with
# timm's names, and the labels' has a config.json with an `id2label`.

using Offload
using Offload.Ops: conv, maxpool
using Printf: @printf
using Statistics: mean

include("checkpoint.jl")
include("command.jl")
include("common.jl")
include("hub.jl")
include("images.jl")
include("resize.jl")

relu(x::Real) = max(x, zero(x))

"A convolution with a batch normalisation folded into it."
struct Conv
    weight::Array{Float32,4}
    bias::Vector{Float32}
    stride::Int
end

function (layer::Conv)(x::AbstractArray)
    y = conv(x, layer.weight; layer.stride, pad = size(layer.weight, 1) ÷ 2, flipped = true)
    return y .+ reshape(layer.bias, 1, 1, :, 1)
end

struct Bottleneck{Layer}
    narrow::Layer
    middle::Layer
    widen::Layer
    shortcut::Union{Layer,typeof(identity)}
end

function (block::Bottleneck)(x::AbstractArray)
    return relu.(block.widen(relu.(block.middle(relu.(block.narrow(x))))) .+ block.shortcut(x))
end

struct ResNet{Layer}
    stem::Layer
    blocks::Vector{Bottleneck{Layer}}
    weight::Matrix{Float32}  # a column for each class
    bias::Vector{Float32}
end

"From images `(width, height, 3, batch)` to logits `(classes, batch)`."
function (model::ResNet)(images::AbstractArray)
    x = maxpool(relu.(model.stem(images)), 3; stride = 2, pad = 1)
    for block in model.blocks
        x = block(x)
    end
    return model.weight' * dropdims(mean(x; dims = (1, 2)); dims = (1, 2)) .+ model.bias
end

outputs(layer::Conv)::Int = length(layer.bias)

function Conv(weights::Weights, name::String, norm::String, side::Int, (from, to)::Pair; stride::Int = 1)
    filters = tensor(weights, "$name.weight", side, side, from, to)
    part(suffix::String) = tensor(weights, "$norm.$suffix", size(filters, 4))
    variances = part("running_var")
    any(<(0), variances) && throw(ArgumentError("$(weights.path) is damaged: $norm has a negative variance"))
    scale = part("weight") ./ sqrt.(variances .+ 1.0f-5)
    return Conv(filters .* reshape(scale, 1, 1, 1, :), part("bias") .- scale .* part("running_mean"), stride)
end

function Bottleneck(weights::Weights, name::String, inputs::Int; stride::Int, projects::Bool)
    narrow = Conv(weights, "$name.conv1", "$name.bn1", 1, inputs => (:))
    middle = Conv(weights, "$name.conv2", "$name.bn2", 3, outputs(narrow) => (:); stride)
    widen = Conv(weights, "$name.conv3", "$name.bn3", 1, outputs(middle) => projects ? (:) : inputs)
    projects || return Bottleneck(narrow, middle, widen, identity)
    shortcut = Conv(weights, "$name.downsample.0", "$name.downsample.1", 1, inputs => outputs(widen); stride)
    return Bottleneck(narrow, middle, widen, shortcut)
end

"The network in a safetensors file. Each of its four stages has as many blocks as the file does."
function ResNet(path::String)
    weights = Weights(path)
    stem = Conv(weights, "conv1", "bn1", 7, 3 => (:); stride = 2)
    blocks, channels = Bottleneck{Conv}[], outputs(stem)
    for stage in 1:4, i in 0:max(count_numbered(weights, "layer$stage"), 1)-1
        stride = stage > 1 && i == 0 ? 2 : 1
        push!(blocks, Bottleneck(weights, "layer$stage.$i", channels; stride, projects = i == 0))
        channels = outputs(blocks[end].widen)
    end
    weight = tensor(weights, "fc.weight", channels, :)
    return ResNet(stem, blocks, weight, tensor(weights, "fc.bias", size(weight, 2)))
end

"The input for one photograph, prepared as timm does for these weights."
function network_input(pixels::Array{UInt8,3})::Array{Float32,4}
    means, deviations = Float32[0.485, 0.456, 0.406], Float32[0.229, 0.224, 0.225]
    standardized = (central_square(pixels, 235, 224) ./ 255.0f0 .- means) ./ deviations
    return reshape(permutedims(standardized, (2, 3, 1)), 224, 224, 3, 1)
end

function read_labels(path::String, count::Int)::Vector{String}
    members = json_scalars(path)
    fits = all(i -> haskey(members, string(i)), 0:count-1) && !haskey(members, string(count))
    fits || throw(ArgumentError("$path does not have a label for each of the model's $count classes, and no more"))
    return [members[string(i)] for i in 0:count-1]
end

"The five likeliest labels for an image file, each with its probability."
function classify(path::String; model::String, labels::String)::Vector{Pair{String,Float32}}
    x = network_input(read_image(path))
    network = ResNet(model_weights(model))
    names = read_labels(model_file(labels, "config.json"), length(network.bias))
    logits = vec(Offload.compile(network, x)(x))
    odds = exp.(logits .- maximum(logits))
    return [names[i] => odds[i] / sum(odds) for i in first(sortperm(odds; rev = true), 5)]
end

function print_labels(path::String; sources...)::Nothing
    for (label, probability) in classify(path; sources...)
        @printf("%5.1f%%  %s\n", 100 * probability, label)
    end
end

function main(arguments::Vector{String})::Int
    usage = "resnet50.jl IMAGE [--model SOURCE] [--labels SOURCE]"
    return run_command(print_labels, usage, arguments; model = "timm/resnet50.a1_in1k", labels = "microsoft/resnet-50")
end

abspath(PROGRAM_FILE) == @__FILE__() && exit(main(ARGS))
