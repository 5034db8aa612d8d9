# Random programs that are well typed and end. Every array's size is static, except in those of growth.jl.
#
# A production is `weight => text`. In the text, `<sort>` is a hole, and `@` is a suffix that makes a name unique.
# Floats meet only operations that IEEE 754 rounds exactly, and no sum of unspecified order, so results are identical.

"Productions without holes, for when the depth is used up. The first of a sort is what the shrinker tries."
const LEAVES = Dict{Symbol,Vector}(
    :int => [2 => "1", 1 => "0", 2 => "2", 1 => "3", 1 => "(-1)", 4 => "i", 3 => "j", 4 => "k", 1 => "r[]",
             1 => "s.count"],
    :index => [2 => "1", 2 => "2", 1 => "3", 1 => "INTS ÷ 2"],
    :float => [1 => "1.0", 1 => "0.0", 1 => "2.5", 3 => "x", 3 => "y"],
    :bool => [1 => "true", 1 => "false", 4 => "p", 3 => "q", 3 => "(i > 1)", 3 => "isodd(j)", 2 => "(k < j)"],
    :ints => [3 => "a", 2 => "b", 3 => "c", 1 => "s.data"],
    :vector => [1 => "a", 1 => "b", 1 => "c"],
    :floats => [1 => "u", 1 => "v"],
    :record => [1 => "s", 1 => "t"],
    :mixed => [1 => "nothing", 2 => "w", 1 => "i", 1 => "x"],
    :row => [1 => "1", 1 => "2", 1 => "3"],
    :mask => [1 => "isodd.(a)", 1 => "(c .> 2)"],
    :positions => [1 => "INTS:-1:1", 1 => "mod1.(b, INTS)"],
    :window => [1 => "view(a, 1:2)", 1 => "view(c, 2:3)"],
    :function => [1 => "identity", 1 => "abs", 2 => "h"],
    :any => [1 => "nothing", 1 => "k", 1 => "a"],
    :int_name => [1 => "i", 1 => "j", 2 => "k"],
    :ints_name => [1 => "a", 1 => "b", 1 => "c"],
    :range => [2 => "1:2", 1 => "1:3", 2 => "1:9", 2 => "1:INTS", 1 => "INTS:-1:2", 1 => "1:0"],
)

