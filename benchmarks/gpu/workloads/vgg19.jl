"The VGG19 of the examples."
module VGG

include(joinpath(parentmodule(@__MODULE__).EXAMPLES, "vgg19_gradient.jl"))
include("training.jl")

predict(model::Any, x::AbstractArray)::Matrix{Float32} = model(x)

function arguments(is_small::Bool)::Tuple
    is_small || return vgg(Xoshiro(1), VGG19), zeros(Float32, 224, 224, 3, 32), ones(Int, 32)
    model = vgg(Xoshiro(1), ((8, 8), (16,)); image_size = (16, 16), hidden = 32, classes = 10)
    return model, zeros(Float32, 16, 16, 3, 4), ones(Int, 4)
end

forward(is_small::Bool)::Tuple = predict, arguments(is_small)[1:2]
training(is_small::Bool)::Tuple = train!, arguments(is_small)

end
