# Times Fourier transforms beside JAX's. It needs AbstractFFTs, as test/packages has it.
#
#   scripts/julia --project=test/packages benchmarks/fourier/main.jl PYTHON

using AbstractFFTs: fft, rfft
using Offload: Offload
using Printf: @printf

# The element type, the size, and how many leading dimensions are transformed. A real signal takes `rfft`.
const SIGNALS = (
    (ComplexF64, (1000,), 1), (ComplexF64, (10_007,), 1), (ComplexF64, (65_536,), 1), (Float64, (1_000_000,), 1),
    (Float32, (400, 1000), 1), (ComplexF32, (512, 512), 2), (ComplexF64, (60, 60, 60), 3),
)

const CALLS = 100

function main(python::String)::Nothing
    @printf("%-34s %10s %10s %8s\n", "Signal (ms)", "Offload", "JAX", "JAX ÷")
    for (T, dims, count) in SIGNALS
        x, transform = randn(T, dims), T <: Real ? rfft : fft
        program = Offload.compile(signal -> transform(signal, 1:count), x)
        own = minimum(@elapsed(program(x)) for _ in 1:CALLS)
        peer = parse(Float64, readchomp(`$python $(joinpath(@__DIR__, "peer.py")) $T $count $CALLS $dims`))
        @printf("%-34s %10.3f %10.3f %8.2f\n", "$T $(join(dims, '×')), $count-D", 1e3 * own, 1e3 * peer, peer / own)
    end
end

main(only(ARGS))
