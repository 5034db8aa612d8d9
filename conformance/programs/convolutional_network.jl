# Two stages of a VGG network and a dense layer, with the weights saved in the program.
using Offload.Ops: conv, maxpool
using Random: Xoshiro

function network(rng)
    filters = (randn(rng, Float32, 3, 3, 3, 32) ./ 4, randn(rng, Float32, 3, 3, 32, 64) ./ 12)
    biases = map(filter -> randn(rng, Float32, 1, 1, size(filter, 4)) ./ 10, filters)
    head = randn(rng, Float32, 10, 8 * 8 * 64) ./ 64
    return function (images)
        stage(x, (filter, bias)) = maxpool(max.(conv(x, filter; pad = 1) .+ bias, 0), (2, 2))
        return head * reshape(foldl(stage, zip(filters, biases); init = images), :, size(images, 4))
    end
end

const f = network(Xoshiro(0))
inputs(rng) = (randn(rng, Float32, 32, 32, 3, 8),)
