# Products and convolutions of integers, for which a GPU's libraries have no exact routine.
using Offload.Ops: conv

const EXACT = true

function f(images, filters, A)
    wide = conv(images, filters; pad = 1, stride = (2, 1), dilation = (1, 2), groups = 2)
    narrow = conv(images .% Int8, filters .% Int8; groups = 2)
    return wide, narrow, A * A, (A .% Int32) * (A .% Int32), (A .% Int8) * (A .% Int8)
end

inputs(rng) = (rand(rng, Int64, 9, 8, 4, 2), rand(rng, Int64, 3, 2, 2, 6), rand(rng, Int64, 32, 32))
