# Fits the four parameters of the Lotka-Volterra equations to observations, through an adaptive solver that is a plain
# `while` loop: how many steps it takes is known only when it has taken them.
#
#   scripts/julia examples/fit_ode.jl

using Offload

include("common.jl")

const State = NTuple{2,Float64}

"How fast the prey and the predators grow."
function growth((prey, predators)::State, p::AbstractVector)::State
    return prey * (p[1] - p[2] * predators), predators * (p[4] * prey - p[3])
end

"The state `duration` later, by Bogacki and Shampine's method of order 3, with its embedded estimate of the error."
function advance(u::State, p::AbstractVector, duration::Float64; tolerance::Float64 = 1e-6)::State
    left, h = duration, duration / 8
    while left > 0
        h = min(h, left)
        k1 = growth(u, p)
        k2 = growth(u .+ h / 2 .* k1, p)
        k3 = growth(u .+ 3h / 4 .* k2, p)
        next = u .+ h .* (2 .* k1 .+ 3 .* k2 .+ 4 .* k3) ./ 9
        error = maximum(abs, h .* (-5 .* k1 .+ 6 .* k2 .+ 8 .* k3 .- 9 .* growth(next, p)) ./ 72) / tolerance
        isfinite(error) || throw(DomainError(left, "the solution blows up"))
        if error <= 1
            u, left = next, left - h
        end
        # The step sizes are the solver's business, not a property of the solution.
        h *= Offload.stop_gradient(clamp(0.9 / cbrt(error), 0.2, 5.0))
    end
    return u
end

"The state at each of `count` times, a column for each."
function simulate(p::AbstractVector, count::Int)::Matrix{Float64}
    path, u = zeros(2, count), (1.0, 1.0)
    for i in 1:count
        u = advance(u, p, 0.25)
        path[1, i], path[2, i] = u
    end
    return path
end

function misfit(p::AbstractVector, observed::Matrix)::Float64
    return sum(abs2, log.(simulate(p, size(observed, 2)) ./ observed)) / length(observed)
end

function improve!(p::Vector{Float64}, adam::Adam, observed::Matrix)::Float64
    value, (gradient, _) = Offload.value_and_gradient(misfit, p, observed; wrt = 1)
    update!(adam, (p,), (gradient,), Returns(0.02))
    return value
end

"The fitted parameters, and the misfit before each step."
function fit_parameters(observed::Matrix, guess::Vector{Float64}; steps::Int = 1500)
    p = copy(guess)
    adam = Adam((p,))
    step! = Offload.compile(improve!, p, adam, observed)
    return p, [step!(p, adam, observed) for _ in 1:steps]
end

if abspath(PROGRAM_FILE) == @__FILE__
    truth, guess = [1.5, 1.0, 3.0, 1.0], [1.2, 0.8, 2.5, 1.3]
    fitted, losses = fit_parameters(simulate(truth, 20), guess)
    plot_losses("fit_ode.svg", max.(losses, 1e-20), "Lotka-Volterra: mean squared misfit")
    println("Guess   ", guess, "\nFitted  ", round.(fitted; digits = 4), "\nTruth   ", truth)
    println("The misfits are in fit_ode.svg.")
end