const EXPRESSIONS = Dict{Symbol,Vector}(
    :int => [
        6 => "(<int> + <int>)", 3 => "(<int> - <int>)", 2 => "(<int> * <int>)", 1 => "xor(<int>, <int>)",
        1 => "min(<int>, <int>)", 1 => "abs(<int>)", 1 => "(<int> >> 1)", 1 => "(<int> % 3)",
        0.5 => "div(<int>, <int>)", 0.3 => "(<int> << <int>)", 0.3 => "Int(<float>)", 1 => "Int(<bool>)",
        2 => "(<bool> ? <int> : <int>)",
        8 => "<vector>[<index>]", 1 => "M[<index>, mod1(<int>, 3)]", 2 => "sum(<vector>)", 0.5 => "maximum(<vector>)",
        2 => "<record>.count", 1 => "(w isa Int ? w : <int>)", 0.5 => "(<int>, <int>, <int>)[<index>]",
        0.5 => "something(findfirst(>(2), <ints>), 0)", 0.5 => "count(>(0), <floats>)", 0.5 => "(<int_name> += 1)",
        1 => "tuples[<index>][1]", 1 => "something(holes[<index>], <int>)", 1 => "<function>(<int>)",
        0.5 => "Int(<int> % UInt8)", 0.5 => "sum(<vector>[<mask>])", 0.5 => "sum(<window>)", 0.3 => "argmax(<ints>)",
        0.3 => "gcd(<int> % 99, 12)",
    ],
    :index => [6 => "mod1(<int>, INTS)", 2 => "clamp(<int>, 1, 3)", 1 => "<int>"],
    :float => [
        3 => "(<float> + <float>)", 2 => "(<float> - <float>)", 2 => "(<float> * <float>)", 1 => "(-<float>)",
        1 => "max(<float>, <float>)", 0.4 => "sqrt(<float>)", 0.5 => "(<float> / <float>)", 2 => "Float64(<int>)",
        3 => "<floats>[mod1(<int>, FLOATS)]", 1 => "<floats>[<int>]", 1 => "(<bool> ? <float> : <float>)",
        0.4 => "exp(<float>)", 0.3 => "log(abs(<float>))", 0.3 => "sin(<float>)", 0.2 => "tanh(<float>)",
        0.1 => "cos(<float>)", 0.1 => "atan(<float>, <float>)", 0.2 => "(abs(<float>)^<float>)",
        0.2 => "fma(<float>, <float>, <float>)", 0.1 => "log1p(<float>)", 0.1 => "hypot(<float>, <float>)",
        0.5 => "minimum(<floats>)", 1 => "(w === nothing ? <float> : w + <float>)",
    ],
    :bool => [
        5 => "(<int> < <int>)", 2 => "(<int> == <int>)", 2 => "iseven(<int>)", 2 => "(<float> <= <float>)",
        1 => "(<bool> && <bool>)", 1 => "(<bool> || <bool>)", 1 => "!<bool>", 1 => "(<mixed> isa Int)",
        1 => "(<mixed> === nothing)", 1 => "(<ints> === <ints>)", 0.5 => "(<record> === <record>)",
        0.5 => "any(<(0), <vector>)", 0.3 => "(<ints> == <ints>)",
    ],
    :ints => [
        3 => "(<bool> ? <ints> : <ints>)", 2 => "copy(<vector>)", 2 => "(<vector> .+ <int>)",
        2 => "(<vector> .- <vector>)", 1 => "fill(<int>, INTS)", 2 => "<record>.data", 0.5 => "reverse(<ints>)",
        0.5 => "M[:, mod1(<int>, 3)]", 0.3 => "cumsum(<ints>)", 2 => "rows[<row>]",
        0.7 => "(<ints>, <ints>, <ints>)[<row>]", 0.5 => "<vector>[<positions>]",
        0.5 => "identity(ifelse.(<mask>, <vector>, <int>))",
        0.3 => "[<int>; <ints>[2:end]]", 0.3 => "sort(<ints>)", 0.3 => "vec(sum(M; dims = 2))",
    ],
    :vector => [6 => "<ints>", 1 => "view(M, :, mod1(<int>, 3))", 1 => "view(<ints>, INTS:-1:1)",
                0.5 => "view(<ints>, :)"],
    :floats => [2 => "(<bool> ? <floats> : <floats>)", 1 => "copy(<floats>)", 2 => "(<floats> .* <float> .+ <floats>)",
                1 => "zeros(FLOATS)", 0.4 => "map(exp, <floats>)", 0.2 => "map(sin, <floats>)",
                0.2 => "map(log ∘ abs, <floats>)"],
    :row => [1 => "mod1(<int>, 3)"],
    :mask => [2 => "(<vector> .> <int>)", 1 => "map(isodd, <vector>)", 1 => "(<mask> .| <mask>)"],
    :positions => [1 => "mod1.(<vector>, INTS)"],
    :window => [1 => "view(<ints>, <index> .+ (0:1))", 1 => "view(M, <index>, 1:2)", 1 => "<ints>[<index> .+ (0:1)]"],
    :function => [1 => "(<bool> ? <function> : <function>)", 1 => "Base.Fix1(+, <int>)", 1 => "Base.Fix2(max, <int>)"],
    :record => [1 => "(<bool> ? <record> : <record>)", 1 => "Record(<int>, <ints>, <mixed>)"],
    :mixed => [2 => "<int>", 2 => "<float>", 2 => "(<bool> ? <mixed> : <mixed>)", 1 => "<record>.extra",
               1 => "holes[<index>]", 1 => "(w === nothing ? 0 : w + 1)"],
    :any => [2 => "<int>", 1 => "<mixed>", 2 => "<ints>", 1 => "<record>", 1 => "<vector>", 1 => "(<int>, <floats>)"],
    :range => [4 => "1:mod(<int>, 9)", 1 => "mod1(<int>, 3):INTS", 1 => "mod(<int>, 9):-2:0", 1 => "eachindex(<ints>)",
               2 => "<vector>"],
)

