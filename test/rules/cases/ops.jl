# `Offload.Ops`, against their plain Julia bodies.

const SUMMABLE = (Float32, Float64, Int64, Int8, UInt8, ComplexF32)
finite(weight) = isfinite(weight) ? weight : one(weight)  # an Inf may or may not meet the padding
convolution(x, w, pad) = Ops.conv(x, w; pad = pad isa Val{1} ? 1 : 0, stride = (1, 2))
images(types) = wrapped(numbers(types, 5, 6, 2, pick(2, 0)))

@case convolution (images(SUMMABLE), finite.(numbers(SUMMABLE, 2, 3, 2, 3)), pick(Val(1), Val(0)))
@case x -> Ops.maxpool(x, 2; pad = 1) (images(REALS),) exact = true
@case x -> Ops.meanpool(x, 2; pad = 1, count_include_pad = false) (images(NUMBERS),)

windowed(op, x, init) = Ops.reduce_window(op, x, 2; init, pad = 1)

@case windowed (pick(+, *, max, min, -), wrapped(numbers(REALS, 4, 3)), number(REALS))
@case windowed (pick(&, |, xor), numbers(INTEGERS, 4, 3), number(INTEGERS))
@case x -> windowed(+, x, 0.0) (values_from([-0.0, 0.0], 9),) exact = true
@case Ops.batched_mul (k = pick(4, 0); (wrapped(numbers(REALS, 3, k, 2)), numbers(REALS, k, 2, pick(2, 1))))
@case Ops.batched_mul (numbers(ComplexF32, 3, 4, 2), numbers(NUMBERS, 4, 2, 2)) flavors = (:ordinary, :tied)
@case Ops.scatter! (pick(+, *, max, min, -), wrapped(numbers(REALS, 2, 3)), numbers(REALS, 2, 5), values_from(0:4, 5))
@case (op, x, i) -> Ops.scatter!(op, x, x, i) (pick(+, max), numbers(REALS, 5), values_from(1:5, 5))
@case x -> Ops.top_k(x, min(3, size(x, 1))) (wrapped(numbers(REALS, pick(9, 3, 0), 2)),) exact = true
