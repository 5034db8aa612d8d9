# Graphs, dictionaries and recursion.

random_graph(rng::Xoshiro, n::Int)::Vector{Vector{Int}} = [rand(rng, 1:n, rand(rng, 2:6)) for _ in 1:n]

function breadth_first(graph::Vector{Vector{Int}}, start::Int)
    depth, queue = fill(-1, length(graph)), [start]
    depth[start] = 0
    while !isempty(queue)
        node = popfirst!(queue)
        for next in graph[node]
            depth[next] < 0 || continue
            depth[next] = depth[node] + 1
            push!(queue, next)
        end
    end
    return depth
end
program(rng -> (random_graph(rng, 5000), 1), breadth_first)

function visit!(order::Vector{Int}, seen::Vector{Bool}, graph::Vector{Vector{Int}}, node::Int)
    seen[node] = true
    foreach(next -> seen[next] || visit!(order, seen, graph, next), graph[node])
    return push!(order, node)
end
depth_first(graph::Vector{Vector{Int}}) = visit!(Int[], fill(false, length(graph)), graph, 1)
program(rng -> (random_graph(rng, 2000),), depth_first)

function dijkstra(weights::Matrix{Float64})
    n = size(weights, 1)
    distance, open = [0.0; fill(Inf, n - 1)], Set(1:n)
    while !isempty(open)
        node = argmin(i -> distance[i], open)
        delete!(open, node)
        distance .= min.(distance, distance[node] .+ weights[:, node])
    end
    return distance
end
program(rng -> (rand(rng, 300, 300),), dijkstra)

function kruskal(edges::Vector{Tuple{Float64,Int,Int}}, n::Int)
    parent, tree = collect(1:n), Tuple{Int,Int}[]
    root(i::Int) = parent[i] == i ? i : (parent[i] = root(parent[i]))
    for (_, a, b) in sort(edges)
        root(a) == root(b) && continue
        parent[root(a)] = root(b)
        push!(tree, (a, b))
    end
    return tree
end
program(rng -> ([(rand(rng), rand(rng, 1:500), rand(rng, 1:500)) for _ in 1:3000], 500), kruskal)

function topological_order(graph::Vector{Vector{Int}})
    waiting = zeros(Int, length(graph))
    foreach(targets -> waiting[targets] .+= 1, graph)
    ready, order = findall(iszero, waiting), Int[]
    while !isempty(ready)
        push!(order, pop!(ready))
        for next in graph[last(order)]
            (waiting[next] -= 1) == 0 && push!(ready, next)
        end
    end
    return order
end
program(rng -> ([unique(rand(rng, i:1000, min(3, 1000 - i)) .+ 1) ∩ (1:1000) for i in 1:1000],), topological_order)

function triangles(graph::Vector{Vector{Int}})
    sets = map(Set, graph)
    return sum(length(sets[a] ∩ sets[b]) for a in eachindex(graph) for b in graph[a])
end
program(rng -> (random_graph(rng, 400),), triangles)

function page_rank(links::Dict{String,Vector{String}})
    rank = Dict(page => 1.0 for page in keys(links))
    for _ in 1:10
        next = Dict(page => 0.15 for page in keys(links))
        for (page, targets) in links, target in targets
            next[target] += 0.85 * rank[page] / length(targets)
        end
        rank = next
    end
    return rank
end
program(rng -> (Dict("p$i" => ["p$j" for j in js] for (i, js) in enumerate(random_graph(rng, 300))),), page_rank)

function flood(grid::Matrix{Bool})
    label, count = zeros(Int, size(grid)), 0
    for start in findall(grid)
        label[start] == 0 || continue
        stack = [start]
        label[start] = count += 1
        while !isempty(stack)
            here = pop!(stack)
            for step in CartesianIndex.(((1, 0), (-1, 0), (0, 1), (0, -1)))
                get(grid, here + step, false) && label[here + step] == 0 || continue
                label[here + step] = count
                push!(stack, here + step)
            end
        end
    end
    return label
end
program(rng -> (rand(rng, Bool, 100, 100),), flood)

function group(xs::Vector{Int})
    groups = Dict{Int,Vector{Int}}()
    for x in xs
        push!(get!(groups, x % 7, Int[]), x)
    end
    return groups
end
program(rng -> (rand(rng, 1:1000, 200),), group)

function tally(n::Int)
    counts = Dict{Int,Int}()
    for i in 1:n
        key = i * 2654435761 % 100_003
        counts[key] = get(counts, key, 0) + 1
    end
    return length(counts)
end
program(_ -> (10^6,), tally)

function group_means(keys::Vector{Symbol}, rows::Matrix{Float64})
    return Dict(key => mean(rows[:, keys .== key]; dims = 2) for key in unique(keys))
end
program(rng -> (rand(rng, [:a, :b, :c, :d], 2000), rand(rng, 20, 2000)), group_means)

