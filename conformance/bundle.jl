# Makes a conformance bundle: the tool, its libraries, and saved programs with inputs and native Julia's answers.
#
#   scripts/julia conformance/bundle.jl [--plugin] [--benchmarks] FOLDER [PROGRAM.jl | FOLDER OF THEM]...
#   FOLDER/bin/offload replay FOLDER --device cuda
#   python3 FOLDER/run.py    # with --benchmarks: replays, then times the benchmarks beside JAX and PyTorch
#
# A program file defines `f` and `inputs(rng)`, a tuple of arguments, and perhaps `EXACT = true`.
# See docs/reference/cli.md.

using Offload
using Random: Xoshiro

include("tensors.jl")

const SEEDS = 1:4
const USAGE = "usage: conformance/bundle.jl [--plugin] [--benchmarks] FOLDER [PROGRAM.jl | FOLDER OF THEM]..."
const BUILD = get(ENV, "OFFLOAD_BUILD_DIR", joinpath(dirname(@__DIR__), "build"))

"The libraries that every Linux has, and that must be the machine's own."
const SYSTEM_LIBRARY = r"^(libc|libm|libdl|libpthread|librt)\.so"

function argument_tensors(names::Vector{String}, arguments::Tuple)::Tensors
    tensors = Tensors()
    foreach((name, argument) -> add_tensors!(tensors, name, argument, false), names, arguments)
    return tensors
end

function write_case(stem::String, source::Module, names::Vector{String}, seed::Int)::Nothing
    arguments = source.inputs(Xoshiro(seed))
    write_safetensors("$stem.inputs.safetensors", argument_tensors(names, arguments))
    metadata = isdefined(source, :EXACT) && source.EXACT ? Dict("exact" => "true") : Metadata()
    result = try
        source.f(arguments...)
    catch exception
        metadata["throws"] = Offload.Saved.short_name(typeof(exception))
        nothing
    end
    answer = argument_tensors(names, arguments)
    add_tensors!(answer, "result", result, true)
    return write_safetensors("$stem.answer.safetensors", answer, metadata)
end

function write_program(folder::String, source::Module)::Nothing
    program = Offload.compile(source.f, source.inputs(Xoshiro(1))...; device = "cpu", precision = :emulated)
    Offload.save(joinpath(folder, "program.offload"), program)
    manifest = Offload.Saved.Writing.with_description((_, members, _) -> members, program, false)
    names = String[argument.name for argument in manifest.arguments]
    foreach(seed -> write_case(joinpath(folder, string(seed)), source, names, seed), SEEDS)
    return nothing
end

files_under(root::String)::Vector{String} = [joinpath(at, file) for (at, _, files) in walkdir(root) for file in files]

"Each program's file, by its name in the bundle."
function find_programs(paths::Vector{String})::Vector{Pair{String,String}}
    found = Pair{String,String}[]
    for path in map(realpath, paths)
        files = isdir(path) ? files_under(path) : [path]
        root = isdir(path) && length(paths) == 1 ? path : dirname(path)
        append!(found, chopsuffix(relpath(file, root), ".jl") => file for file in files if endswith(file, ".jl"))
    end
    return sort!(found)
end

"The libraries that a file is linked to, by name."
function needed_libraries(file::String)::Dict{String,String}
    return Dict(found[1] => found[2] for found in eachmatch(r"(\S+) => (/.*) \(0x", read(`ldd $file`, String)))
end

"`for_cpu` adds the CPU's plugin and LLVM, which are far larger than all the rest."
function copy_tool(bundle::String, for_cpu::Bool)::Nothing
    tool = joinpath(BUILD, "bin", "offload")
    cp(tool, joinpath(mkdir(joinpath(bundle, "bin")), "offload"))
    libraries = needed_libraries(tool)
    if for_cpu
        llvm = realpath(joinpath(dirname(@__DIR__), "build", "deps", "llvm", "lib", "libLLVM.so"))
        merge!(libraries, needed_libraries(llvm))
        push!(libraries, basename(llvm) => llvm, "pjrt_cpu_plugin.so" => joinpath(BUILD, "lib", "pjrt_cpu_plugin.so"))
    end
    folder = mkdir(joinpath(bundle, "lib"))
    for (name, path) in libraries
        occursin(SYSTEM_LIBRARY, name) || cp(path, joinpath(folder, name); follow_symlinks = true)
    end
    run(`strip --strip-debug $(filter(contains("libstdc++"), readdir(folder; join = true)))`)
    return nothing
end

"A new module with the file's definitions."
function load_module(file::String)::Module
    source = Core.eval(Main, :(module $(gensym(:Program)) end))
    Base.include(source, file)
    return source
end

"Return how many programs had to be left out."
function fill_bundle(bundle::String, programs::Vector{Pair{String,String}})::Int
    return count(programs) do (name, file)
        folder = mkpath(joinpath(bundle, "programs", name))
        try
            invokelatest(write_program, folder, load_module(file))
            println("saved    ", name)
            return false
        catch exception
            exception isa InterruptException && rethrow()
            rm(folder; recursive = true)
            println("LEFT OUT ", name, ": ", first(split(invokelatest(sprint, showerror, exception), '\n')))
            return true
        end
    end
end

"Return how many of them had to be left out. Their code is loaded only if it is needed."
function add_benchmarks(bundle::String)::Int
    source = load_module(joinpath(dirname(@__DIR__), "benchmarks", "gpu", "save.jl"))
    return invokelatest(() -> source.save_benchmarks(bundle))
end

function fail(message::String)
    println(stderr, message)
    exit(2)
end

function main(arguments::Vector{String})::Int
    paths = filter(!in(("--plugin", "--benchmarks")), arguments)
    has_benchmarks = "--benchmarks" in arguments
    (isempty(paths) || any(startswith('-'), paths)) && fail(USAGE)
    bundle = String(rstrip(abspath(popfirst!(paths)), '/'))
    ispath(bundle) && fail("$bundle exists already")
    foreach(path -> ispath(path) || fail("there is no $path"), paths)
    programs = find_programs(isempty(paths) ? [joinpath(@__DIR__, "programs")] : paths)
    isempty(programs) && fail("there is no .jl file among $(join(paths, ", "))")
    allunique(first, programs) || fail("two programs have one name; give the folders that they are in")

    # It gets its name only when it is whole.
    left_out, benchmarks_left_out = mktempdir(mkpath(dirname(bundle))) do scratch
        partial = mkdir(joinpath(scratch, "bundle"))
        copy_tool(partial, "--plugin" in arguments)
        counts = fill_bundle(partial, programs), has_benchmarks ? add_benchmarks(partial) : 0
        mv(partial, bundle)
        return counts
    end
    bytes = sum(filesize, files_under(bundle))
    println(length(programs) - left_out, " programs, ", Base.format_bytes(bytes), ". To check a device:")
    println("  $bundle/bin/offload replay $bundle --device NAME")
    has_benchmarks && println("To check a GPU, and time it beside JAX and PyTorch:\n  python3 $bundle/run.py")
    return left_out + benchmarks_left_out == 0 ? 0 : 1
end

abspath(PROGRAM_FILE) == @__FILE__() && exit(main(ARGS))
