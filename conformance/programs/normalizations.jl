# Softmax and normalisation over rows of lengths on both sides of those that a GPU fuses, one of them strided.
function softmax(x; dims)
    odds = exp.(x .- maximum(x; dims))
    return odds ./ sum(odds; dims)
end

function standardize(x; dims)
    centred = x .- sum(x; dims) ./ size(x, dims)
    return centred ./ sqrt.(sum(abs2, centred; dims) ./ size(x, dims) .+ 1.0f-5)
end

function f(short, rows, long, longer, cube)
    residual = rows .+ softmax(rows; dims = 1)
    twice = standardize(residual; dims = 1) .+ residual
    both_ways = softmax(softmax(cube; dims = 2); dims = 1)
    return softmax(short; dims = 1), twice, standardize(long; dims = 1), standardize(longer; dims = 1), both_ways
end

inputs(rng) = map(dims -> randn(rng, Float32, dims), ((15, 3), (75, 5), (8192, 1), (8193, 1), (16, 40, 3)))