const SIMPLE_STATEMENTS = [
    5 => "<int_name> = <int>", 5 => "<int_name> += <int>", 1 => "x = <float>", 2 => "y += <float>", 1 => "p = <bool>",
    1 => "q = <bool>", 3 => "w = <mixed>", 1 => "i, k = k, i",
    5 => "<ints_name> = <ints>", 1 => "a, b = b, a", 1 => "b, c = c, b", 1 => "u, v = v, u", 1 => "u = <floats>",
    6 => "<vector>[<index>] = <int>", 3 => "<vector>[<index>] += <int>", 1 => "M[<index>, <index>] = <int>",
    2 => "<floats>[mod1(<int>, FLOATS)] = <float>", 2 => "<vector> .= <vector> .+ <int>",
    1 => "<ints_name> .+= <vector>", 1 => "<floats> .= <floats> .- <float>", 1 => "fill!(<vector>, <int>)",
    0.5 => "copyto!(<ints>, <ints>)",
    1 => "view(<ints>, 2:INTS) .= view(<ints>, 1:INTS-1)", 0.5 => "<ints>[1:2] = <ints>[2:3]",
    0.5 => "M .+= <vector>", 0.3 => "reverse!(<ints>)", 0.3 => "vec(M)[<index>] = <int>",
    2 => "<record>.count += <int>", 2 => "<record>.data = <ints>", 1 => "<record>.extra = <mixed>",
    1 => "s = <record>", 1 => "t = <record>", 0.5 => "s, t = t, s", 2 => "r[] += <int>", 0.5 => "r = Ref(<int>)",
    1 => "<bool> && return <any>", 1 => "<bool> && throw(Failure(<int>, <ints>))",
    0.3 => "<bool> && error(\"stop\")", 2 => "rows[<row>] = <ints>", 1 => "h = <function>",
    1 => "tuples[<index>] = (<int>, <float>)", 1 => "holes[<index>] = <bool> ? nothing : <int>",
    1 => "<ints>[<mask>] .= <int>", 1 => "<ints>[<positions>] = copy(<ints>)", 1 => "<window> .= <window>",
    0.5 => "map!(<function>, <ints>, <ints>)",
]

"Added to those for a program that is to be differentiated."
const FLOAT_STATEMENTS = [
    25 => "y = <float> * <float> + y", 10 => "x = sin(<float>) + <float>", 5 => "y += sum(abs2, <floats>)",
    30 => "<floats>[mod1(<int>, FLOATS)] += <float> * <floats>[mod1(<int>, FLOATS)]",
    8 => "<floats> .= <floats> .* <float> .+ <floats>", 5 => "u = <floats> .* <floats>", 4 => "u, v = v, u",
    4 => "x *= tuples[<index>][2]", 4 => "tuples[<index>] = (<int>, <float> * x)", 3 => "y += asinh(<float>)",
    4 => "<floats>[mod1.(<ints>[1:3], FLOATS)] = <floats>[1:3] .* x", 3 => "u .= reverse(<floats>) .* y",
    3 => "v = map(e -> e > 1 ? log(e) * x : e * e, <floats>)", 3 => "w = <float> * x",
]

"Added to those for a program that is to be split into sections. `host` is the identity, through C."
const HOST_STATEMENTS = [
    8 => "<int_name> = host(<int>)", 6 => "<ints_name> = host(<ints>)", 3 => "w = host(<mixed>)",
    3 => "host(<vector>)[<index>] = <int>", 2 => "s = host(<record>)", 6 => "note(<any>)", 3 => "<bool> && note(<int>)",
    6 => "println(<int>, ' ', <float>)", 2 => "<bool> && println(<ints>)", 2 => "k = ndigits(big(<int>)^3)",
    2 => "k += length(string(<int>))", 2 => "k += length(Dict(<int> => 1, <int> => 2))",
    3 => "<ints_name> = <ints> .+ length(note(<ints>))",
]

