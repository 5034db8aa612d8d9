# Products that wrap so often that their low bits no longer depend on the input.
const EXACT = true

function scramble(state, rounds)
    for _ in 1:rounds
        for n in 1:35
            state += (state + n) * (2 + n)
        end
    end
    return state
end

f(states, rounds) = scramble.(states, rounds)

inputs(rng) = (rand(rng, Int64, 100), rand(rng, 0:3, 100))
