# VGG19 and its gradient, with weights from a fixed seed.

include("../../../examples/vgg19.jl")

workload_model()::Chain = vgg(Xoshiro(1), VGG19)

"One column for each image, with a one at its class. Image `i` is of class `i`."
workload_targets(batch::Int)::Matrix{Float32} = Float32.(1:1000 .== (1:batch)')

"Weights, or their gradient, in PyTorch's convention."
pytorch_layout(filters::Array{Float32,4}) = reverse(filters; dims = (1, 2))
pytorch_layout(matrix::Matrix{Float32}) = permutedims(matrix)

"A function of no arguments that gives the logits of `images` on the host, and the seconds spent compiling it."
function prepare_forward(engine::String, model::Chain, images::Array{Float32,4})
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

function cross_entropy(model::Chain, images::AbstractArray, targets::AbstractMatrix)
    logits = model(images)
    shifted = logits .- maximum(logits; dims = 1)
    return -sum(targets .* (shifted .- log.(sum(exp, shifted; dims = 1)))) / size(targets, 2)
end

"The same for the model's gradient, which stays on the device."
function prepare_gradient(model::Chain, images::Array{Float32,4})
    arguments = (to_device(model), images, workload_targets(size(images, 4)))
    seconds = @elapsed program = Offload.compile(arguments...) do model, images, targets
        loss, (gradient, _, _) = Offload.value_and_gradient(cross_entropy, model, images, targets; wrt = 1)
        return loss, gradient
    end
    function run()
        _, gradient = program(arguments...)
        Offload.synchronize()
        return gradient
    end
    return run, seconds
end

function save(io::IO, gradient::Offload.OnDevice)
    for layer in to_host(gradient).layers
        layer === nothing || write(io, pytorch_layout(layer.weight), layer.bias)
    end
end

# A frame of its own, so that nothing holds the host's copy of the weights afterwards.
@noinline function prepare(part::String, engine::String, batch::Int)
    model, images = workload_model(), workload_images(batch)
    return part == "gradient" ? prepare_gradient(model, images) : prepare_forward(engine, model, images)
end

function export_parameters(folder::String, index::Int, layer::Union{Conv,Dense})::Dict
    layer.activation in (relu, identity) || error("the peers have no activation $(layer.activation)")
    arrays = export_parameters(folder, index, pytorch_layout(layer.weight), layer.bias)
    return Dict("relu" => layer.activation === relu, arrays...)
end

function export_layer(folder::String, index::Int, layer::Conv)
    return Dict("kind" => "conv", "pad" => layer.pad, export_parameters(folder, index, layer)...)
end

function export_layer(folder::String, index::Int, layer::Dense)
    return Dict("kind" => "dense", export_parameters(folder, index, layer)...)
end

function export_layer(::String, ::Int, layer::MaxPool)
    return Dict("kind" => "maxpool", "window" => only(unique(layer.window)), "stride" => first(layer.window))
end

export_layer(::String, ::Int, ::typeof(flatten)) = Dict("kind" => "flatten")

function export_workload(folder::String, batches::Vector{Int})::Dict
    layers = [export_layer(folder, index, layer) for (index, layer) in enumerate(workload_model().layers)]
    return Dict("layers" => layers, "images" => export_images(folder, batches))
end
