# What the scripts in this folder share. test/runtime/hosts.jl starts each on several hosts.

using Test, Offload
using Offload: DeviceError, allgather, allreduce, exchange
using Random: Xoshiro

ENV["OFFLOAD_CACHE_MB"] = 0
ENV["OFFLOAD_DEVICE"] = "cpu"

module Training
include("../../examples/data_parallel.jl")
end

module Heat
include("../../examples/halo_exchange.jl")
end

"`f(args...)` as one executable."
whole(f, args...; options...) = Offload.compile(f, args...; options...)(args...)

"Whether the hosts train to the weights that native Julia does on whole batches, with derivatives by hand."
function trains_as_one(steps)
    model = Training.mlp(Xoshiro(0))
    for step in 1:steps
        x, y = Training.share_of_batch(step, (; rank = 0, count = 1))
        hidden = tanh.(model.W1 * x .+ model.b1)
        outer = 2 .* (model.W2 * hidden .- y) ./ length(y)
        inner = (model.W2' * outer) .* (1 .- hidden .^ 2)
        slopes = (; W1 = inner * x', b1 = vec(sum(inner; dims = 2)), W2 = outer * hidden')
        model = map((w, slope) -> w .- 0.1f0 .* slope, model, slopes)
    end
    trained, losses = Training.fit(steps)
    is_shared(w) = allequal(eachslice(allgather(w); dims = ndims(w) + 1))
    is_near(a, b) = isapprox(a, b; rtol = 1e-5)
    return losses[end] < losses[1] && all(is_shared, trained) && all(map(is_near, trained, model))
end

"Outside a test set, the first test that fails ends its host, and so all of them."
finish() = allreduce(&, true) && Offload.join_hosts().rank == 0 && println("finished")
