# Compiles VGG19's forward and backward passes for TPUs that are not there, and prints what they need. After `make tpu`:
#
#   scripts/julia benchmarks/tpu.jl [--bfloat16] [TOPOLOGY...]
#
# With full Float32 accuracy, each pass takes minutes.

include("../examples/vgg19_gradient.jl")

const BATCH = 100
const PRECISION = "--bfloat16" in ARGS ? :bfloat16 : :float32

function report(topology::String, model::Chain)::Bool
    device = Offload.device("tpu"; topology)
    x, labels = zeros(Float32, 224, 224, 3, BATCH), ones(Int, BATCH)
    passes = (
        "forward" => (model, x, labels) -> model(x),
        "backward" => (args...) -> Offload.value_and_gradient(loss, args...; wrt = 1),
    )
    return all(map(passes) do (name, f)
        seconds = @elapsed needs = Offload.resources(f, model, x, labels; device, precision = PRECISION)
        @printf(
            "| %s | %s | %.2f of %.2f | %.2f | %.0f |%s\n", device.kind, name, needs.total_bytes / 2^30,
            device.memory / 2^30, needs.flops / 1e12, seconds, needs.problem,
        )
        flush(stdout)
        needs.fits
    end)
end

println("| Chip | Pass | Memory (GiB) | Operations (10¹²) | Compilation (s) |\n|---|---|---:|---:|---:|")
let model = vgg(Xoshiro(1), VGG19), named = setdiff(ARGS, ["--bfloat16"])
    topologies = isempty(named) ? ["v2:2x2", "v5e:2x2", "v6e:2x2"] : named
    exit(all([report(topology, model) for topology in topologies]) ? 0 : 1)
end
