# The examples that load pretrained models, on tiny models with random weights. test/reference has the real ones.

using Sockets: Sockets

module Text
include("../../examples/gpt2.jl")
end

module Vision
include("../../examples/resnet50.jl")
end

function write_gpt2(folder; width = 8, context = 16)
    rng = Xoshiro(1)
    words = [string.(Text.byte_characters()); "ab"; "abc"; Text.END_OF_TEXT]
    quoted(word) = "\"" * replace(word, "\\" => "\\\\", "\"" => "\\\"", "Ġ" => "\\u0120") * "\""
    write("$folder/vocab.json", "{", join(("$(quoted(word)): $(i - 1)" for (i, word) in enumerate(words)), ", "), "}")
    write("$folder/merges.txt", "#version: 0.2\na b \r\nab c\n  \n")
    sizes = ("n_embd" => width, "n_head" => 2, "n_layer" => 2, "n_positions" => context, "vocab_size" => length(words))
    write("$folder/config.json", "{", join(("\"$key\": $value" for (key, value) in sizes), ", "), "}")
    shapes = Dict{String,Dims}("wte.weight" => (width, length(words)), "wpe.weight" => (width, context))
    layer(name, dims...) = merge!(shapes, Dict("$name.weight" => dims, "$name.bias" => dims[1:1]))
    layer("ln_f", width)
    for block in ("h.0", "h.1")
        foreach(name -> layer("$block.$name", width), ("ln_1", "ln_2"))
        for (name, to, from) in (("attn.c_attn", 3, 1), ("attn.c_proj", 1, 1), ("mlp.c_fc", 4, 1), ("mlp.c_proj", 1, 4))
            layer("$block.$name", to * width, from * width)
        end
    end
    tensors = Dict(name => randn(rng, Float16, dims) for (name, dims) in shapes)
    Offload.save_safetensors("$folder/model.safetensors", tensors; reversed = true)
    return folder
end

function write_resnet(folder)
    rng = Xoshiro(1)
    tensors = Dict{String,Array}("fc.weight" => randn(rng, Float32, 4, 6), "fc.bias" => randn(rng, Float32, 6))
    function layer(name, norm, side, from)
        tensors["$name.weight"] = randn(rng, Float32, side, side, from, 4) / 4
        foreach(part -> tensors["$norm.$part"] = rand(rng, Float32, 4),
                ("weight", "bias", "running_mean", "running_var"))
    end
    layer("conv1", "bn1", 7, 3)
    for block in "layer" .* string.(1:4) .* ".0"
        foreach(i -> layer("$block.conv$i", "$block.bn$i", i == 2 ? 3 : 1, 4), 1:3)
        layer("$block.downsample.0", "$block.downsample.1", 1, 4)
    end
    Offload.save_safetensors("$folder/model.safetensors", tensors; reversed = true)
    write("$folder/config.json", "{\"id2label\": {", join(("\"$i\": \"class $i\"" for i in 0:5), ", "), "}}")
    return folder
end

function write_png(path, pixels)
    image = Vision.PngImage(; width = size(pixels, 2), height = size(pixels, 3), format = Vision.PNG_FORMAT_RGB)
    entry = Vision.dlsym(Vision.image_library("libpng16.so.16", "libpng"), :png_image_write_to_file)
    @ccall $entry(image::Ref{Vision.PngImage}, path::Cstring, 0::Cint, pixels::Ptr{UInt8}, 0::Int32,
                  C_NULL::Ptr{Cvoid})::Cint
    return path
end

function write_jpeg(path, pixels)
    entry = Base.Fix1(Vision.dlsym, Vision.image_library("libturbojpeg.so.0", "libjpeg-turbo"))
    encoder, bytes, count = (@ccall $(entry(:tjInitCompress))()::Ptr{Cvoid}), Ref(Ptr{UInt8}(0)), Ref(Culong(0))
    @ccall $(entry(:tjCompress2))(
        encoder::Ptr{Cvoid}, pixels::Ptr{UInt8}, size(pixels, 2)::Cint, 0::Cint, size(pixels, 3)::Cint, 0::Cint,
        bytes::Ref{Ptr{UInt8}}, count::Ref{Culong}, 0::Cint, 100::Cint, 0::Cint,
    )::Cint
    write(path, unsafe_wrap(Array, bytes[], count[]))
    return path
end

const GPT2 = write_gpt2(mktempdir())
const PIXELS = [UInt8(channel * 20 + 2x + y) for channel in 1:3, x in 1:40, y in 1:30]

@testset "text becomes tokens and back" begin
    tokenizer = Text.Tokenizer("$GPT2/vocab.json", "$GPT2/merges.txt")
    @test Text.encode(tokenizer, "abcab<|endoftext|>a") == [258, 257, 259, 1 + Int('a')]
    @test Text.decode(tokenizer, Text.encode(tokenizer, "naïve \"abc\" 日本\\")) == "naïve \"abc\" 日本\\"
end

@testset "GPT-2 writes in one execution what it writes natively" begin
    writer = Text.Writer(GPT2)
    model = to_host(writer.model)
    # With so many end tokens to choose from, some runs stop early.
    function inputs(rng)
        tokens, temperature = rand(rng, 1:259, 16), rand(rng, (0.0f0, 2.0f0))
        ending = copy(tokens)
        Text.generate!(ending, model, 3, 16, 0, temperature, Xoshiro(1))
        return tokens, model, 3, rand(rng, 4:16), rand(rng, (0, ending[6])), temperature, Xoshiro(1)
    end
    @test agrees(Text.generate!, inputs; seeds = 1:8)
    @test_throws "the prompt is empty" Text.continuation(writer, Int[], 5, 0.0f0, Xoshiro(1))
    @test_throws "the prompt is too long" Text.continuation(writer, ones(Int, 12), 5, 0.0f0, Xoshiro(1))
