# A stencil on two buffers that trade places, over several tiles of a GPU kernel, with a source that is the first state.
const EXACT = true

function f(u, steps)
    v, source = copy(u), copy(u)
    for _ in 1:steps
        for j in 2:(size(u, 2) - 1), i in 3:(size(u, 1) - 1)
            v[i, j] = (u[i - 2, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) / 5 + 0.1f0 * source[i, j]
        end
        u, v = v, u
    end
    return sum(>(0.5f0), u)
end

inputs(rng) = (rand(rng, Float32, 110, 90), rand(rng, 30:45))
