# Sentence embeddings by an encoder of MiniLM-L6's shape, with random weights, for sentences of 200 different lengths.
# It counts the compilations that `offload` takes, and compares its warm time with that of an executable for each
# length. It prints Markdown, and takes several minutes. With a step, it times only every so many lengths.
#
#   scripts/julia benchmarks/sizes.jl [step]

using Offload
using Offload.Ops: batched_mul
using Printf: @printf
using Random: Xoshiro, shuffle
using Statistics: mean, median

const WIDTH, HEADS, HIDDEN, LAYERS, WORDS, PLACES = 384, 12, 1536, 6, 30522, 512
const LENGTHS = 4:203
const ROUNDS = 9

const MOST_COMPILATIONS = 8
const MOST_RATIO = 1.3

function random_encoder(rng::Xoshiro)
    weights(dims::Int...) = 0.03f0 .* randn(rng, Float32, dims)
    linear(from::Int, to::Int) = (; weight = weights(to, from), bias = weights(to))
    norm() = (; scale = 1 .+ weights(WIDTH), shift = weights(WIDTH))
    layer() = (;
        query = linear(WIDTH, WIDTH), key = linear(WIDTH, WIDTH), value = linear(WIDTH, WIDTH),
        mix = linear(WIDTH, WIDTH), first_norm = norm(),
        up = linear(WIDTH, HIDDEN), down = linear(HIDDEN, WIDTH), second_norm = norm(),
    )
    layers = [layer() for _ in 1:LAYERS]
    return (; words = weights(WIDTH, WORDS), places = weights(WIDTH, PLACES), norm = norm(), layers)
end

affine(layer::NamedTuple, x::Matrix) = layer.weight * x .+ layer.bias
gelu(x::Float32) = x * (1 + tanh(0.7978846f0 * (x + 0.044715f0 * x^3))) / 2

function normalized(norm::NamedTuple, x::Matrix)
    centred = x .- mean(x; dims = 1)
    return centred ./ sqrt.(mean(abs2, centred; dims = 1) .+ 1f-12) .* norm.scale .+ norm.shift
end

function softmax(x::Array)
    powers = exp.(x .- maximum(x; dims = 1))
    return powers ./ sum(powers; dims = 1)
end

function attention(layer::NamedTuple, x::Matrix)
    heads(part::NamedTuple, order::Tuple) = permutedims(reshape(affine(part, x), WIDTH ÷ HEADS, HEADS, :), order)
    scores = batched_mul(heads(layer.key, (3, 1, 2)), heads(layer.query, (1, 3, 2))) ./ sqrt(Float32(WIDTH ÷ HEADS))
    mixed = batched_mul(heads(layer.value, (1, 3, 2)), softmax(scores))
    return affine(layer.mix, reshape(permutedims(mixed, (1, 3, 2)), WIDTH, :))
end

function embed(encoder::NamedTuple, tokens::Vector{Int})
    x = normalized(encoder.norm, encoder.words[:, tokens] .+ encoder.places[:, 1:length(tokens)])
    for layer in encoder.layers
        x = normalized(layer.first_norm, x .+ attention(layer, x))
        x = normalized(layer.second_norm, x .+ affine(layer.down, gelu.(affine(layer.up, x))))
    end
    pooled = vec(mean(x; dims = 2))
    return pooled ./ sqrt(sum(abs2, pooled))
end

"The median seconds of each of `calls`. They take turns, so that a change in the machine's speed affects them alike."
function medians(calls::Function...)
    rounds = [map(call -> @elapsed(call()), calls) for _ in 0:ROUNDS]
    return ntuple(i -> median(getindex.(rounds[2:end], i)), length(calls))
end

function main(step::Int)::Bool
    rng = Xoshiro(1)
    on_host = random_encoder(rng)
    encoder, offloaded = to_device(on_host), offload(embed)
    sentences = [rand(rng, 1:WORDS, n) for n in LENGTHS]

    before = Offload.stats().compilations
    seconds = @elapsed foreach(tokens -> to_host(offloaded(encoder, tokens)), shuffle(rng, sentences))
    compilations = Offload.stats().compilations - before

    println("| Length | `offload`, ms | Its own executable, ms | Ratio |\n|---:|---:|---:|---:|")
    times = map(sentences[1:step:end]) do tokens
        exact = Offload.compile(embed, encoder, tokens)
        to_host(offloaded(encoder, tokens)) ≈ embed(on_host, tokens) || error("wrong for $(length(tokens)) tokens")
        shared, own = medians(() -> to_host(offloaded(encoder, tokens)), () -> to_host(exact(encoder, tokens)))
        @printf "| %d | %.2f | %.2f | %.2f |\n" length(tokens) 1000shared 1000own shared / own
        return shared, own
    end
    ratio = sum(first, times) / sum(last, times)
    @printf "\nThe first pass over %d lengths took %d compilations and %.1f s.\n" length(LENGTHS) compilations seconds
    @printf "Warm, they take %.2f times as long as with an executable for each length.\n" ratio
    return compilations <= MOST_COMPILATIONS && ratio <= MOST_RATIO
end

abspath(PROGRAM_FILE) == @__FILE__() && exit(!main(isempty(ARGS) ? 1 : parse(Int, only(ARGS))))
