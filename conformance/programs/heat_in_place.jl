# A stencil that changes its argument, for a number of steps that is known only at run time.
function f(u, steps)
    old = similar(u)
    for _ in 1:steps
        old .= u
        u[2:(end - 1), 2:(end - 1)] .= [
            (old[i - 1, j] + old[i + 1, j] + old[i, j - 1] + old[i, j + 1]) / 4
            for i in 2:(size(u, 1) - 1), j in 2:(size(u, 2) - 1)
        ]
    end
    return nothing
end

inputs(rng) = (rand(rng, Float32, 64, 48), rand(rng, 20:30))
