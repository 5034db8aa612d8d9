# Writes at positions that the data gives, some of them repeated, and a result whose length depends on the data.
function f(x)
    counts = zeros(Int32, 16)
    for value in x
        counts[clamp(floor(Int, 4 * value) + 9, 1, 16)] += 1
    end
    return counts, filter(>(1.5f0), x), sortperm(counts)
end

inputs(rng) = (randn(rng, Float32, 300),)
