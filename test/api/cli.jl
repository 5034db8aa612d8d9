# The tool, run as a user would, with no Julia on the PATH.

module Bundle
include("../../conformance/bundle.jl")
end

const FOLDER = mktempdir()
const TOOL = joinpath(Bundle.BUILD, "bin", "offload")
const STORED = joinpath(@__DIR__, "..", "saved", "version1")

at(name) = joinpath(FOLDER, name)

function tool(words...; program = TOOL)
    out, err = IOBuffer(), IOBuffer()
    command = addenv(Cmd(`$program $words`; dir = FOLDER, ignorestatus = true), "PATH" => "", "OFFLOAD_DEVICE" => "cpu")
    process = run(pipeline(command; stdout = out, stderr = err))
    status = process.termsignal == 0 ? process.exitcode : -1
    return (; status, out = String(take!(out)), err = String(take!(err)))
end

"Whether a command ends with that status and a message with `cause` in it, and leaves the folder as it was."
function fails(cause, words...; status = 1)
    before = readdir(FOLDER)
    ending = tool(words...)
    is_clear = ending.status == status && contains(ending.err, cause) && readdir(FOLDER) == before
    is_clear || println(ending)
    return is_clear
end

const DESCRS = Dict(Float32 => "<f4", Float64 => "<f8", Bool => "|b1", UInt16 => "<u2", ComplexF64 => "<c16")

reversed(x) = permutedims(x, ndims(x):-1:1)

function write_npy(name, x; fortran = false)
    header = "{'descr': '$(DESCRS[eltype(x)])', 'fortran_order': $(titlecase("$fortran")), 'shape': $(size(x))}\n"
    write(at(name), "\x93NUMPY\x01\x00", UInt16(length(header)), header, fortran ? x : reversed(x))
    return name
end

function read_npy(name)
    file = IOBuffer(read(at(name)))
    header = String(read(file, read(seek(file, 8), UInt16)))
    T = findfirst(descr -> contains(header, descr), DESCRS)
    dims = Tuple(parse(Int, found.match) for found in eachmatch(r"\d+", match(r"\(.*\)", header).match))
    elements = reinterpret(T, read(file))
    return contains(header, "True") ? reshape(elements, dims) : reversed(reshape(elements, reverse(dims)))
end

saved(name, f, args...; options...) = (Offload.save(at(name), Offload.compile(f, args...); options...); name)

const W = randn(Xoshiro(1), Float32, 4, 2)
layer(x, power) = W * reshape(sqrt.(x), 2, :) .^ power

const X = rand(Xoshiro(2), Float32, 2, 3, 5)
saved("layer", layer, X, 2.0f0)
write_npy("x.npy", X)

@testset "any byte but 0 is true" begin
    saved("counted", mask -> (; n = count(mask), flipped = .!mask), ones(Bool, 2, 3))
    saved("packed", mask -> (; n = count(mask), flipped = .!mask), trues(2, 3))
    mask = Bool[0 1 0; 1 1 0]
    write_npy("mask.npy", mask)
    write(at("mask.npy"), [read(at("mask.npy"))[1:end-6]; 0x00; 0xff; 0x00; 0x02; 0x01; 0x00])
    for program in ("counted", "packed")
        @test contains(tool("run", program, "mask.npy", "-o", "masks/").out, "result.n = 3")
        @test read_npy("masks/result.flipped.npy") == .!mask
    end
end

