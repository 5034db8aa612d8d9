# A character LSTM (Hochreiter and Schmidhuber, 1997) in plain Julia. It learns from a text file, and then writes in its
# manner. A training step is one executable, and so is the loop that writes.
#
#   scripts/julia examples/char_lstm.jl TEXT [--steps 2000] [--hidden 128] [--characters 400] [--temperature 0.7]

using Offload
using Printf: @sprintf
using Random: AbstractRNG, Xoshiro

include("command.jl")
include("common.jl")
include("sampling.jl")

"A step learns from this many passages, each of this many characters and the one that follows."
const PASSAGES, SPAN = 32, 48

struct LSTM
    input::Matrix{Float32}  # the rows of this and the next two are those of the four gates in turn
    recurrent::Matrix{Float32}
    gate_bias::Vector{Float32}
    output::Matrix{Float32}
    output_bias::Vector{Float32}
end

function LSTM(rng::AbstractRNG, alphabet::Int, hidden::Int)
    weights(dims::Int...) = randn(rng, Float32, dims) ./ sqrt(Float32(hidden))
    remembering = repeat(Float32[0, 1, 0, 0]; inner = hidden)
    return LSTM(
        weights(4hidden, alphabet), weights(4hidden, hidden), remembering, weights(alphabet, hidden), zeros(alphabet),
    )
end

parameters(model::LSTM)::Tuple = ntuple(i -> getfield(model, i), fieldcount(LSTM))

sigmoid(x::Float32)::Float32 = (1 + tanh(x / 2)) / 2

one_hot(model::LSTM, tokens::AbstractVector{Int})::Matrix{Float32} = axes(model.input, 2) .== tokens'

"The hidden state and the cell of `count` passages that have not begun."
blank_state(model::LSTM, count::Int)::Tuple = ntuple(_ -> zeros(Float32, size(model.recurrent, 2), count), 2)

"Take in a token of each passage. Return the new state, and the logits of the tokens that may follow."
function advance(model::LSTM, (hidden, cell)::Tuple, tokens::AbstractVector{Int})::Tuple
    gates = model.input * one_hot(model, tokens) .+ model.recurrent * hidden .+ model.gate_bias
    gate(k::Int) = view(reshape(gates, :, 4, length(tokens)), :, k, :)
    cell = sigmoid.(gate(1)) .* tanh.(gate(3)) .+ sigmoid.(gate(2)) .* cell
    hidden = sigmoid.(gate(4)) .* tanh.(cell)
    return (hidden, cell), model.output * hidden .+ model.output_bias
end

"The mean cross-entropy of each token after the first, in nats. A passage is a row."
function surprise(model::LSTM, passages::Matrix{Int})::Float32
    state, total = blank_state(model, size(passages, 1)), 0.0f0
    for t in 2:size(passages, 2)
        state, logits = advance(model, state, passages[:, t-1])
        shifted = logits .- maximum(logits; dims = 1)
        total += sum(log, sum(exp, shifted; dims = 1)) - sum(shifted .* one_hot(model, passages[:, t]))
    end
    return total / (length(passages) - size(passages, 1))
end

function learn!(model::LSTM, adam::Adam, passages::Matrix{Int})::Float32
    value, (gradient, _) = Offload.value_and_gradient(surprise, model, passages; wrt = 1)
    update!(adam, parameters(model), Tuple(gradient), step -> 0.01f0 / (1 + step / 1000))
    return value
end

"`count` tokens that follow `token`."
function compose(model::LSTM, token::Int, count::Int, temperature::Float32, rng::AbstractRNG)::Vector{Int}
    state, tokens = blank_state(model, 1), zeros(Int, count)
    for i in 1:count
        state, logits = advance(model, state, [token])
        token = tokens[i] = sample(rng, vec(logits), temperature)
    end
    return tokens
end

"The characters that a file has, and its text as positions among them."
function read_text(path::String)::Tuple{Vector{Char},Vector{Int}}
    isfile(path) || throw(ArgumentError("there is no file $path"))
    text = collect(chopprefix(read(path, String), "\ufeff"))
    all(isvalid, text) && '\0' ∉ text || throw(ArgumentError("$path is not text in UTF-8"))
    length(text) > SPAN || throw(ArgumentError("$path has $(length(text)) characters, and needs more than $SPAN"))
    alphabet = sort!(unique(text))
    return alphabet, [searchsortedfirst(alphabet, character) for character in text]
end

"A model on the device, and the loss before each step."
function train(rng::AbstractRNG, tokens::Vector{Int}, alphabet::Int, hidden::Int, steps::Int)::Tuple
    start = LSTM(rng, alphabet, hidden)
    model, adam = to_device(start), to_device(Adam(parameters(start)))
    losses = map(1:steps) do step
        loss = @offload learn!(model, adam, tokens[rand(rng, 1:length(tokens)-SPAN, PASSAGES) .+ (0:SPAN)'])
        show_progress(step, steps, @sprintf("%.2f bits a character", loss / log(2)))
        loss
    end
    return model, losses
end

function imitate(path::String; steps::Int, hidden::Int, characters::Int, temperature::Float32, seed::Int)::Nothing
    min(steps, hidden, characters) > 0 || throw(ArgumentError("steps, hidden and characters must be positive"))
    check_temperature(temperature)
    rng = Xoshiro(seed)
    alphabet, tokens = read_text(path)
    model, _ = train(rng, tokens, length(alphabet), hidden, steps)
    written = to_host(@offload compose(model, tokens[1], characters, temperature, rng))
    println("\n", String(alphabet[[tokens[1]; written]]))
end

function main(arguments::Vector{String})::Int
    usage = "char_lstm.jl TEXT [--steps 2000] [--hidden 128] [--characters 400] [--temperature 0.7] [--seed N]"
    defaults = (; steps = 2000, hidden = 128, characters = 400, temperature = 0.7f0, seed = 1)
    return run_command(imitate, usage, arguments; defaults...)
end

abspath(PROGRAM_FILE) == @__FILE__() && exit(main(ARGS))
