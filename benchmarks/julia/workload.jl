# The network and the images that every engine is given. Both come from fixed seeds.

include("../../examples/vgg19.jl")

workload_model() = vgg(Xoshiro(1), VGG19)

workload_images(batch::Int) = randn(Xoshiro(2), Float32, 224, 224, 3, batch)