@testset "indices mean the same in either memory order" begin
    for (fortran, power) in ((false, 2.0f0), (true, 0.5f0))
        @test tool("run", "layer", write_npy("given.npy", X; fortran), "power=$power", "-o", "y.npy").status == 0
        @test read_npy("y.npy") ≈ layer(X, power)
    end
    A = randn(Xoshiro(1), 3, 3)
    @test tool("run", saved("adjoint", A -> (A * A)', A), write_npy("A.npy", A), "-o", "y.npy").status == 0
    @test read_npy("y.npy") ≈ (A * A)'
    @test fails("result.data", "run", saved("symmetric", A -> Symmetric(2A), A), "A.npy", "-o", "S.npy")
end

@testset "several outputs, and changed arguments" begin
    f(counts, mask) = (counts .+= mask; (; z = cis.(counts), large = counts .> 9, kind = :phases))
    counts, mask = rand(Xoshiro(1), UInt16(0):UInt16(20), 9, 9), bitrand(Xoshiro(2), 9, 9)
    saved("several", f, counts, mask)
    words = ("run", "several", write_npy("counts.npy", counts), write_npy("mask.npy", Array(mask)))
    @test contains(tool(words..., "-o", "out/").out, "result.kind = phases")
    want = f(counts, mask)
    @test read_npy("out/result.z.npy") ≈ want.z && read_npy("out/result.large.npy") == want.large
    @test read_npy("out/counts.npy") == counts
    @test fails("result.z, result.large, counts", words..., "-o", "one.npy")
end

@testset "weights in a file of their own" begin
    saved("bare", layer, X, 2.0f0; weights = at("weights.safetensors"))
    @test tool("run", "bare", "weights.safetensors", "x.npy", "3", "-o", "y.npy").status == 0
    @test read_npy("y.npy") ≈ layer(X, 3.0f0)
    @test fails(".W::Float32[4, 2]", "run", "bare", "x.npy", "3")
end

@testset "bad input" begin
    run_fails(cause, words...; options...) = fails(cause, "run", words..., "-o", "z.npy"; options...)
    bytes = read(at("layer"))
    with(contents) = (write(at("bad"), contents); "bad")
    @test run_fails("truncated", with(bytes[1:(end - 1)]), "x.npy", "2")
    @test run_fails("checksum", with([bytes[1:99]; ~bytes[100]; bytes[101:end]]), "x.npy", "2")
    @test run_fails("version 3", with([bytes[1:8]; 0x03; bytes[10:end]]), "x.npy", "2")
    @test run_fails("No such file", "layer", "none.npy", "2")
    @test run_fails("not a .npy file", "layer", "layer", "2")
    @test run_fails("x is Float64[2, 3, 5], but the program was compiled for Float32[2, 3, 5]", "layer",
                    write_npy("bad.npy", Float64.(X)), "2")
    @test run_fails("transpose it", "layer", write_npy("bad.npy", reversed(X)), "2")
    @test run_fails("has 2 left to take in order", "layer", "x.npy")
    @test run_fails("no input named pwer", "layer", "x.npy", "pwer=2")
    @test run_fails("\"2,5\"", "layer", "x.npy", "2,5")
    @test run_fails("no device \"abacus\"", "layer", "x.npy", "2", "--device", "abacus")
    @test run_fails("DomainError(val = -1.0", "layer", write_npy("bad.npy", -one.(X)), "2"; status = 3)
    @test run_fails("--colour", "layer", "--colour"; status = 2)
    # `compile` would find that it does not fit, as it may on the machine that a program was meant for.
    huge(v) = fill(v, 2^40)
    call = Offload.call_vector(huge, (;), (1.0,))
    Offload.save(at("huge"), Offload.Program(call, Offload.translate(call, Offload.Options())))
    @test run_fails("out of memory", "huge", "1")
    @test fails("No such file", "run", "layer", "x.npy", "2", "-o", "none/z.npy")
    @test startswith(tool("run", "layer", "--json").out, "{\"error\":\"these inputs are missing: x::")
end

@testset "the other commands" begin
    @test contains(tool("inspect", "layer").out, r"x::Float32\[2, 3, 5\].*result::Float32\[4, 15\].*DomainError"s)
    @test contains(tool("inspect", "layer", "--json").out, "{\"name\":\"power\",\"type\":\"Float32\",\"size\":[],")
    @test contains(tool("bench", "layer", "x.npy", "2", "--runs", "2", "--json").out, "\"runs\":2,\"median_seconds\":")
    @test startswith(tool("devices").out, "cpu:0")
    @test tool("--version").out == "offload $(pkgversion(Offload))\n"
    @test contains(tool("--help").out, "replay")

    @test tool("export", "layer", "-o", "tool.mlir").out == "wrote tool.mlir and tool.mlir.safetensors\n"
    Offload.export_stablehlo(at("julia.mlir"), Offload.compile(layer, X, 2.0f0))
    @test read(at("tool.mlir"), String) == read(at("julia.mlir"), String)
    @test startswith(read(at("tool.mlir"), String), "// input x: tensor<2x3x5xf32>\n")
    @test fails("depends on the data", "export", joinpath(STORED, "program.offload"), "-o", "none.mlir")
end

@testset "bundles" begin
    @test endswith(tool("replay", STORED).out, "1 passed, 0 failed\n")
    @test endswith(tool("replay", STORED, "--part", "1", "2", "--check-device").out, "4 passed, 0 failed\n")
    @test endswith(tool("replay", STORED, "--part", "2", "2").out, "0 passed, 0 failed\n")
    @test contains(tool("replay", STORED, "--part", "3", "2").err, "I must be from 1 to N")

    programs = joinpath(pkgdir(Offload), "conformance", "programs", "checked_lookup.jl")
    @test redirect_stdout(() -> Bundle.main([at("made"), programs]), devnull) == 0
    bundle = mv(at("made"), at("moved"))
    words = ("replay", bundle, "--runs", "1", "--device", joinpath(Bundle.BUILD, "lib", "pjrt_cpu_plugin.so"))
    replay() = tool(words...; program = joinpath(bundle, "bin", "offload"))
    @test replay().status == 0
    cases = joinpath(bundle, "programs", "checked_lookup")
    cp(joinpath(cases, "2.answer.safetensors"), joinpath(cases, "1.answer.safetensors"); force = true)
    @test replay().status == 1 && contains(replay().out, "FAILED case 1")
end

@testset "varying sizes" begin
    program = joinpath(STORED, "..", "version2", "program.offload")
    @test contains(tool("inspect", program).out, "x::Float32[1:4, 1:8]\n  counts::Float32[0:5]\n")
    x = rand(Float32, 3, 5)
    @test tool("run", program, write_npy("x.npy", x), write_npy("counts.npy", Float32[1, 2, 3]), "-o", "varying/").status == 0
    @test read_npy("varying/result.npy") ≈ x' * x / 3 && read_npy("varying/counts.npy") == [6, 7, 8]
    write_npy("wide.npy", rand(Float32, 3, 9))
    @test fails("x is of size (3, 9), but the program was compiled for size (1:4, 1:8)", "run", program, "wide.npy", "counts.npy")
end
