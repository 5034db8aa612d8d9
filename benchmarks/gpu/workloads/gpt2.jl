"The GPT-2 of the examples: greedy generation, and training on whole sequences."
module GPT

using ..VGG: train!
using Offload.Ops: batched_mul

include(joinpath(parentmodule(@__MODULE__).EXAMPLES, "gpt2.jl"))

const GENERATED = 64

function generate(model::GPT2, token::Int)::Vector{Int}
    caches = [Cache(model, GENERATED) for _ in model.blocks]
    tokens = zeros(Int, GENERATED)
    for position in 1:GENERATED
        token = argmax(model.embeddings' * advance!(caches, model, token, position))
        tokens[position] = token
    end
    return tokens
end

(layer::Dense)(x::AbstractMatrix) = layer.weight * x .+ layer.bias

function (layer::LayerNorm)(x::AbstractMatrix)
    centred = x .- mean(x; dims = 1)
    return centred ./ sqrt.(mean(abs2, centred; dims = 1) .+ 1.0f-5) .* layer.scale .+ layer.bias
end

"Causal attention within each sequence of `count` columns."
function attend(query_key_value::AbstractMatrix, heads::Int, count::Int)
    features = size(query_key_value, 1) ÷ 3heads
    parts = reshape(query_key_value, features, heads, 3, count, :)
    query = permutedims(parts[:, :, 1, :, :], (1, 3, 2, 4))
    key = permutedims(parts[:, :, 2, :, :], (3, 1, 2, 4))
    value = permutedims(parts[:, :, 3, :, :], (1, 3, 2, 4))
    scores = batched_mul(key, query) ./ sqrt(Float32(features))
    attention = softmax(ifelse.((1:count) .<= (1:count)', scores, -Inf32))
    return reshape(permutedims(batched_mul(value, attention), (1, 3, 2, 4)), features * heads, :)
end

"From tokens `(positions, sequences)` to a column of logits for each."
function (model::GPT2)(tokens::AbstractMatrix{Int})
    x = reshape(model.embeddings[:, tokens] .+ model.positions, :, length(tokens))
    for block in model.blocks
        x += block.mix(attend(block.query_key_value(block.attention_norm(x)), model.heads, size(tokens, 1)))
        x += block.narrow(gelu.(block.widen(block.perceptron_norm(x))))
    end
    return model.embeddings' * model.norm(x)
end

function blank_model(; depth::Int, width::Int, heads::Int, context::Int, vocabulary::Int)::GPT2
    dense(from::Int, to::Int) = Dense(zeros(Float32, to, from), zeros(Float32, to))
    norm() = LayerNorm(ones(Float32, width), zeros(Float32, width))
    blocks = map(1:depth) do _
        Block(norm(), dense(width, 3width), dense(width, width), norm(), dense(width, 4width), dense(4width, width))
    end
    return GPT2(zeros(Float32, width, vocabulary), zeros(Float32, width, context), blocks, norm(), heads)
end

small_model()::GPT2 = blank_model(depth = 2, width = 32, heads = 4, context = GENERATED, vocabulary = 100)

function generation(is_small::Bool)::Tuple
    is_small && return generate, (small_model(), 1)
    return generate, (blank_model(depth = 12, width = 768, heads = 12, context = 1024, vocabulary = 50257), 1)
end

function training(is_small::Bool)::Tuple
    model = is_small ? small_model() : blank_model(depth = 6, width = 512, heads = 8, context = 256, vocabulary = 8192)
    tokens = ones(Int, size(model.positions, 2), is_small ? 2 : 16)
    return train!, (model, tokens, ones(Int, length(tokens)))
end

end
