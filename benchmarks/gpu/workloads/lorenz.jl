"Lorenz systems that differ in ρ, by the classical Runge-Kutta method. They end before chaos amplifies rounding."
module Lorenz

const STEPS = 1000
const STEP = 0.002f0

const State = NTuple{3,Float32}

slope((x, y, z)::State, ρ::Float32)::State = (10 * (y - x), x * (ρ - z) - y, x * y - 8.0f0 / 3 * z)

"The sum of the coordinates at the end."
function solve(ρ::Float32)::Float32
    u = (1.0f0, 1.0f0, 1.0f0)
    for _ in 1:STEPS
        k1 = slope(u, ρ)
        k2 = slope(u .+ STEP / 2 .* k1, ρ)
        k3 = slope(u .+ STEP / 2 .* k2, ρ)
        k4 = slope(u .+ STEP .* k3, ρ)
        u = u .+ STEP / 6 .* (k1 .+ 2 .* k2 .+ 2 .* k3 .+ k4)
    end
    return sum(u)
end

ensemble(rho::Vector{Float32})::Vector{Float32} = solve.(rho)

workload(is_small::Bool)::Tuple = ensemble, (zeros(Float32, is_small ? 2^8 : 2^18),)

end
