# Choosing what comes next from a language model's logits.

using Random: AbstractRNG

function softmax(x::AbstractArray; dims::Int = 1)
    odds = exp.(x .- maximum(x; dims))
    return odds ./ sum(odds; dims)
end

"An index drawn with the probabilities `softmax(logits / temperature)`. At a temperature of zero it is the likeliest."
function sample(rng::AbstractRNG, logits::AbstractVector, temperature::Float32)::Int
    temperature == 0 && return argmax(logits)
    totals = cumsum(exp.((logits .- maximum(logits)) ./ temperature))
    threshold = rand(rng, Float32) * totals[end]
    return min(count(<=(threshold), totals) + 1, length(logits))
end

function check_temperature(temperature::Float32)::Nothing
    0 <= temperature < Inf || throw(ArgumentError("the temperature must be 0 or more, and is $temperature"))
    return nothing
end
