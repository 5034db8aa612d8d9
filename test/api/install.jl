# The archive from `make dist`, unpacked somewhere else and used as its page in the manual says.

const ROOT = pkgdir(Offload)
const FOLDER = realpath(mktempdir())

const ARCHIVE = readchomp(`$ROOT/scripts/dist`)
run(`tar --extract --gzip --strip-components=1 --directory $FOLDER --file $ARCHIVE`)

const WEIGHTS = Float32[1 2 3; 4 5 6]
const PROGRAM = joinpath(FOLDER, "layer.offload")
Offload.save(PROGRAM, Offload.compile(x -> WEIGHTS * sqrt.(x), ones(Float32, 3)))

@testset "the package runs a VGG network, a scalar loop and a solve from a new depot, with nothing of the checkout's" begin
    script = """
        include("$FOLDER/examples/vgg19.jl")
        model, x = vgg(Xoshiro(1), VGG19; image_size = (32, 32), hidden = 8), randn(Float32, 32, 32, 3, 1)
        println(model(x) ≈ @offload model(x))
        function collatz(n::Int)::Int
            steps = 0
            while n != 1
                n, steps = iseven(n) ? n ÷ 2 : 3n + 1, steps + 1
            end
            return steps
        end
        println(collatz(27) == @offload collatz(27))
        a, b = randn(Xoshiro(2), 50, 50), ones(50)
        println(a \\ b ≈ @offload a \\ b)
        foreach(println, Offload.Libdl.dllist())
        """
    variables =
        ("JULIA_LOAD_PATH" => "$FOLDER:@stdlib", "JULIA_DEPOT_PATH" => "$FOLDER/depot:", "OFFLOAD_BUILD_DIR" => nothing)
    network, loop, solve, files... = in_new_process(script, variables...)
    @test network == loop == solve == "true"
    libraries = filter(contains(r"/(liboffload|pjrt_|libfmt|libhwy|libLLVM\.so\.2)[^/]*$"), files)
    @test length(libraries) == 6 && all(startswith(FOLDER), libraries)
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

@testset "the archive has every library but those of C and C++" begin
    files = ["$FOLDER/bin/offload"; filter(isfile, readdir("$FOLDER/lib"; join = true));
             readdir("$FOLDER/lib/offload"; join = true)]
    needed = filter(contains("=>"), readlines(setenv(`ldd $files`, Dict())))
    given = r"^\s*lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|julia)\.so"
    @test filter(line -> !occursin(given, line) && !occursin("=> $FOLDER/", line), needed) == []
end

@testset "every library has its licence notice" begin
    notices = joinpath(FOLDER, "share", "licenses", "offload")
    rows = [strip.(split(line, '|')) for line in eachline("$notices/README.md") if startswith(line, r"\| [a-z]")]
    covered = [file for row in rows for file in split(row[5], ", ")]
    @test issubset(["pjrt_cpu_plugin.so"; readdir("$FOLDER/lib/offload")], covered)
    @test all(row -> !isempty(readdir(joinpath(notices, row[2]))), rows)
    @test occursin("GNU GENERAL PUBLIC LICENSE", read("$notices/libgfortran5/GPL-3.0", String))
end

@testset "the tool brings LAPACK, for $name" for (name, f) in ("svd" => a -> svd(a).U, "solve" => a -> a \ a[1, :])
    a, path = randn(Xoshiro(1), 100, 100), joinpath(FOLDER, name)
    Offload.save("$path.offload", Offload.compile(f, a))
    Offload.save_safetensors("$path.safetensors", Dict("a" => a))
    @test success(setenv(`$FOLDER/bin/offload run $path.offload $path.safetensors -o $path.result.safetensors`, Dict()))
    @test Offload.load_safetensors("$path.result.safetensors")["result"] ≈ f(a)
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

include(joinpath(ROOT, "deps", "progress.jl"))

@testset "Pkg's build shows each step, and logs everything" begin
    output = """
        ==> Fetching LLVM
        chatter
        [0/2] Re-checking globbed directories...
        [1/2] Building CXX object a.o
        [2/2] Linking CXX shared library a.so
        """
    log, terminal = IOBuffer(), IOBuffer()
    @test run_with_progress(`printf %s $output`, log, terminal)
    @test String(take!(log)) == output
    shown = [last(split(line, r"\[\d+:\d\d\] ")) for line in eachline(seekstart(terminal))]
    @test shown[2:end] == ["Fetching LLVM", "Compiling the core, 2 of 2"]

    @test !run_with_progress(`sh -c "echo why >&2; exit 1"`, log, devnull)
    @test String(take!(log)) == "why\n"
end

rm(FOLDER; recursive = true)