const COMPOUND_STATEMENTS = [
    4 => "if <bool>\n<block>\nend",
    4 => "if <bool>\n<block>\nelse\n<block>\nend",
    8 => "for n@ in <range>\n<block>\nend",
    3 => "fuel@ = 0\nwhile <bool> && (fuel@ += 1) < 9\n<block>\nend",
    1 => "fuel@ = mod(<int>, 9)\nwhile true\n    (fuel@ -= 1) < 0 && break\n<block>\nend",
    1.5 => "try\n<block>\ncatch\n<block>\nend",
    1 => "try\n<block>\ncatch e@\n    e@ isa Failure || rethrow()\n    k += e@.code\n    c = e@.data\n<block>\nend",
    0.5 => "try\n<block>\ncatch e@\n    e@ isa BoundsError || rethrow()\n<block>\nend",
    1 => "try\n<block>\nfinally\n    <cleanup>\nend",
    0.5 => "try\n<block>\ncatch\n    k -= 1\nelse\n<block>\nend",
    1 => "for z@ in rows\n<block>\nend",
    1 => "for _ in <range>, n@ in <range>\n<block>\nend",
    1 => "for (n@, _) in enumerate(<vector>)\n<block>\nend",
    1 => "let n@ = <int>\n<block>\nend",
    1 => "let z@ = <vector>\n<block>\nend",
    2 => "g@ = <closure>\nlet\n<block>\nend",
]

"The name that a production binds for its last hole is a prefix and a number. These are the uses of each, as `#`."
const USES = Dict{Char,Vector}(
    'n' => [:int => (8 => "#"), :index => (6 => "#")],
    'z' => [:vector => (6 => "#")],
    'g' => [:int => (8 => "#(<int>)"), :int => (1 => "sum(#, <ints>)"), :ints => (2 => "map(#, <ints>)"),
            :ints => (2 => "identity(#.(<vector>))"), :statement => (12 => "<int_name> += #(<int>)"),
            :statement => (4 => "<ints_name> .= #.(<ints>)"), :statement => (3 => "foreach(#, <range>)"),
            :statement => (3 => "<ints_name> = map(#, <ints>)")],
)

const BINDERS = Dict(
    :closure => [1 => "function (n@)\n<closure_body>\nend"],
    :ints => [1 => "[<int> for n@ in 1:INTS]"],
)

const HOLE = r"<([a-z_]+)>"

"Where a node is generated."
Base.@kwdef struct Scope
    rng::Xoshiro
    names::Vector{Symbol} = []  # with `:loop` inside a loop
    nesting::Int = 0            # of statements
    in_closure::Bool = false
    serial::Base.RefValue{Int} = Ref(0)
    mode::Symbol
end

function enter(scope::Scope; names = scope.names, nesting = scope.nesting, in_closure = scope.in_closure)
    return Scope(scope.rng, names, nesting, in_closure, scope.serial, scope.mode)
end

struct Production
    weight::Float64
    text::String
    needs::Vector{Symbol}
end

productions(table) = Production[Production(weight, text, []) for (weight, text) in table]

function uses(scope::Scope, sort::Symbol)::Vector{Production}
    return [Production(weight, replace(text, "#" => name), [name]) for name in scope.names
            for (used_as, (weight, text)) in get(USES, first(string(name)), []) if used_as === sort]
end

function pick(rng::AbstractRNG, options::Vector{Production})::Production
    bounds = cumsum(option.weight for option in options)
    return options[searchsortedfirst(bounds, rand(rng) * last(bounds))]
end

function expand(scope::Scope, sort::Symbol, production::Production, depth::Int)::Node
    scope.serial[] += 1
    text = replace(production.text, "@" => scope.serial[])
    binds = [Symbol(m[1], scope.serial[]) for m in eachmatch(r"\b([mnzg])@", production.text)]
    occursin(r"^(for|while) "m, text) && push!(binds, :loop)
    holes = [Symbol(m[1]) for m in eachmatch(HOLE, text)]
    inner = enter(scope; names = union(scope.names, binds))
    children = Node[generate(i == length(holes) ? inner : scope, hole, depth) for (i, hole) in enumerate(holes)]
    return Node(sort, replace(text, HOLE => "□"), children; production.needs, binds)
