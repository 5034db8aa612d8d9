# What one cached operation on a small array on the device costs. It prints Markdown.
#
#   scripts/julia benchmarks/device_arrays.jl

using Offload: to_device
using Printf: @printf

const CALLS, ROUNDS = 1000, 50

"The time of a call in the fastest round, with the collections that fall in it."
function microseconds(operation::F, x::AbstractMatrix)::Float64 where {F}
    return minimum(@elapsed(foreach(_ -> Base.donotdelete(operation(x)), 1:CALLS)) for _ in 1:ROUNDS) / CALLS * 1e6
end

println("| Of a 4×4 matrix on the device | Microseconds |\n|---|---:|")
for (name, operation) in (
    "-x" => -, "sum(x)" => sum, "x * x" => x -> x * x, "2 .* x .+ 1" => x -> 2 .* x .+ 1, "x .*= 1" => x -> x .*= 1,
    "x[:, 2:3]" => x -> x[:, 2:3], "Array(x)" => Array,
)
    @printf("| `%s` | %.1f |\n", name, microseconds(operation, to_device(randn(Float32, 4, 4))))
end
