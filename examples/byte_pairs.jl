# GPT-2's tokenizer: byte-pair encoding (Sennrich et al., 2016) of UTF-8. Tokens count from 1.

"A merge joins two tokens that are side by side. That of the lowest rank goes first."
const Merge = @NamedTuple{rank::Int, token::Int}

struct Tokenizer
    spellings::Vector{Vector{UInt8}}
    byte_tokens::Vector{Int}
    merges::Dict{Tuple{Int,Int},Merge}
    end_token::Int
end

const END_OF_TEXT = "<|endoftext|>"

"No token spans two of these."
const WORD = r"'(?:[stmd]|re|ve|ll)| ?(?:\pL+|\pN+|[^\s\pL\pN]+)|\s+(?!\S)|\s+"

"The character that stands for each byte in the files: itself if that is visible, or else the next from U+0100."
function byte_characters()::Vector{Char}
    is_hidden(byte::Int) = byte <= 0x20 || 0x7f <= byte <= 0xa0 || byte == 0xad
    return [Char(is_hidden(byte) ? 255 + count(is_hidden, 0:byte) : byte) for byte in 0:255]
end

"From a vocab.json and a merges.txt."
function Tokenizer(vocabulary_path::String, merges_path::String)
    damaged(problem::String) = throw(ArgumentError("$vocabulary_path or $merges_path is damaged: $problem"))
    tokens = Dict(word => something(tryparse(Int, id), -1) + 1 for (word, id) in json_scalars(vocabulary_path))
    isperm(collect(values(tokens))) || damaged("the tokens are not numbered in turn")
    token(word::AbstractString) = get(() -> damaged("there is no token $(repr(word))"), tokens, word)

    merges = Dict{Tuple{Int,Int},Merge}()
    for (rank, line) in enumerate(eachline(merges_path))
        halves = split(line)
        (isempty(halves) || startswith(line, "#version")) && continue
        length(halves) == 2 || damaged("merge $rank is not two tokens")
        merges[(token(halves[1]), token(halves[2]))] = (; rank, token = token(join(halves)))
    end

    characters = byte_characters()
    bytes = Dict(zip(characters, 0x00:0xff))
    byte_tokens = token.(string.(characters))
    made = BitSet([byte_tokens; [merge.token for merge in values(merges)]])
    spellings = Vector{Vector{UInt8}}(undef, length(tokens))
    for (word, i) in tokens
        i in made || occursin(r"^<.+>$", word) || damaged("no merge makes $(repr(word))")
        spellings[i] = i in made ? [bytes[character] for character in word] : codeunits(word)
    end
    return Tokenizer(spellings, byte_tokens, merges, token(END_OF_TEXT))
end

function encode_word(tokenizer::Tokenizer, word::AbstractString)::Vector{Int}
    tokens = [tokenizer.byte_tokens[byte + 1] for byte in codeunits(word)]
    none = Merge((typemax(Int), 0))
    while length(tokens) > 1
        merge, i = findmin(i -> get(tokenizer.merges, (tokens[i], tokens[i+1]), none), 1:length(tokens)-1)
        merge == none && break
        splice!(tokens, i:i+1, merge.token)
    end
    return tokens
end

function encode(tokenizer::Tokenizer, text::String)::Vector{Int}
    isvalid(text) || throw(ArgumentError("the text is not UTF-8"))
    tokens = Int[]
    for (i, document) in enumerate(eachsplit(text, END_OF_TEXT))
        i > 1 && push!(tokens, tokenizer.end_token)
        foreach(word -> append!(tokens, encode_word(tokenizer, word.match)), eachmatch(WORD, document))
    end
    return tokens
end

"A token may hold part of a character. One that is left unfinished becomes U+FFFD."
function decode(tokenizer::Tokenizer, tokens::AbstractVector{Int})::String
    text = String([byte for token in tokens for byte in tokenizer.spellings[token]])
    return map(character -> isvalid(character) ? character : '\ufffd', text)
end
