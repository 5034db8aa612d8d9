# Offload.load_safetensors and Offload.save_safetensors.

using Offload: load_safetensors, save_safetensors

const FOLDER = mktempdir()
const PATH = joinpath(FOLDER, "tensors.safetensors")

"A file made from the format's definition, whose data start `shift` bytes past a multiple of 8."
function write_raw(header, data...; shift = 0)
    text = header * " "^mod(shift - sizeof(header), 8)
    path = tempname(FOLDER)
    write(path, UInt64(sizeof(text)), text, data...)
    return path
end

entry(dtype, shape, bytes) = """{"a":{"dtype":"$dtype","shape":$shape,"data_offsets":[0,$bytes]}}"""

@testset "indices mean what they do in the file, or are reversed" begin
    for shift in (0, 3)
        path = write_raw(entry("I32", [2, 3], 24), Int32[1:6;]; shift)
        @test same(load_safetensors(path)["a"], Int32[1 2 3; 4 5 6])
        @test same(load_safetensors(path; reversed = true)["a"], Int32[1 4; 2 5; 3 6])
    end
    save_safetensors(PATH, (; a = Int32[1 2 3; 4 5 6]); metadata = ["format" => "pt"])
    @test occursin(""""shape":[2,3]""", read(PATH, String)) && occursin("""{"format":"pt"}""", read(PATH, String))
    @test reinterpret(Int32, read(PATH)[end-23:end]) == 1:6
end

