# Solvers with callbacks, histories and clocks.

positive_definite(rng::Xoshiro, n::Int)::Matrix{Float64} = (A = randn(rng, n, n); A'A / n + 0.1I)

"A callback that keeps what it is given as text."
recorder(lines::Vector{String})::Function = (step, value) -> push!(lines, "$step: $(round(value; sigdigits = 2))")

function conjugate_gradient(A::Matrix{Float64}, b::Vector{Float64})
    report = recorder(String[])
    x, r, p = zero(b), copy(b), copy(b)
    for step in 1:60
        q, before = A * p, dot(r, r)
        x .+= before / dot(p, q) .* p
        r .-= before / dot(p, q) .* q
        report(step, norm(r))
        p .= r .+ dot(r, r) / before .* p
    end
    return x
end
program(rng -> (positive_definite(rng, 400), randn(rng, 400)), conjugate_gradient)

function arnoldi(A::Matrix{Float64}, b::Vector{Float64})
    basis, H = [b / norm(b)], zeros(41, 40)
    for j in 1:40
        w = A * basis[j]
        for (i, v) in enumerate(basis)
            H[i, j] = dot(v, w)
            w .-= H[i, j] .* v
        end
        (H[j + 1, j] = norm(w)) < 1e-10 && break
        push!(basis, w / H[j + 1, j])
    end
    return H[1:10, 1:10]
end
program(rng -> (positive_definite(rng, 300), randn(rng, 300)), arnoldi)

function adaptive_steps(u::Vector{Float64}, duration::Float64)
    slope(u::Vector{Float64}) = circshift(u, 1) .* (circshift(u, -1) .- circshift(u, 2)) .- u .+ 2
    t, dt, saved = 0.0, 0.01, [u]
    while t < duration
        a = slope(u)
        b = slope(u .+ dt .* a)
        miss = dt * norm(b - a) / 2
        if miss < 1e-3
            t, u = t + dt, u .+ dt / 2 .* (a .+ b)
            push!(saved, u)
        end
        dt *= clamp(0.9 * sqrt(1e-3 / miss), 0.2, 2)
    end
    return saved
end
program(rng -> (rand(rng, 400), 2.0), adaptive_steps)

function newton(A::Matrix{Float64}, b::Vector{Float64})
    x, started, history = zero(b), time(), Float64[]
    while time() - started < 1000
        residual = A * x .+ x .^ 3 .- b
        last(push!(history, norm(residual))) < 1e-9 && break
        x -= (A + Diagonal(3 .* x .^ 2)) \ residual
    end
    return x
end
program(rng -> (positive_definite(rng, 150), randn(rng, 150)), newton)

function simpson(f::Function, a::Float64, b::Float64, tolerance::Float64)
    rule(a::Float64, b::Float64) = (b - a) / 6 * (f(a) + 4f((a + b) / 2) + f(b))
    middle = (a + b) / 2
    halves = rule(a, middle) + rule(middle, b)
    abs(halves - rule(a, b)) < tolerance && return halves
    return simpson(f, a, middle, tolerance / 2) + simpson(f, middle, b, tolerance / 2)
end
program(_ -> (x -> sin(1 / x), 0.02, 1.0, 1e-9), simpson)

function nelder_mead(f::Function, start::Vector{Float64})
    simplex = [start, (start .+ (eachindex(start) .== i) for i in eachindex(start))...]
    for _ in 1:300
        sort!(simplex; by = f)
        worst, centre = pop!(simplex), mean(simplex)
        mirrored = 2centre - worst
        push!(simplex, f(mirrored) < f(simplex[end]) ? mirrored : (centre + worst) / 2)
    end
    return f(simplex[1])
end
program(rng -> (x -> sum(abs2, x .- 1) + x[1]^4, randn(rng, 6)), nelder_mead)

function limited_memory_descent(A::Matrix{Float64}, b::Vector{Float64})
    x, g, pairs = zero(b), -b, Tuple{Vector{Float64},Vector{Float64}}[]
    while norm(g) > 1e-7
        d, weights = copy(g), Float64[]
        foreach(((s, y),) -> d .-= last(push!(weights, dot(s, d) / dot(s, y))) .* y, reverse(pairs))
        foreach(((s, y),) -> d .+= (pop!(weights) - dot(y, d) / dot(s, y)) .* s, pairs)
        s = -dot(g, d) / dot(d, A * d) .* d
        x, g = x + s, g + A * s
        length(push!(pairs, (s, A * s))) > 5 && popfirst!(pairs)
    end
    return x
end
program(rng -> (positive_definite(rng, 300), randn(rng, 300)), limited_memory_descent)

function k_means(points::Matrix{Float64}, k::Int)
    centres, seen = points[:, 1:k], Set{Vector{Int}}()
    while true
        nearest = [argmin(vec(sum(abs2, centres .- point; dims = 1))) for point in eachcol(points)]
        in!(nearest, seen) && return centres
        centres = stack(vec(mean(points[:, nearest .== c]; dims = 2)) for c in 1:k)
    end
end
program(rng -> (randn(rng, 8, 600), 5), k_means)

function metropolis(X::Matrix{Float64}, y::Vector{Float64})
    rng, chain = MersenneTwister(1), [zeros(size(X, 2))]
    density(w::Vector{Float64}) = -sum(log1p.(exp.(-y .* (X * w))))
    for _ in 1:300
        proposal = chain[end] .+ 0.05 .* randn(rng, size(X, 2))
        push!(chain, log(rand(rng)) < density(proposal) - density(chain[end]) ? proposal : chain[end])
    end
    return mean(chain)
end
program(rng -> (randn(rng, 2000, 10), sign.(randn(rng, 2000))), metropolis)

function event_queue(rates::Vector{Float64}, duration::Float64)
    events, counts = [(1 / rate, i) for (i, rate) in enumerate(rates)], zeros(Int, length(rates))
    sort!(events)
    while events[1][1] < duration
        now, i = popfirst!(events)
        next = (now + (1 + (counts[i] += 1) % 3) / rates[i], i)
        insert!(events, searchsortedfirst(events, next), next)
    end
    return counts
end
program(rng -> (1 .+ rand(rng, 300), 20.0), event_queue)

function heat_with_reports(u::Matrix{Float64})
    report = recorder(String[])
    for step in 1:20
        u = 0.25 .* (circshift(u, (1, 0)) .+ circshift(u, (-1, 0)) .+ circshift(u, (0, 1)) .+ circshift(u, (0, -1)))
        report(step, maximum(u))
    end
    return u
end
program(rng -> (rand(rng, 400, 400),), heat_with_reports)

function active_set(X::Matrix{Float64}, y::Vector{Float64})
    chosen, residual = Int[], y
    while norm(residual) > 0.8 * norm(y)
        push!(chosen, argmax(abs.(X' * residual)))
        residual = y - X[:, chosen] * (X[:, chosen] \ y)
    end
    return chosen
end
program(rng -> (randn(rng, 300, 500), randn(rng, 300)), active_set)
