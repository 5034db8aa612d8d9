# Stencils with fixed counts: three rotating buffers, two coupled fields with a coefficient, and Bool cells on a line.
const EXACT = true

function wave(start)
    before, now, after = copy(start), copy(start), copy(start)
    for _ in 1:21
        for j in 2:(size(now, 2) - 1), i in 2:(size(now, 1) - 1)
            after[i, j] = 2now[i, j] - before[i, j] + 0.1f0 * (now[i - 1, j - 1] + now[i + 1, j + 1] - 2now[i, j])
        end
        before, now, after = now, after, before
    end
    return now
end

function leapfrog!(electric, magnetic, coefficient)
    for step in 1:300
        @views magnetic[1:(end - 1)] .+= 0.5 .* (electric[2:end] .- electric[1:(end - 1)])
        @views electric[2:end] .+= coefficient[2:end] .* (magnetic[2:end] .- magnetic[1:(end - 1)]) .+ 1.0e-3 * step
    end
end

function automaton!(cells)
    for _ in 1:40
        cells[2:(end - 1)] = Array(xor.(cells[1:(end - 2)], cells[2:(end - 1)] .| cells[3:end]))
    end
end

function f(start, electric, magnetic, coefficient, cells)
    leapfrog!(electric, magnetic, coefficient)
    automaton!(cells)
    return wave(start)
end

function inputs(rng)
    return rand(rng, Float32, 130, 140), rand(rng, 4100), rand(rng, 4100), rand(rng, 4100) ./ 2, rand(rng, Bool, 4096)
end
