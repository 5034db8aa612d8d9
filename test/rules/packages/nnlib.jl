# NNlib's convolutions, pooling, products and the rest.

import NNlib
using NNlib: DenseConvDims, PoolDims

"NNlib's loops store each sum, so that one which rounds or does not fit depends on their order."
const WHOLE = (:tied, :tied, :special, :special, :extreme)

"The element types of `n` arrays: all the same, or each its own."
types(n, from = NUMBERS) = pick(true, false) ? ntuple(Returns(pick(from...)), n) : ntuple(_ -> pick(from...), n)

function convolution(from = NUMBERS)
    Y, X, W = types(3, from)
    x, w = numbers(X, 5, 4, 2, 2), numbers(W, 2, 2, 2, 3)
    dims = DenseConvDims(x, w; stride = pick(1, 2), flipkernel = pick(false, true))
    return numbers(Y, NNlib.output_size(dims)..., 3, 2), x, w, dims
end

@case NNlib.conv! convolution() flavors = WHOLE
@case (y, x, w, dims) -> NNlib.∇conv_data!(x, y, w, dims) convolution() flavors = (:tied, :tied)
@case (y, x, w, dims) -> NNlib.∇conv_filter!(w, x, y, dims) convolution() flavors = (:tied, :tied)
@case (y, x, w, dims) -> NNlib.conv!(y, x, w, dims; alpha = y[1], beta = y[2]) convolution() flavors = (:tied, :tied)
@case NNlib.conv (numbers((UInt8, INTEGERS...), 6, 2, 1), numbers((UInt8, INTEGERS...), 3, 2, 2))
@case NNlib.conv (numbers(Bool, 6, 1, 1), numbers(Bool, 2, 1, 1))

function pooling(from = REALS)
    Y, X = types(2, from)
    x = numbers(X, 5, 4, 2, 2)
    dims = PoolDims(x, (2, 2); padding = pick(0, 1), stride = pick((2, 2), (1, 1), (3, 2)))
    return numbers(Y, NNlib.output_size(dims)..., 2, 2), x, dims
end

"The gradients by both forms of `gradient!`, at the result of `pool`."
function gradients(pool, gradient, gradient!; options...)
    return function (dy, given, dims)
        # Of zeros with different signs, NNlib takes the first as the maximum.
        x = map(v -> iszero(v) ? zero(v) : v, given)
        y = pool(x, dims; options...)
        return gradient(dy, y, x, dims; options...), gradient!(one.(x), dy, y, x, dims; options...)
    end
end

@case NNlib.maxpool! pooling()
@case x -> NNlib.maxpool(x, (2,)) (numbers((UInt8, INTEGERS...), 6, 2, 2),)
@case NNlib.meanpool! pooling()
@case (y, x, dims) -> NNlib.meanpool!(y, x, dims; count_include_pad = false, alpha = 4) pooling() flavors = WHOLE
@case (y, x, dims, p) -> NNlib.lpnormpool!(copy(y), x, dims; p) (pooling()..., pick(2, 3, 1.5, 2.0f0, 1))
@case x -> NNlib.lpnormpool(x, 1.5, (2,)) (reshape([abs.(numbers(FLOATS, 4)); -1], 5, 1, 1),)
@case gradients(NNlib.maxpool, NNlib.∇maxpool, NNlib.∇maxpool!) pooling() flavors = WHOLE[1:4]
@case gradients(NNlib.meanpool, NNlib.∇meanpool, NNlib.∇meanpool!) pooling()
@case gradients(NNlib.lpnormpool, NNlib.∇lpnormpool, NNlib.∇lpnormpool!; p = 2) pooling(FLOATS)

function lowest_windows()
    dy, x, dims = pooling(FLOATS)
    lowest = pick(-Inf, NaN, -floatmax(eltype(x)))
    return dy, values_from(eltype(x)[lowest, lowest, lowest, lowest, 1], size(x)...), dims
end

@case gradients(NNlib.maxpool, NNlib.∇maxpool, NNlib.∇maxpool!) lowest_windows() flavors = WHOLE[1:2]

function batches(C, A, B)
    flipped(x) = NNlib.batched_transpose(permutedims(x, (2, 1, 3)))
    k = pick(5, 0)
    left, right = pick(identity, flipped), pick(identity, flipped)
    return numbers(C, 3, 4, 2), left(numbers(A, 3, k, pick(2, 1))), right(numbers(B, k, 4, 2))
end

@case NNlib.batched_mul! batches(types(3)...) flavors = WHOLE
@case NNlib.batched_mul! batches((Int32, Float32), (Int8, UInt8, Bool), Int8)
@case NNlib.batched_mul! (batches(types(3)...)..., number((Int, Bool))) flavors = WHOLE
@case NNlib.batched_mul! (batches(types(3)...)..., number((Int, Float32)), number(Int8)) flavors = WHOLE[1:4]
@case NNlib.batched_mul batches(Bool, types(2)...)[2:3] flavors = WHOLE

@case (y, x) -> (NNlib.softmax!(copy(y), x), NNlib.logsoftmax!(y, x; dims = 2)) (
    numbers(BLAS_REALS, 4, 3), numbers((BLAS_REALS..., Int8, UInt8, Bool), 4, 3)) flavors = (:tied,)
@case x -> (NNlib.softmax(x), NNlib.logsoftmax(x)) (values_from(pick(FLOATS...)[-Inf, Inf, 0, 1, 90], 3, 9),)
@case (x, b) -> NNlib.bias_act!(NNlib.relu, x, b) (numbers(FLOATS, 4, 3), numbers(REALS, 4)) exact = true

@case NNlib.gather! (numbers(NUMBERS, 2, 5), wrapped(numbers(NUMBERS, 2, 3)), values_from(1:3, 5)) exact = true
@case NNlib.gather! (numbers(Float64, 4), numbers(REALS, 9), values_from(1:10, 4)) exact = true
@case (x, i) -> NNlib.gather!(x, x, i) (numbers(REALS, 5), values_from(1:5, 5)) exact = true
@case NNlib.scatter! (pick(+, -, *, max, min), numbers(REALS, 2, 3), numbers(REALS, 2, 5), values_from(1:3, 5))
@case NNlib.scatter! (-, numbers((Float32, REALS...), 3), numbers((UInt8, Bool, Int8), 5), values_from(1:3, 5))
@case NNlib.scatter! (+, numbers(REALS, 9), numbers(Bool, 4), values_from(1:10, 4))
@case (x, i) -> NNlib.scatter!(+, x, x, i) (numbers(REALS, 5), values_from(1:5, 5))

const IMAGES = (Float32, Float64, ComplexF32)

@case (x, align_corners) -> NNlib.upsample_bilinear(x; size = (5, 4), align_corners) (
    numbers((IMAGES..., UInt8), pick((3, 2), (1, 4), (5, 4))..., 2, 1), pick(true, false))
@case (dy, align_corners) -> NNlib.∇upsample_bilinear(dy; size = (3, 2), align_corners) (
    numbers(IMAGES, pick((5, 4), (3, 2))..., 2, 1), pick(true, false)) flavors = (:ordinary, :tied)

@case x -> (NNlib.should_use_spawn() && error("threads"); x) (number(Int),) reference = identity
