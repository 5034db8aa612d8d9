"The ResNet-50 of the examples. For training, its normalisations use the batch's statistics."
module ResNets

using ..VGG: predict, train!

include(joinpath(parentmodule(@__MODULE__).EXAMPLES, "resnet50.jl"))

"A convolution, then a batch normalisation."
struct NormalizedConv
    weight::Array{Float32,4}
    scale::Vector{Float32}
    bias::Vector{Float32}
    stride::Int
end

function (layer::NormalizedConv)(x::AbstractArray)
    y = conv(x, layer.weight; layer.stride, pad = size(layer.weight, 1) ÷ 2, flipped = true)
    centred = y .- mean(y; dims = (1, 2, 4))
    variance = mean(abs2, centred; dims = (1, 2, 4))
    return centred ./ sqrt.(variance .+ 1.0f-5) .* reshape(layer.scale, 1, 1, :, 1) .+ reshape(layer.bias, 1, 1, :, 1)
end

folded(weight::Array{Float32,4}, stride::Int)::Conv = Conv(weight, zeros(Float32, size(weight, 4)), stride)

function normalized(weight::Array{Float32,4}, stride::Int)::NormalizedConv
    return NormalizedConv(weight, ones(Float32, size(weight, 4)), zeros(Float32, size(weight, 4)), stride)
end

function resnet(make::Function, is_small::Bool)::ResNet
    depths, width, classes = is_small ? ((2, 1), 4, 10) : ((3, 4, 6, 3), 64, 1000)
    layer(side::Int, from::Int, to::Int, stride::Int = 1) = make(zeros(Float32, side, side, from, to), stride)
    stem = layer(7, 3, width, 2)
    blocks, channels = Bottleneck{typeof(stem)}[], width
    for (stage, depth) in enumerate(depths), i in 1:depth
        inner, stride = width << (stage - 1), stage > 1 && i == 1 ? 2 : 1
        body = layer(1, channels, inner), layer(3, inner, inner, stride), layer(1, inner, 4inner)
        push!(blocks, Bottleneck(body..., i == 1 ? layer(1, channels, 4inner, stride) : identity))
        channels = 4inner
    end
    return ResNet(stem, blocks, zeros(Float32, channels, classes), zeros(Float32, classes))
end

images(is_small::Bool, batch::Int)::Array{Float32,4} = zeros(Float32, (is_small ? (32, 32) : (224, 224))..., 3, batch)

forward(is_small::Bool, batch::Int = 32)::Tuple = predict, (resnet(folded, is_small), images(is_small, batch))
training(is_small::Bool)::Tuple = train!, (resnet(normalized, is_small), images(is_small, 32), ones(Int, 32))

end
