# ResNet-50 with its published weights. Every engine gets it with the normalisations folded into the convolutions.

using Random: Xoshiro

include("../../../examples/resnet50.jl")

workload_model()::ResNet = ResNet(model_file("timm/resnet50.a1_in1k", "model.safetensors"))

function prepare(::String, engine::String, batch::Int)
    model, images = to_device(workload_model()), workload_images(batch)
    seconds = @elapsed program = Offload.compile((model, x) -> model(x), model, images; kernels = engine == "offload")
    return () -> to_host(program(model, images)), seconds
end

function export_layer(folder::String, name::String, layer::Conv; relu::Bool = false)::Dict
    return Dict("kind" => "conv", "pad" => size(layer.weight, 1) ÷ 2, "stride" => layer.stride, "relu" => relu,
                export_parameters(folder, name, layer.weight, layer.bias)...)
end

function export_layer(folder::String, name::String, block::Bottleneck)::Dict
    part(field::Symbol; relu::Bool = false) = export_layer(folder, "$name$field", getfield(block, field); relu)
    body = [part(:narrow; relu = true), part(:middle; relu = true), part(:widen)]
    shortcut = block.shortcut === identity ? [] : [part(:shortcut)]
    return Dict("kind" => "residual", "body" => body, "shortcut" => shortcut, "relu" => true)
end

function export_workload(folder::String, batches::Vector{Int})::Dict
    model = workload_model()
    layers = [
        export_layer(folder, "stem", model.stem; relu = true)
        Dict("kind" => "maxpool", "window" => 3, "stride" => 2, "pad" => 1)
        [export_layer(folder, string(index), block) for (index, block) in enumerate(model.blocks)]
        [Dict("kind" => "mean"), Dict("kind" => "flatten")]
        Dict("kind" => "dense", export_parameters(folder, "head", model.weight, model.bias)...)
    ]
    return Dict("layers" => layers, "images" => export_images(folder, batches))
end
