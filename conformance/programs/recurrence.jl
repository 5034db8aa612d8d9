# A scalar loop over a large array that it updates in place, while it reads what the array was before.
const EXACT = true

function f(x, rate)
    before = copy(x)
    for i in 2:length(x)
        x[i] = rate * x[i - 1] + before[end + 1 - i] / 3
    end
    return x[end]
end

inputs(rng) = (rand(rng, Float32, 7000), rand(rng, Float32))