function inner_join(left::Vector{Pair{Int,Float64}}, right::Vector{Pair{Int,Float64}})
    index = Dict(right)
    return [(key, value * index[key]) for (key, value) in left if haskey(index, key)]
end
program(rng -> ([rand(rng, 1:4000) => rand(rng) for _ in 1:3000], [i => rand(rng) for i in 1:2000]), inner_join)

function least_recently_used(requests::Vector{Int}, capacity::Int)
    used, misses = Dict{Int,Int}(), 0
    for (time, page) in enumerate(requests)
        misses += !haskey(used, page)
        used[page] = time
        length(used) > capacity && delete!(used, argmin(used))
    end
    return misses
end
program(rng -> (rand(rng, 1:60, 3000), 30), least_recently_used)

function sparse_life(cells::Set{Tuple{Int,Int}}, generations::Int)
    for _ in 1:generations
        around = Dict{Tuple{Int,Int},Int}()
        for (x, y) in cells, dx in -1:1, dy in -1:1
            dx == dy == 0 || (around[(x + dx, y + dy)] = get(around, (x + dx, y + dy), 0) + 1)
        end
        cells = Set(cell for (cell, n) in around if n == 3 || (n == 2 && cell in cells))
    end
    return cells
end
program(_ -> (Set([(1, 0), (2, 0), (0, 1), (1, 1), (1, 2)]), 100), sparse_life)

function collatz_lengths(n::Int)
    known = Dict(1 => 1)
    steps(k::Int) = haskey(known, k) ? known[k] : (known[k] = 1 + steps(iseven(k) ? k ÷ 2 : 3k + 1))
    return map(steps, 1:n)
end
program(_ -> (3000,), collatz_lengths)

function cell_list(points::Matrix{Float64}, reach::Float64)
    cells = Dict{Vector{Int},Vector{Int}}()
    for i in axes(points, 2)
        push!(get!(Vector{Int}, cells, floor.(Int, points[:, i] ./ reach)), i)
    end
    return sum(norm(points[:, i] - points[:, j]) < reach for members in values(cells) for i in members, j in members)
end
program(rng -> (rand(rng, 3, 1000), 0.2), cell_list)

function quicksort(xs::Vector{Float64})
    length(xs) <= 1 && return xs
    pivot = xs[1]
    return [quicksort(filter(<(pivot), xs)); filter(==(pivot), xs); quicksort(filter(>(pivot), xs))]
end
program(rng -> (rand(rng, 3000),), quicksort)

function grow_tree(X::Matrix{Float64}, y::Vector{Float64}, depth::Int)
    (depth == 0 || length(y) < 8) && return mean(y)
    spread(side::BitVector) = any(side) ? sum(abs2, y[side] .- mean(y[side])) : 0.0
    sides = [X[:, j] .< mean(X[:, j]) for j in axes(X, 2)]
    feature = argmin([spread(side) + spread(.!side) for side in sides])
    left = sides[feature]
    return (feature, grow_tree(X[left, :], y[left], depth - 1), grow_tree(X[.!left, :], y[.!left], depth - 1))
end
program(rng -> (rand(rng, 1000, 6), rand(rng, 1000), 5), grow_tree)

function queens(n::Int, placed::Vector{Int} = Int[])
    length(placed) == n && return 1
    is_safe(q::Int) = all(q != p && abs(q - p) != length(placed) + 1 - i for (i, p) in enumerate(placed))
    return sum((queens(n, [placed; q]) for q in 1:n if is_safe(q)); init = 0)
end
program(_ -> (7,), queens)

function permutations(xs::Vector{Int})
    isempty(xs) && return [Int[]]
    return [[x; rest] for x in xs for rest in permutations(filter(!=(x), xs))]
end
program(_ -> (collect(1:6),), permutations)

mutable struct Node
    const key::Float64
    left::Union{Node,Nothing}
    right::Union{Node,Nothing}
end
insert(::Nothing, key::Float64) = Node(key, nothing, nothing)
function insert(node::Node, key::Float64)
    key < node.key ? (node.left = insert(node.left, key)) : (node.right = insert(node.right, key))
    return node
end
height(node::Union{Node,Nothing}) = node === nothing ? 0 : 1 + max(height(node.left), height(node.right))
search_tree(keys::Vector{Float64}) = height(foldl(insert, keys; init = nothing))
program(rng -> (rand(rng, 3000),), search_tree)

function huffman(weights::Vector{Float64})
    trees = Any[(weight, i) for (i, weight) in enumerate(weights)]
    while length(trees) > 1
        sort!(trees; by = first, rev = true)
        a, b = pop!(trees), pop!(trees)
        push!(trees, (a[1] + b[1], Any[a[2], b[2]]))
    end
    return only(trees)[2]
end
program(rng -> (rand(rng, 100),), huffman)
