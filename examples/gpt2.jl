# GPT-2 (Radford et al., 2019) in plain Julia. It continues a prompt, and the whole loop that does so is one executable.
#
#   scripts/julia examples/gpt2.jl PROMPT [--tokens 50] [--temperature 0.8] [--seed N] [--model SOURCE]
#
# A temperature of 0 always takes the likeliest token. SOURCE is a folder or a Hugging Face repository, with a
# model.safetensors, config.json, vocab.json and merges.txt.

using Offload
using Random: AbstractRNG, Xoshiro
using Statistics: mean

include("byte_pairs.jl")
include("checkpoint.jl")
include("command.jl")
include("common.jl")
include("hub.jl")
include("sampling.jl")

struct Dense
    weight::Matrix{Float32}
    bias::Vector{Float32}
end

(layer::Dense)(x::AbstractVector) = layer.weight * x .+ layer.bias

struct LayerNorm
    scale::Vector{Float32}
    bias::Vector{Float32}
end

function (layer::LayerNorm)(x::AbstractVector)
    centred = x .- mean(x)
    return centred ./ sqrt(mean(abs2, centred) + 1.0f-5) .* layer.scale .+ layer.bias
end

gelu(x::Float32) = x / 2 * (1 + tanh(sqrt(2.0f0 / π) * (x + 0.044715f0 * x^3)))

struct Block
    attention_norm::LayerNorm
    query_key_value::Dense
    mix::Dense
    perceptron_norm::LayerNorm
    widen::Dense
    narrow::Dense
end

struct GPT2
    embeddings::Matrix{Float32}  # a column for each token
    positions::Matrix{Float32}
    blocks::Vector{Block}
    norm::LayerNorm
    heads::Int
end

"What one block remembers of the tokens so far, as `(features of a head, heads, positions)`."
struct Cache
    keys::Array{Float32,3}
    values::Array{Float32,3}
end

function Cache(model::GPT2, capacity::Int)
    dims = (size(model.embeddings, 1) ÷ model.heads, model.heads, capacity)
    return Cache(zeros(Float32, dims), zeros(Float32, dims))
end

"Add a token's key and value to the cache, and return what its query draws from the values up to there."
function attend!(cache::Cache, query_key_value::AbstractVector, position::Int)
    features, heads, _ = size(cache.keys)
    query, key, value = eachslice(reshape(query_key_value, features, heads, 3); dims = 3)
    cache.keys[:, :, position] = key
    cache.values[:, :, position] = value
    keys, values = view(cache.keys, :, :, 1:position), view(cache.values, :, :, 1:position)
    attention = softmax(sum(keys .* query; dims = 1) ./ sqrt(Float32(features)); dims = 3)
    return vec(sum(values .* attention; dims = 3))
end

"Take in the token at `position`, and return the features that predict the next."
function advance!(caches::Vector{Cache}, model::GPT2, token::Int, position::Int)
    x = model.embeddings[:, token] + model.positions[:, position]
    for (block, cache) in zip(model.blocks, caches)
        x += block.mix(attend!(cache, block.query_key_value(block.attention_norm(x)), position))
        x += block.narrow(gelu.(block.widen(block.perceptron_norm(x))))
    end
    return model.norm(x)
end

