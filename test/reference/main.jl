# Compares the pretrained models with what answers.py wrote, from the image file or the prompt on. With `--tpu` it
# compiles them and the LSTM for a TPU v5e instead.
#
#   main.jl ANSWERS.safetensors
#   main.jl --tpu

using Offload, Random, Test

for (name, file) in (:Text => "gpt2.jl", :Vision => "resnet50.jl", :Characters => "char_lstm.jl")
    @eval module $name include($(joinpath(@__DIR__, "..", "..", "examples", file))) end
end

resnet() = Vision.ResNet(Vision.model_file("timm/resnet50.a1_in1k", "model.safetensors"))
gpt2() = Text.Writer("openai-community/gpt2")

function compare(answers)
    about(topic) = sort!([chopprefix(name, topic) => tensor for (name, tensor) in answers if startswith(name, topic)])
    network, writer = to_device(resnet()), gpt2()
    for (path, want) in about("logits ")
        got = vec(to_host(network(Vision.network_input(Vision.read_image(String(path))))))
        println(basename(path), ": the logits differ by at most ", maximum(abs, got - want))
        @test maximum(abs, got - want) < 1e-3
    end
    for (prompt, want) in about("tokens ")
        given = Text.encode(writer.tokenizer, String(prompt))
        before = Offload.stats().executions
        got = [given; Text.continuation(writer, given, 50, 0.0f0, Xoshiro(1))]
        println(repr(prompt), ": ", length(got) - length(given), " new tokens")
        @test got .- 1 == want && Offload.stats().executions == before + 1
        @test codeunits(Text.decode(writer.tokenizer, got)) == answers["text $prompt"]
    end
end

function compile_for_tpu()
    lstm = Characters.LSTM(Xoshiro(1), 65, 128)
    passages = ones(Int, Characters.PASSAGES, Characters.SPAN + 1)
    for (name, call) in (
        "ResNet-50" => (resnet(), zeros(Float32, 224, 224, 3, 1)),
        "GPT-2" => (Text.generate!, ones(Int, 64), to_host(gpt2().model), 5, 55, 0, 0.8f0, Xoshiro(1)),
        "LSTM, learning" => (Characters.learn!, lstm, Characters.Adam(Characters.parameters(lstm)), passages),
        "LSTM, writing" => (Characters.compose, lstm, 1, 400, 0.7f0, Xoshiro(1)),
    )
        needs = Offload.resources(call...; device = Offload.device("tpu"; topology = "v5e:2x2"))
        println(name, ": ", Base.format_bytes(needs.total_bytes))
        flush(stdout)
        @test needs.fits
    end
end

@testset "pretrained models" begin
    only(ARGS) == "--tpu" ? compile_for_tpu() : compare(Offload.load_safetensors(only(ARGS)))
end
