# What the generator adds for programs whose sizes change: vectors that grow, a Dict, a Set, a ragged vector, recursion,
# and the argument `open`, which has another length in each call.

"Calls `f` to a depth that depends on `n`, before and after it calls itself."
descend(f, n) = n <= 0 ? 0 : f(n) + descend(f, n - 2) - (n % 5 == 0 ? descend(f, n - 9) : f(-n))

merge!(LEAVES, Dict(
    :list => [3 => "stack", 2 => "queue"],
    :sequence => [2 => "stack", 2 => "queue", 3 => "open", 1 => "a"],
    :many => [1 => "1:mod(i, 40)", 1 => "open", 1 => "1:mod(7j, 90)"],
))

const GROWTH_EXPRESSIONS = Dict{Symbol,Vector}(
    :int => [
        4 => "length(<sequence>)", 3 => "sum(<sequence>)", 3 => "get(<sequence>, <int>, 7)", 1 => "<sequence>[<index>]",
        1 => "maximum(<sequence>; init = 0)", 1 => "count(isodd, <sequence>)", 3 => "get(table, <int>, 1)",
        1 => "foldl((h, e) -> 3h + e, keys(table); init = 0)", 1 => "length(seen)", 1 => "length(lists)",
    ],
    :bool => [3 => "isempty(<list>)", 2 => "(<int> in seen)", 1 => "haskey(table, <int>)", 1 => "(<int> in <sequence>)",
              1 => "(<list> === <list>)"],
    :list => [4 => "lists[mod1(<int>, length(lists))]", 1 => "(<bool> ? <list> : <list>)", 1 => "copy(<sequence>)",
              1 => "fill(<int>, mod(<int>, 9))", 1 => "filter(isodd, <sequence>)", 1 => "(<sequence> .+ <int>)",
              0.5 => "vcat(<list>, <list>)", 0.5 => "sort(<list>)", 0.5 => "collect(seen)"],
    :sequence => [3 => "<list>", 1 => "reverse(open)", 1 => "cumsum(open)", 1 => "(open .* <int>)"],
    :any => [3 => "<list>", 1 => "lists", 1 => "table"],
)

const GROWTH_STATEMENTS = [
    40 => "push!(<list>, <int>)", 8 => "pushfirst!(<list>, <int>)", 8 => "isempty(stack) || (k += pop!(stack))",
    8 => "isempty(queue) || (k -= popfirst!(queue))", 2 => "j += pop!(<list>)", 3 => "insert!(<list>, <index>, <int>)",
    3 => "append!(<list>, <ints>)", 2 => "empty!(<list>)", 2 => "filter!(isodd, <list>)", 6 => "stack = <list>",
    3 => "stack, queue = queue, stack", 4 => "<sequence> .+= <int>", 3 => "<sequence>[<index>] = <int>",
    12 => "table[<int>] = <int>", 3 => "delete!(table, <int>)", 8 => "push!(seen, <int>)", 10 => "push!(lists, <list>)",
    3 => "lists[mod1(<int>, length(lists))] = <list>",
]

const GROWTH_COMPOUNDS = [
    24 => "for n@ in <many>\n<block>\nend",
    8 => "g@ = <closure>\nk += descend(g@, mod(<int>, 30))",
]
