# Strings and files.

random_words(rng::Xoshiro, n::Int)::Vector{String} = [String(rand(rng, 'a':'e', rand(rng, 2:5))) for _ in 1:n]
random_text(rng::Xoshiro, n::Int)::String = join(random_words(rng, n), " ")

function word_counts(text::String)
    counts = Dict{String,Int}()
    foreach(word -> counts[word] = get(counts, word, 0) + 1, eachsplit(text))
    return first(sort!(collect(counts); by = pair -> (-pair[2], pair[1])), 10)
end
program(rng -> (random_text(rng, 5000),), word_counts)

function parse_table(text::String)
    table = stack(parse.(Float64, split(line, ',')) for line in split(text, '\n'))
    return (table .- mean(table; dims = 2)) ./ std(table; dims = 2)
end
program(rng -> (join((join(rand(rng, 12), ',') for _ in 1:500), '\n'),), parse_table)

function edit_distances(words::Vector{String}, query::String)
    return map(words) do word
        row = collect(0:length(query))
        for (i, a) in enumerate(word)
            diagonal, row[1] = row[1], i
            for (j, b) in enumerate(query)
                diagonal, row[j + 1] = row[j + 1], min(row[j] + 1, row[j + 1] + 1, diagonal + (a != b))
            end
        end
        row[end]
    end
end
program(rng -> (random_words(rng, 2000), "abcdeab"), edit_distances)

function anagrams(words::Vector{String})
    return mergewith(vcat, (Dict(String(sort(collect(word))) => [word]) for word in words)...)
end
program(rng -> (random_words(rng, 300),), anagrams)

function term_weights(documents::Vector{String})
    words = map(split, documents)
    index = Dict(word => i for (i, word) in enumerate(unique(Iterators.flatten(words))))
    counts = zeros(length(index), length(documents))
    for (j, document) in enumerate(words), word in document
        counts[index[word], j] += 1
    end
    weights = counts .* log.(length(documents) ./ sum(>(0), counts; dims = 2))
    return weights' * weights
end
program(rng -> ([random_text(rng, 100) for _ in 1:60],), term_weights)

function merge_pairs(text::String, merges::Int)
    tokens = string.(collect(text))
    for _ in 1:merges
        counts = Dict{String,Int}()
        foreach((a, b) -> counts[a * b] = get(counts, a * b, 0) + 1, tokens, tokens[2:end])
        best, merged = argmax(counts), String[]
        for token in tokens
            !isempty(merged) && merged[end] * token == best ? (merged[end] = best) : push!(merged, token)
        end
        tokens = merged
    end
    return tokens
end
program(rng -> (random_text(rng, 500), 10), merge_pairs)

function log_levels(lines::Vector{String})
    found = filter(!isnothing, match.(r"(\w+) took (\d+) ms", lines))
    return quantile([parse(Int, m[2]) for m in found], [0.5, 0.99])
end
program(rng -> (["$word took $(rand(rng, 1:999)) ms" for word in random_words(rng, 2000)],), log_levels)

function calculator(source::String)
    stack = Float64[]
    for token in split(source)
        push!(stack, token == "+" ? pop!(stack) + pop!(stack) : token == "*" ? pop!(stack) * pop!(stack) :
                     parse(Float64, token))
    end
    return only(stack)
end
program(rng -> ("1 " * join(("$(rand(rng)) $(rand(rng, ("+", "*")))" for _ in 1:2000), " "),), calculator)

function format_rows(table::Matrix{Float64})
    out = IOBuffer()
    for row in eachrow(table)
        join(out, round.(row ./ sum(row); digits = 3), '\t')
        println(out)
    end
    return String(take!(out))
end
program(rng -> (rand(rng, 100, 300),), format_rows)

function compress(text::String)
    codes, word, out = Dict(string(c) => Int(c) for c in ' ':'z'), "", Int[]
    for c in text
        if !haskey(codes, word * c)
            push!(out, codes[word])
            codes[word * c], word = length(codes) + 32, ""
        end
        word *= c
    end
    return out
end
program(rng -> (random_text(rng, 2000),), compress)

function common_kmers(genome::String, k::Int)
    return length(Set(genome[i:i+k-1] for i in 1:length(genome)-k+1))
end
program(rng -> (String(rand(rng, "ACGT", 10_000)), 6), common_kmers)

"Reads each batch from disk, and stops early."
function train_from_files(W1::Matrix{Float32}, W2::Matrix{Float32}, files::Vector{String})
    W1, W2, history = copy(W1), copy(W2), Float32[]
    for _ in 1:3, file in files
        x = read!(file, Matrix{Float32}(undef, size(W1, 2), 256))
        h = tanh.(W1 * x)
        miss = (W2 * h .- x) ./ length(x)
        W1 .-= 0.1f0 .* (((W2' * miss) .* (1 .- h .^ 2)) * x')
        W2 .-= 0.1f0 .* (miss * h')
        push!(history, sum(abs2, miss))
        last(history) < 0.1f0 * first(history) && break
    end
    return history
end
program(train_from_files) do rng
    files = [tempname() for _ in 1:8]
    foreach(file -> write(file, rand(rng, Float32, 784, 256)), files)
    (randn(rng, Float32, 512, 784) ./ 28, randn(rng, Float32, 784, 512) ./ 23, files)
end