@testset "what is saved is loaded" begin
    rng = Xoshiro(1)
    types = (Bool, Int8, UInt16, Int64, Float16, Float32, Float64, ComplexF32, ComplexF64)
    tensors = Dict{String,Any}("é/$T" => rand(rng, T, 2, 3, 4) for T in types)
    merge!(tensors, Dict("scalar" => fill(1.5), "empty" => zeros(Float32, 0, 3)))
    for reversed in (false, true)
        save_safetensors(PATH, tensors; reversed)
        loaded = load_safetensors(PATH; reversed)
        @test loaded == tensors && all(typeof(loaded[name]) == typeof(tensors[name]) for name in keys(tensors))
    end
    @test load_safetensors(PATH)["é/Int8"] == permutedims(tensors["é/Int8"], (3, 2, 1))

    save_safetensors(PATH, (; range = 1:3, flipped = [1 2]', bits = trues(2), held = to_device([1.0, 2.0])))
    @test load_safetensors(PATH) == Dict("range" => 1:3, "flipped" => [1 2]', "bits" => [1, 1], "held" => [1, 2])
end

@testset "short floats" begin
    bits = [0x3fc0, 0xc100, 0x7f80]
    halves = load_safetensors(write_raw(entry("BF16", [3], 6), bits))["a"]
    @test halves isa Vector{Core.BFloat16} && reinterpret(UInt16, halves) == bits
    save_safetensors(PATH, (; halves, small = Float16[0.1], counts = [1]))
    loaded = load_safetensors(PATH; float = Float32)
    @test same(loaded["halves"], Float32[1.5, -8, Inf]; exact = true)
    @test same(loaded["small"], Float32[Float16(0.1)]; exact = true) && same(loaded["counts"], [1])
end

@testset "floats of one byte, beside other tensors" begin
    bytes = [0x00, 0x01, 0x38, 0x7b, 0x7c, 0x7e, 0x7f, 0x80, 0xc1, 0xff]
    # What ml_dtypes makes of those bytes.
    for (dtype, want) in (
        "F8_E4M3" => Float16[0, 2.0^-9, 1, 352, 384, 448, NaN, -0.0, -2.25, NaN],
        "F8_E5M2" => Float16[0, 2.0^-16, 0.5, 57344, Inf, NaN, NaN, -0.0, -2.5, NaN],
        "F8_E4M3FNUZ" => Float16[0, 2.0^-10, 0.5, 176, 192, 224, 240, NaN, -1.125, -240],
        "F8_E5M2FNUZ" => Float16[0, 2.0^-17, 0.25, 28672, 2.0^15, 49152, 57344, NaN, -1.25, -57344],
        "F8_E8M0" => Float32[2.0^-127, 2.0^-126, 2.0^-71, 0.0625, 0.125, 0.5, 1, 2, 2.0^66, NaN],
    )
        beside = ""","b":{"dtype":"I8","shape":[1],"data_offsets":[10,11]}}"""
        path = write_raw(chop(entry(dtype, [2, 5], 10)) * beside, bytes, Int8(7))
        @test same(load_safetensors(path)["a"], permutedims(reshape(want, 5, 2)); exact = true)
        loaded = load_safetensors(path; reversed = true, float = Float64)
        @test same(loaded["a"], reshape(Float64.(want), 5, 2); exact = true) && same(loaded["b"], Int8[7])
    end
end

@testset "what other writers do" begin
    @test load_safetensors(write_raw(" \n" * entry("I8", [1], 1), Int8(7)))["a"] == [7]
    mask = load_safetensors(write_raw(entry("BOOL", [2, 2], 4), [0x00, 0xff, 0x02, 0x01]))["a"]
    @test reinterpret(UInt8, mask) == [0 1; 1 1]
    for dtype in ("F4", "Float64")
        beside = ""","b":{"dtype":"I8","shape":[1],"data_offsets":[1,2]}}"""
        path = write_raw(chop(entry(dtype, [2], 1)) * beside, 0x21, Int8(7))
        @test (@test_logs (:warn, Regex("\"a\" \\($dtype")) load_safetensors(path)) == Dict("b" => [7])
    end
end

@testset "ComplexF64 is pairs of Float64 to other readers" begin
    save_safetensors(PATH, (; a = [1.0+2im 3+4im 5+6im], pairs = ones(3, 2)))
    @test occursin(""""a":{"dtype":"F64","shape":[1,3,2]""", read(PATH, String))
    @test same(load_safetensors(PATH)["a"], [1.0+2im 3+4im 5+6im]) && same(load_safetensors(PATH)["pairs"], ones(3, 2))
    @test same(load_safetensors(write_raw(entry("C128", [1], 16), 1.0, 2.0))["a"], [1.0 + 2im])
end

@testset "loaded arrays are the caller's own" begin
    for reversed in (false, true)
        tensors = Dict("matrix" => ones(Float32, 64, 64), "vector" => ones(Float32, 4096))
        save_safetensors(PATH, tensors; reversed)
        loaded = load_safetensors(PATH; reversed)
        write(PATH, zeros(UInt8, filesize(PATH)))
        @test loaded == tensors
        write(PATH, "")
        @test loaded == tensors && length(push!(loaded["vector"], 2)) == 4097
    end
end

@testset "damaged files" begin
    fails(text, path) = @test_throws ["ArgumentError", path, text] load_safetensors(path)
    fails("No such file", joinpath(FOLDER, "absent"))
    fails("it is a folder", FOLDER)
    fails("not a safetensors file", write_raw("<html>Not found</html>"))
    fails("truncated", write_raw(entry("F32", [4], 16), zeros(Float32, 3)))
    fails("belong to no tensor", write_raw(entry("F32", [4], 16), zeros(Float32, 5)))
    fails("offsets do not span", write_raw(entry("F32", [5], 16), zeros(Float32, 4)))
    fails("offsets do not span", write_raw(entry("F8_E4M3", [2], 1), 0x00))

    whole = read(write_raw(entry("F32", [2], 8), Float32[1, 2]))
    for length in 0:length(whole)-1
        write(PATH, whole[1:length])
        @test_throws ArgumentError load_safetensors(PATH)
    end
end

@testset "what cannot be saved leaves the old file" begin
    save_safetensors(PATH, (; a = [1]))
    before = readdir(FOLDER)
    @test_throws "not an array of machine numbers" save_safetensors(PATH, (; a = ["text"]))
    @test_throws "not an array of machine numbers" save_safetensors(PATH, (; a = Int128(1)))
    @test_throws "two tensors are named" save_safetensors(PATH, Dict("a" => [1], :a => [2]))
    @test_throws "cannot be named" save_safetensors(PATH, (; __metadata__ = [1]))
    @test_throws "reserved" save_safetensors(PATH, (; a = [2]); metadata = ["offload.dtype.a" => "C128"])
    @test_throws "UTF-8" save_safetensors(PATH, Dict("\xff" => [1]))
    @test_throws "NUL" save_safetensors(PATH * "\0", (; a = [2]))
    @test_throws "cannot write" save_safetensors(joinpath(FOLDER, "absent", "file"), (; a = [1]))
    @test load_safetensors(PATH) == Dict("a" => [1]) && readdir(FOLDER) == before
end

mutable struct Norm
    const scale::Vector{Float32}
    count::Int
    name::String
end

function nested_model(seed)
    rng = Xoshiro(seed)
    tied = randn(rng, Float32, 2, 3)
    layers = ((weight = tied, f = tanh), Norm(randn(rng, Float32, 2), seed, "norm"), (weight = tied, rate = rand(rng)))
    return (; layers, extra = Dict(:mask => bitrand(rng, 70)), list = [randn(rng, 2), randn(rng, 1)], steps = 1:3)
end

@testset "a nested model goes to a file and back" begin
    names = ["layers.1.weight", "layers.2.scale", "layers.2.count", "layers.3.weight", "layers.3.rate", "extra.mask",
             "list.1", "list.2", "steps"]
    for saved in (identity, to_device), loaded in (identity, to_device), reversed in (false, true)
        save_safetensors(PATH, saved(nested_model(1)); reversed)
        @test issetequal(keys(load_safetensors(PATH)), names)
        like = loaded(nested_model(2))
        back = load_safetensors(PATH, like; reversed)
        @test typeof(back) === typeof(like)
        @test same(nested_model(1), to_host(back); exact = true) && same(nested_model(2), to_host(like); exact = true)
        host = to_host(back)
        @test host.layers[1].weight === host.layers[3].weight
    end

    x = [1.0]
    save_safetensors(PATH, (a = [2.0f0], b = [3.0f0]))
    @test load_safetensors(PATH, (a = x, b = to_device(x), n = 4)) == (a = [2], b = [3], n = 4)
    @test_throws "has no tensor c" load_safetensors(PATH, (a = x, b = [1.0], c = [1.0]))
    @test_throws "it also has b" load_safetensors(PATH, (; a = x))
    @test_throws "b has the size (1,), and should have (2,)" load_safetensors(PATH, (a = x, b = zeros(2)))
    @test_throws "a and b differ" load_safetensors(PATH, (a = x, b = x))
    cycle = Any[x]
    @test_throws "a part of itself" save_safetensors(PATH, (; cycle = push!(cycle, cycle)))
    @test x == [1] && load_safetensors(PATH)["b"] == [3]
end

@testset "a checkpoint in several files" begin
    index = joinpath(FOLDER, "model.safetensors.index.json")
    save_safetensors(joinpath(FOLDER, "one.safetensors"), (; a = [1]))
    save_safetensors(joinpath(FOLDER, "two.safetensors"), (; b = [2]))
    with(b) = (write(index, """{"weight_map": {"a": "one.safetensors", "b": "$b"}}"""); load_safetensors(index))
    @test with("two.safetensors") == Dict("a" => [1], "b" => [2])
    @test_throws "which one.safetensors lacks" with("one.safetensors")
    @test_throws "files beside it" with("../two.safetensors")
    @test_throws "three.safetensors" with("three.safetensors")
end

@testset "JSON" begin
    parsed(text) = (write(PATH, text); Offload.read_json(PATH))
    text = raw"""{"a": [1, 2.5, true], "b": {"c": "\ud83d\udc31 \/"}, "d": null}"""
    @test parsed(text) == parsed("\ufeff" * text * "\r\n") == Dict("a" => [1, 2.5, true], "b" => Dict("c" => "🐱 /"))
    @test_throws [PATH, "malformed at byte"] parsed("{\"a\": ")
end
