# The network and the images that every engine is given. Both come from fixed seeds.

include("../../examples/vgg19.jl")

workload_model() = vgg(Xoshiro(1), VGG19)

workload_images(batch::Int) = randn(Xoshiro(2), Float32, 224, 224, 3, batch)

"One column for each image, with a one at its class. Image `i` is of class `i`."
workload_targets(batch::Int) = Float32.(1:1000 .== (1:batch)')

"Weights, or their gradient, in PyTorch's convention: OIHW filters that correlate, and rows that are outputs."
pytorch_layout(filters::Array{Float32,4}) = reverse(filters; dims = (1, 2))
pytorch_layout(matrix::Matrix{Float32}) = permutedims(matrix)