end

function expression(scope::Scope, sort::Symbol, depth::Int)::Node
    options = uses(scope, sort)
    compounds = [get(EXPRESSIONS, sort, []); scope.mode === :growth ? get(GROWTH_EXPRESSIONS, sort, []) : []]
    if depth > 0 && !isempty(compounds) && rand(scope.rng) < 0.55
        append!(options, productions(compounds), productions(get(BINDERS, sort, [])))
    else
        append!(filter!(option -> !occursin(HOLE, option.text), options), productions(LEAVES[sort]))
    end
    return expand(scope, sort, pick(scope.rng, options), depth - 1)
end

function statement(scope::Scope; may_leave = true)::Node
    scope.mode === :loops && return nest_statement(scope)
    if may_leave && rand(scope.rng) < (0.55, 0.35, 0.2, 0.0)[min(scope.nesting, end)]
        compounds = [COMPOUND_STATEMENTS; scope.mode === :growth ? GROWTH_COMPOUNDS : []]
        return expand(scope, :statement, pick(scope.rng, productions(compounds)), 2)
    end
    options = [productions(SIMPLE_STATEMENTS); uses(scope, :statement)]
    scope.mode === :gradients && append!(options, productions(FLOAT_STATEMENTS))
    scope.mode === :growth && append!(options, productions(GROWTH_STATEMENTS))
    scope.mode === :sections && append!(options, productions(HOST_STATEMENTS))
    if scope.in_closure || !may_leave
        filter!(option -> !occursin("return", option.text), options)
    end
    if may_leave
        scope.in_closure && push!(options, Production(3, "<bool> && return <int>", []))
        jumps = [Production(5, "<bool> && $jump", [:loop]) for jump in (:break, :continue)]
        :loop in scope.names && append!(options, jumps)
    end
    return expand(scope, :statement, pick(scope.rng, options), 2)
end

function block(scope::Scope, lengths::UnitRange{Int})::Node
    inner = enter(scope; nesting = scope.nesting + 1)
    return Node(:block, "", Node[statement(inner) for _ in 1:rand(scope.rng, lengths)])
end

function generate(scope::Scope, sort::Symbol, depth::Int)::Node
    sort === :block && return block(scope, 1:3)
    sort === :cleanup && return statement(scope; may_leave = false)
    if sort === :closure
        inner = enter(scope; names = setdiff(scope.names, [:loop]), in_closure = true)
        return expand(inner, sort, only(productions(BINDERS[sort])), depth)
    end
    sort === :closure_body && return Node(sort, "□\n    return □", [block(scope, 0:2), expression(scope, :int, 2)])
    return expression(scope, sort, depth)
end

"A program's cost grows faster than its size, so only every eighth may have more nodes than this in its statements."
const SMALL = 48

has_control_flow(statements::Node) = occursin("\n    end", source(statements))

function suits(statements::Node, seed::Integer, mode::Symbol)
    mode === :sections && !occursin(r"host\(|note\(|big\(|Dict\(", source(statements)) && return false
    mode === :growth && !occursin(r"stack|queue|table|seen|lists|open|descend", source(statements)) && return false
    mode === :loops && return weight(statements) <= SMALL
    return seed % 8 == 0 || (weight(statements) <= SMALL && has_control_flow(statements))
end

"The program that a seed stands for."
function generate(seed::Integer; mode::Symbol = :values)::Case
    rng = Xoshiro(seed)
    statements = block(Scope(; rng, mode), 2:5)
    while !suits(statements, seed, mode)
        statements = block(Scope(; rng, mode), seed % 8 == 0 ? (2:5) : (1:2))
    end
    # Variables that are dead at the end take other paths than live ones, so only some are returned.
    used = filter(Base.Fix1(mentions, source(statements)), setdiff([PARAMETERS..., keys(LOCALS)...], [:h]))
    results = Node(:tuple, "", [Node(:any, string(name)) for name in randsubseq(rng, used, 0.7)])
    return Case(Node(:function, "□\n    return □", [statements, results]), Layout(rng, mode), mode)
end
