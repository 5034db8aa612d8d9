# The archive from `make dist`, unpacked somewhere else and used as its page in the manual says.

const ROOT = pkgdir(Offload)
const FOLDER = realpath(mktempdir())

const ARCHIVE = readchomp(`$ROOT/scripts/dist`)
run(`tar --extract --gzip --strip-components=1 --directory $FOLDER --file $ARCHIVE`)

const WEIGHTS = Float32[1 2 3; 4 5 6]
const PROGRAM = joinpath(FOLDER, "layer.offload")
Offload.save(PROGRAM, Offload.compile(x -> WEIGHTS * sqrt.(x), ones(Float32, 3)))

@testset "the package runs a VGG network from a new depot, with nothing of the checkout's" begin
    script = """
        include("$FOLDER/examples/vgg19.jl")
        model, x = vgg(Xoshiro(1), VGG19; image_size = (32, 32), hidden = 8), randn(Float32, 32, 32, 3, 1)
        println(model(x) ≈ @offload model(x))
        foreach(println, Offload.Libdl.dllist())
        """
    variables =
        ("JULIA_LOAD_PATH" => "$FOLDER:@stdlib", "JULIA_DEPOT_PATH" => "$FOLDER/depot:", "OFFLOAD_BUILD_DIR" => nothing)
    agreed, files... = in_new_process(script, variables...)
    @test agreed == "true"
    libraries = filter(contains(r"/(liboffload|pjrt_|libfmt|libhwy)[^/]*$"), files)
    @test length(libraries) == 5 && all(startswith(FOLDER), libraries)
end

@testset "Pkg installs it with no package from a registry" begin
    registry = mkpath("$FOLDER/bare/registries/Empty")  # or Pkg would fetch one
    write("$registry/Registry.toml", "name = \"Empty\"\nuuid = \"$(Base.UUID(1))\"\n[packages]\n")
    script = """
        import Pkg
        Pkg.activate("$FOLDER/bare/project"; io = devnull)
        Pkg.develop(path = "$FOLDER"; io = devnull)
        println(only(keys(Pkg.project().dependencies)))
        """
    variables = ("JULIA_LOAD_PATH" => "@:@stdlib", "JULIA_DEPOT_PATH" => "$FOLDER/bare:", "JULIA_PKG_OFFLINE" => "true",
                 "JULIA_PKG_PRECOMPILE_AUTO" => "0")
    @test in_new_process(script, variables...) == ["Offload"]
end

@testset "the tool needs no other file" begin
    @test occursin("Float32[3]", read(setenv(`$FOLDER/bin/offload inspect $PROGRAM`, Dict()), String))
    @test !occursin(ROOT, read(`ldd $FOLDER/bin/offload $FOLDER/lib/liboffload_run.so`, String))
end

@testset "the tool brings LAPACK" begin
    a, path = randn(Xoshiro(1), 20, 20), joinpath(FOLDER, "svd")
    Offload.save("$path.offload", Offload.compile(a -> svd(a).U, a))
    Offload.save_safetensors("$path.safetensors", Dict("a" => a))
    @test success(setenv(`$FOLDER/bin/offload run $path.offload $path.safetensors -o $path.result.safetensors`, Dict()))
    @test Offload.load_safetensors("$path.result.safetensors")["result"] ≈ svd(a).U
end

@testset "a C program builds against it" begin
    tools = joinpath(ROOT, "build", "deps", "bin")
    options = `-G Ninja -DCMAKE_MAKE_PROGRAM=$tools/ninja -DCMAKE_PREFIX_PATH=$FOLDER "-DCMAKE_C_FLAGS=-Wall -Werror"`
    @test success(`$tools/cmake -S $FOLDER/examples/c -B $FOLDER/c $options`) &&
        success(`$tools/cmake --build $FOLDER/c`)
    @test readchomp(`$FOLDER/c/run_saved $PROGRAM 1 4 9`) == "result = 14 32"
    message = IOBuffer()
    @test !success(pipeline(`$FOLDER/c/run_saved $PROGRAM 1 -4 9`; stderr = message))
    @test occursin("DomainError", String(take!(message)))
end

rm(FOLDER; recursive = true)