"""
Fill `tokens` after the first `given`, until there are `most` or the next would be `end_token`. Return how many there
are then.
"""
function generate!(
    tokens::Vector{Int}, model::GPT2, given::Int, most::Int, end_token::Int, temperature::Float32, rng::AbstractRNG,
)::Int
    caches = [Cache(model, length(tokens)) for _ in model.blocks]
    position = 1
    while position < most
        x = advance!(caches, model, tokens[position], position)
        if position >= given
            next = sample(rng, model.embeddings' * x, temperature)
            next == end_token && break
            tokens[position+1] = next
        end
        position += 1
    end
    return position
end

function Dense(weights::Weights, name::String, (from, to)::Pair{Int,Int})
    return Dense(tensor(weights, "$name.weight", to, from), tensor(weights, "$name.bias", to))
end

function LayerNorm(weights::Weights, name::String, width::Int)
    return LayerNorm(tensor(weights, "$name.weight", width), tensor(weights, "$name.bias", width))
end

function Block(weights::Weights, name::String, width::Int)
    return Block(
        LayerNorm(weights, "$name.ln_1", width),
        Dense(weights, "$name.attn.c_attn", width => 3width),
        Dense(weights, "$name.attn.c_proj", width => width),
        LayerNorm(weights, "$name.ln_2", width),
        Dense(weights, "$name.mlp.c_fc", width => 4width),
        Dense(weights, "$name.mlp.c_proj", 4width => width),
    )
end

"The sizes that a config.json gives."
function read_sizes(path::String)::NamedTuple
    config = json_scalars(path)
    mismatch(problem::String) = throw(ArgumentError("$path does not describe a GPT-2: $problem"))
    for (key, value) in ("model_type" => "gpt2", "activation_function" => "gelu_new")
        get(config, key, value) == value || mismatch("its $key is $(config[key])")
    end
    width, heads, depth, context, vocabulary = map(("n_embd", "n_head", "n_layer", "n_positions", "vocab_size")) do key
        count = something(tryparse(Int, get(config, key, "")), 0)
        count > 0 ? count : mismatch("it has no positive $key")
    end
    width % heads == 0 || mismatch("$heads heads cannot share $width features")
    return (; width, heads, depth, context, vocabulary)
end

function GPT2(path::String, (; width, heads, depth, context, vocabulary)::NamedTuple)
    weights = Weights(path; prefix = "transformer.")
    embeddings = tensor(weights, "wte.weight", width, vocabulary)
    found = count_numbered(weights, "h")
    found == depth ||
        throw(ArgumentError("$path does not fit this model: it has $found blocks, and should have $depth"))
    blocks = [Block(weights, "h.$i", width) for i in 0:depth-1]
    positions = tensor(weights, "wpe.weight", width, context)
    return GPT2(embeddings, positions, blocks, LayerNorm(weights, "ln_f", width), heads)
end

"A model that is ready to write, with its weights on the device."
struct Writer
    model::Offload.OnDevice{GPT2}
    tokenizer::Tokenizer
    context::Int
end

function Writer(source::String)
    sizes = read_sizes(model_file(source, "config.json"))
    tokenizer = Tokenizer(model_file(source, "vocab.json"), model_file(source, "merges.txt"))
    known = length(tokenizer.spellings)
    known == sizes.vocabulary || throw(ArgumentError("$source has $known tokens, for a model of $(sizes.vocabulary)"))
    return Writer(to_device(GPT2(model_weights(source), sizes)), tokenizer, sizes.context)
end

"Up to `count` tokens that follow the prompt's."
function continuation(writer::Writer, prompt::Vector{Int}, count::Int, temperature::Float32, rng::AbstractRNG)
    given = length(prompt)
    given > 0 || throw(ArgumentError("the prompt is empty"))
    count > 0 || throw(ArgumentError("the number of tokens must be positive, and is $count"))
    count <= writer.context - given || throw(ArgumentError(
        "the prompt is too long: its $given tokens and $count more exceed the model's $(writer.context) positions",
    ))
    check_temperature(temperature)
    # An executable is for one length of `tokens`, so prompts of about the same length share one.
    tokens = [prompt; zeros(Int, min(nextpow(2, given + count), writer.context) - given)]
    total = @offload generate!(tokens, writer.model, given, given + count, writer.tokenizer.end_token, temperature, rng)
    return tokens[given+1:total]
end

function print_text(prompt::String; model::String, tokens::Int, temperature::Float32, seed::Int)::Nothing
    isempty(prompt) && throw(ArgumentError("the prompt is empty"))  # said before any download
    writer = Writer(model)
    written = continuation(writer, encode(writer.tokenizer, prompt), tokens, temperature, Xoshiro(seed))
    println(prompt, decode(writer.tokenizer, written))
end

function main(arguments::Vector{String})::Int
    usage = "gpt2.jl PROMPT [--tokens 50] [--temperature 0.8] [--seed N] [--model SOURCE]"
    defaults = (; model = "openai-community/gpt2", tokens = 50, temperature = 0.8f0, seed = rand(Int))
    return run_command(print_text, usage, arguments; defaults...)
end

abspath(PROGRAM_FILE) == @__FILE__() && exit(main(ARGS))
