# Compiles VGG19's forward and backward passes for TPUs that are not there, and prints what they need. After `make tpu`:
#
#   scripts/julia benchmarks/tpu.jl [TOPOLOGY...]

include("../examples/vgg19_gradient.jl")

const BATCH = 100

function report(topology::String, model::Chain)::Bool
    device = Offload.device("tpu"; topology)
    x, labels = zeros(Float32, 224, 224, 3, BATCH), ones(Int, BATCH)
    passes = (
        "forward" => (model, x, labels) -> model(x),
        "backward" => (args...) -> Offload.value_and_gradient(loss, args...; wrt = 1),
    )
    return all(map(passes) do (name, f)
        seconds = @elapsed needs = Offload.resources(f, model, x, labels; device)
        @printf(
            "| %s | %s | %.2f of %.2f | %.2f | %.0f |%s\n", device.kind, name, needs.total_bytes / 2^30,
            device.memory / 2^30, needs.flops / 1e12, seconds, needs.problem,
        )
        flush(stdout)
        needs.fits
    end)
end

println("| Chip | Pass | Memory (GiB) | Operations (10¹²) | Compilation (s) |\n|---|---|---:|---:|---:|")
let model = vgg(Xoshiro(1), VGG19), topologies = isempty(ARGS) ? ["v2:2x2", "v5e:2x2", "v6e:2x2"] : ARGS
    exit(all([report(topology, model) for topology in topologies]) ? 0 : 1)
end
