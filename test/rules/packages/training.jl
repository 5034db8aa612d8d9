# Zygote's tapes and maps, and what LuxLib and GPUArraysCore ask of the host.

import Lux, Zygote

gradient_of(f) = (args...) -> Zygote.gradient(f, args...)
vector() = numbers(BLAS_REALS, pick(5, 40, 1))
const FINITE = (:ordinary, :tied)

branching(v) = v > 0 ? v * v : sin(v)

function looped(x)
    total = zero(eltype(x))
    for i in 1:3
        total = total * x[1] + i
    end
    return total
end

@case gradient_of(x -> sum(map(branching, x))) (vector(),) flavors = FINITE
@case gradient_of(x -> sum(branching, x)) (vector(),) flavors = FINITE
@case gradient_of(x -> sum(branching.(x))) (vector(),) flavors = FINITE
@case gradient_of((x, s) -> sum((v -> s * branching(v)).(x))) (vector(), number(BLAS_REALS)) flavors = FINITE
@case gradient_of(looped) (vector(),)
@case x -> (Zygote.dropgrad(x), Zygote.ignore(() -> 2x)) (vector(),) exact = true

const LuxLib = Lux.LuxLib

@case (w, x, b) -> LuxLib.fused_dense_bias_activation(tanh, w, x, b) (
    numbers(BLAS_REALS, 3, 4), numbers(BLAS_REALS, 4, 2), numbers(BLAS_REALS, 3)) flavors = FINITE
@case (x, w) -> LuxLib.fused_conv_bias_activation(abs, w, x, nothing, Lux.NNlib.DenseConvDims(x, w)) (
    numbers(Float32, 5, 2, 2), numbers(Float32, 2, 2, 3))
@case x -> task_local_storage(() -> x[1], :ScalarIndexing, 1) (vector(),) exact = true
