# Finds the masses and first velocities of two planets from a few sightings, by differentiating a simulation that is
# written with structs and scalar loops. It draws the result in orbits.svg.
#
#   scripts/julia examples/orbits.jl

using LinearAlgebra: I
using Offload
using Printf: @sprintf

include("common.jl")

"Points and velocities in the plane are complex numbers. The gravitational constant is 1."
struct Body
    mass::Float64
    position::ComplexF64
    velocity::ComplexF64
end

const SIGHTINGS, STEPS_BETWEEN, STEP = 16, 20, 0.02

"A star, and a planet for each column of `unknowns`, which has its mass and the two parts of its velocity."
function system(unknowns::Matrix{Float64})::Vector{Body}
    planet(k::Int, position::ComplexF64) = Body(unknowns[1, k], position, complex(unknowns[2, k], unknowns[3, k]))
    return [Body(1.0, 0, 0), planet(1, 0.9 + 0im), planet(2, -1.6 + 0im)]
end

"One step of the symplectic Euler method."
function advance!(bodies::Vector{Body})::Nothing
    for i in eachindex(bodies)
        (; mass, position, velocity) = bodies[i]
        for j in eachindex(bodies)
            i == j && continue
            gap = bodies[j].position - position
            velocity += STEP * bodies[j].mass * gap / sqrt(abs2(gap))^3
        end
        bodies[i] = Body(mass, position, velocity)
    end
    for (i, body) in enumerate(bodies)
        bodies[i] = Body(body.mass, body.position + STEP * body.velocity, body.velocity)
    end
    return nothing
end

"Where each body is after each step, a row for each body."
function simulate(unknowns::Matrix{Float64})::Matrix{ComplexF64}
    bodies = system(unknowns)
    trails = zeros(ComplexF64, length(bodies), SIGHTINGS * STEPS_BETWEEN)
    for step in axes(trails, 2)
        advance!(bodies)
        for i in eachindex(bodies)
            trails[i, step] = bodies[i].position
        end
    end
    return trails
end

sight(trails::Matrix{ComplexF64})::Matrix{ComplexF64} = trails[:, STEPS_BETWEEN:STEPS_BETWEEN:end]

function residuals(unknowns::Matrix{Float64}, seen::Matrix{ComplexF64})::Vector{Float64}
    gaps = vec(sight(simulate(unknowns)) - seen)
    return [real(gaps); imag(gaps)]
end

"Take one step of Levenberg's method, with a damping that fades with the misfit. Return the misfit before it."
function improve!(unknowns::Matrix{Float64}, seen::Matrix{ComplexF64})::Float64
    r = residuals(unknowns, seen)
    J = Offload.jacobian(u -> residuals(u, seen), unknowns)
    misfit = sum(abs2, r)
    vec(unknowns) .-= (J' * J + 100 * misfit * I) \ (J' * r)
    return misfit
end

"The unknowns that fit best, and the misfit before each step."
function fit(guess::Matrix{Float64}, seen::Matrix{ComplexF64}; steps::Int = 12)::Tuple
    unknowns = copy(guess)
    step! = Offload.compile(improve!, unknowns, seen)
    return unknowns, [step!(unknowns, seen) for _ in 1:steps]
end

"Write an SVG picture of the sightings as dots, the guessed orbits as dashes and the fitted ones as lines."
function draw(path::String, seen::Matrix, guessed::Matrix, fitted::Matrix)::Nothing
    scale = 280 / maximum(abs, [guessed fitted])
    place(z::ComplexF64) = (@sprintf("%.1f", 300 + scale * real(z)), @sprintf("%.1f", 300 - scale * imag(z)))
    line(trail::Vector, style::String) = """<polyline points="$(join(join.(place.(trail), ","), " "))" $style/>"""
    dot((x, y)::Tuple) = """<circle cx="$x" cy="$y" r="4"/>"""
    groups = map(enumerate(("darkorange", "steelblue", "seagreen"))) do (i, colour)
        dashes = line(guessed[i, :], """fill="none" stroke-dasharray="3 5" opacity="0.6" """)
        dots = join(dot.(place.(seen[i, :])))
        """<g stroke="$colour" fill="$colour">$dashes$(line(fitted[i, :], "fill=\"none\""))$dots</g>"""
    end
    return write_whole(path, """
        <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 600" font-family="sans-serif" font-size="14">
        <rect width="600" height="600" fill="white"/>
        $(join(groups, "\n"))
        <text x="300" y="24" text-anchor="middle">Dots are sightings, dashes the first guess, and lines the fit</text>
        </svg>
        """)
end

const TRUTH = [0.05 0.1; 0.1 0.05; 1.1 -0.7]
const GUESS = [0.0 0.0; 0.0 0.0; 1.05 -0.79]

if abspath(PROGRAM_FILE) == @__FILE__
    seen = sight(simulate(TRUTH))
    found, misfits = fit(GUESS, seen)
    draw("orbits.svg", seen, simulate(GUESS), simulate(found))
    for k in axes(found, 2)
        println("Planet $k: fitted ", round.(found[:, k]; digits = 4), ", true ", TRUTH[:, k])
    end
    println(@sprintf("The misfit fell from %.2g to %.2g. The picture is orbits.svg.", misfits[1], misfits[end]))
end
