# Puts the benchmarks in a conformance bundle: their saved programs, and the Python that times them.
#
#   scripts/julia benchmarks/gpu/save.jl BUNDLE [WORKLOAD]...    # all of them, or only those
#   scripts/julia benchmarks/gpu/save.jl BUNDLE --python         # none of them
#
# A workload is a function and example arguments, at full size or small. Only the arguments' types and sizes are saved:
# `inputs.py` draws their contents where the bundle runs.

using Offload

const EXAMPLES = joinpath(dirname(dirname(@__DIR__)), "examples")

for name in ("vgg19", "resnet50", "gpt2", "heat", "lorenz")
    include(joinpath("workloads", "$name.jl"))
end

const NETWORK = (:float32, :tf32)

"For each name, its precisions and a function from whether it is small to the function and its arguments."
const WORKLOADS = [
    "vgg19" => (NETWORK, VGG.forward),
    "vgg19-train" => (NETWORK, VGG.training),
    "resnet50-batch1" => (NETWORK, is_small -> ResNets.forward(is_small, 1)),
    "resnet50" => (NETWORK, ResNets.forward),
    "resnet50-train" => (NETWORK, ResNets.training),
    "transformer-train" => (NETWORK, GPT.training),
    "generation" => (NETWORK, GPT.generation),
    "heat" => ((:float32,), Heat.workload),
    "lorenz" => ((:float32,), Lorenz.workload),
]

"As `Offload.compile` and `Offload.save` would, but without waiting for XLA to compile it for this machine."
function save_program(path::String, precision::Symbol, f::Any, arguments::Tuple)::Nothing
    options = Offload.Options(; device = "cpu", precision)
    call = Offload.call_vector(f, (;), arguments)
    return Offload.save(path, Offload.Program(call, Offload.translate(call, options)))
end

"Return whether it was saved."
function save_workload(bundle::String, name::String, precisions::Tuple, workload::Function)::Bool
    folder = joinpath(bundle, "benchmarks", "programs", name)
    rm(folder; recursive = true, force = true)
    mkpath(folder)
    try
        seconds = @elapsed for size in ("small", "full")
            f, arguments = workload(size == "small")
            foreach(p -> save_program(joinpath(folder, "$size-$p.offload"), p, f, arguments), precisions)
        end
        println("saved    benchmark ", name, " in ", round(seconds; digits = 1), " s")
        return true
    catch exception
        exception isa InterruptException && rethrow()
        rm(folder; recursive = true)
        println("LEFT OUT benchmark ", name, ": ", sprint(showerror, exception))
        return false
    end
end

function copy_python(bundle::String)::Nothing
    for folder in ("gpu", "peers")
        from, to = joinpath(dirname(@__DIR__), folder), mkpath(joinpath(bundle, "benchmarks", folder))
        for file in filter(endswith(".py"), readdir(from))
            cp(joinpath(from, file), file == "run.py" ? joinpath(bundle, file) : joinpath(to, file); force = true)
        end
    end
    return nothing
end

"Return how many workloads had to be left out."
function save_benchmarks(bundle::String, names::Vector{String} = first.(WORKLOADS))::Int
    copy_python(bundle)
    return count(name in names && !save_workload(bundle, name, workload...) for (name, workload) in WORKLOADS)
end

function main(arguments::Vector{String})::Int
    known, names = first.(WORKLOADS), arguments[2:end]
    if isempty(arguments) || !isdir(arguments[1]) || !(names ⊆ known || names == ["--python"])
        println(stderr, "usage: benchmarks/gpu/save.jl BUNDLE [--python | WORKLOAD...]")
        println(stderr, "BUNDLE is a folder from conformance/bundle.jl. The workloads are ", join(known, ", "), ".")
        return 2
    end
    return save_benchmarks(arguments[1], isempty(names) ? known : names) == 0 ? 0 : 1
end

abspath(PROGRAM_FILE) == @__FILE__() && exit(main(ARGS))