end

@testset "weights that are damaged or do not fit are named" begin
    folder = write_gpt2(mktempdir(); width = 4)
    cp("$GPT2/config.json", "$folder/config.json"; force = true)
    @test_throws "wte.weight is 259×4, and should be 259×8" Text.Writer(folder)
    write("$folder/model.safetensors", read("$GPT2/model.safetensors")[1:end-9])
    @test_throws "model.safetensors" Text.Writer(folder)
    @test_throws "has no tensor conv1.weight" Vision.ResNet("$GPT2/model.safetensors")
    rm("$folder/merges.txt")
    @test_throws "has no merges.txt" Text.Writer(folder)
end

@testset "ResNet labels a PNG and a JPEG" begin
    folder = write_resnet(mktempdir())
    png, jpeg = write_png("$folder/a.png", PIXELS), write_jpeg("$folder/a.jpg", PIXELS)
    @test Vision.read_image(png) == PIXELS
    @test maximum(abs, Int.(Vision.read_image(jpeg)) - PIXELS) <= 3
    logits = vec(Vision.ResNet("$folder/model.safetensors")(Vision.network_input(PIXELS)))
    labels = Vision.classify(png; model = folder, labels = folder)
    @test first.(labels) == ["class $(i - 1)" for i in sortperm(logits; rev = true)[1:5]]
    @test last.(labels) ≈ sort(Text.softmax(logits); rev = true)[1:5]

    for path in (png, jpeg)
        write(path, read(path)[1:end÷2])
        @test_throws "cannot read the image" Vision.read_image(path)
    end
    @test_throws "neither a JPEG nor a PNG" Vision.read_image("$folder/config.json")
end

@testset "a download is whole or absent" begin
    port, server = Sockets.listenany(Sockets.localhost, 20_000)
    @async while isopen(server)
        client = Sockets.accept(server)
        request = readuntil(client, "\r\n\r\n")
        status, body = occursin("absent", request) ? (404, "1234") : (200, occursin("cut", request) ? "12" : "1234")
        write(client, "HTTP/1.1 $status Reply\r\nContent-Length: 4\r\nConnection: close\r\n\r\n$body")
        close(client)
    end
    home = mktempdir()
    variables = ("HF_ENDPOINT" => "http://127.0.0.1:$port", "HF_HOME" => home, "no_proxy" => "127.0.0.1")
    withenv(variables..., "HF_HUB_OFFLINE" => nothing, "HF_HUB_CACHE" => nothing) do
        @test read(Text.model_file("owner/model", "whole"), String) == "1234"
        killed = run(`sleep 60`; wait = false)
        touch(joinpath(home, "assets", "offload", "owner", "model", "cut.$(gethostname()).$(getpid(killed)).part"))
        kill(killed, Base.SIGKILL)
        wait(killed)
        @test_throws "cannot download" Text.model_file("owner/model", "cut")
        @test_throws "no such model or file" Text.model_file("owner/model", "absent")
        close(server)
        @test_throws "Check the network" Text.model_file("owner/model", "other")
        @test readdir(dirname(Text.model_file("owner/model", "whole"))) == ["whole"]
    end
end

"Answer each request on a port of this machine with `reply(path, headers)`: a status, more headers and a body."
function serve(reply)
    port, server = Sockets.listenany(Sockets.localhost, 20_100)
    @async while isopen(server)
        client = Sockets.accept(server)
        request = readuntil(client, "\r\n\r\n")
        status, headers, body = reply(basename(split(request)[2]), request)
        write(client, "HTTP/1.1 $status Reply\r\n$headers", "Content-Length: $(sizeof(body))\r\n")
        write(client, "Connection: close\r\n\r\n", body)
        close(client)
    end
    return server, "http://127.0.0.1:$port"
end

@testset "a private checkpoint in shards, from a busy server" begin
    shard = joinpath(mktempdir(), "shard")
    Offload.save_safetensors(shard, (; w = [1.0f0]))
    stored_requests, refusals = String[], Ref(2)
    store, store_url = serve((_, request) -> (push!(stored_requests, request); (200, "", read(shard))))
    hub, hub_url = serve() do name, request
        occursin("Authorization: Bearer secret", request) || return 401, "", ""
        name == "part-1.safetensors" && return 302, "Location: $store_url/blob\r\n", ""
        name == "model.safetensors.index.json" || return 404, "", ""
        (refusals[] -= 1) >= 0 && return 429, "Retry-After: 0\r\n", "busy"
        return (200, "", """{"weight_map": {"w": "part-1.safetensors"}}""")
    end
    home = mktempdir()
    variables = ("HF_ENDPOINT" => hub_url, "HOME" => home, "HF_HOME" => "~/models", "no_proxy" => "127.0.0.1")
    withenv(variables..., "HF_HUB_OFFLINE" => nothing, "HF_HUB_CACHE" => nothing, "HF_TOKEN" => nothing) do
        @test_throws "set HF_TOKEN" Text.model_weights("owner/model")
        @test_throws "control character" withenv(() -> Text.model_weights("owner/model"), "HF_TOKEN" => "a\nb")
        path = redirect_stderr(devnull) do
            withenv(() -> Text.model_weights("owner/model"), "HF_TOKEN" => "secret\n")
        end
        foreach(close, (hub, store))
        @test startswith(path, joinpath(home, "models")) && Text.model_weights("owner/model") == path
        @test Offload.load_safetensors(path) == Dict("w" => [1])
        @test !occursin("secret", only(stored_requests))
    end
end
