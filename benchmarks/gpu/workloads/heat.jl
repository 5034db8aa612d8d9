"The heat equation on a square whose edges keep their temperatures, by explicit steps."
module Heat

const STEPS = 200
const DIFFUSION = 0.2f0

function diffuse(initial::Matrix{Float32})::Matrix{Float32}
    u, next = copy(initial), copy(initial)
    for _ in 1:STEPS
        for j in 2:size(u, 2)-1, i in 2:size(u, 1)-1
            next[i, j] = u[i, j] + DIFFUSION * (u[i-1, j] + u[i+1, j] + u[i, j-1] + u[i, j+1] - 4 * u[i, j])
        end
        u, next = next, u
    end
    return u
end

workload(is_small::Bool)::Tuple = diffuse, (zeros(Float32, is_small ? (64, 64) : (4096, 4096)),)

end
