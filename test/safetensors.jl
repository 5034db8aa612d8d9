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
is_mapped(path) = any(contains(path), readlines("/proc/self/maps"))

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
    types = (Bool, Int8, UInt16, Int64, Float16, Float32, Float64, ComplexF32)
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

@testset "a mapping is private, and lasts as long as any of its arrays" begin
    path = joinpath(FOLDER, "mapped.safetensors")
    save_safetensors(path, (; a = ones(Float32, 64, 64), b = [1]); reversed = true)
    function use()
        a = vec(load_safetensors(path; reversed = true)["a"])
        GC.gc()
        @test is_mapped(path)
        a[1] = 5
        Offload.compile(x -> (x .*= 2; nothing), a)(a)
        @test load_safetensors(path)["a"] == ones(64, 64)
        save_safetensors(path, (; a = [0]))
        @test sum(a) == 2 * (64^2 + 4)
    end
    fetch(Threads.@spawn (use(); nothing))
    @test any(_ -> (GC.gc(); !is_mapped(path)), 1:3)
end

@testset "damaged files" begin
    fails(text, path) = @test_throws ["ArgumentError", path, text] load_safetensors(path)
    fails("No such file", joinpath(FOLDER, "absent"))
    fails("it is a folder", FOLDER)
    fails("not a safetensors file", write_raw("<html>Not found</html>"))
    fails("truncated", write_raw(entry("F32", [4], 16), zeros(Float32, 3)))
    fails("belong to no tensor", write_raw(entry("F32", [4], 16), zeros(Float32, 5)))
    fails("offsets do not span", write_raw(entry("F32", [5], 16), zeros(Float32, 4)))
    fails("F8_E4M3", write_raw(entry("F8_E4M3", [1], 1), 0x00))
    fails("neither 0 nor 1", write_raw(entry("BOOL", [2], 2), 0x01, 0x02))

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
    @test_throws "not an array of machine numbers" save_safetensors(PATH, (; a = 1.0))
    @test_throws "two tensors are named" save_safetensors(PATH, Dict("a" => [1], :a => [2]))
    @test_throws "cannot be named" save_safetensors(PATH, (; __metadata__ = [1]))
    @test_throws "UTF-8" save_safetensors(PATH, Dict("\xff" => [1]))
    @test_throws "NUL" save_safetensors(PATH * "\0", (; a = [2]))
    @test_throws "cannot write" save_safetensors(joinpath(FOLDER, "absent", "file"), (; a = [1]))
    @test load_safetensors(PATH) == Dict("a" => [1]) && readdir(FOLDER) == before
end
