# The variables that every program may use, and the values that it is called with.

mutable struct Record
    count::Int
    data::Vector{Int}
    extra::Union{Nothing,Int,Float64}
end

struct Failure <: Exception
    code::Int
    data::Vector{Int}
end

"What all calls of one executable have in common: sizes, and which arguments are the same object."
struct Layout
    ints::Int    # the length of a, b, c and tuples, and of a column of M
    floats::Int  # the length of u and v
    b_is_a::Bool
    v_is_u::Bool
    s_holds_a::Bool
    t_is_s::Bool
end

# Arrays of more than 32 elements take other paths through the compiler than small ones.
function Layout(rng::AbstractRNG, mode::Symbol)
    lengths = mode === :loops ? (rand(rng, (9, 35)), 40) : (rand(rng, (3, 4, 9, 35)), rand(rng, (4, 40)))
    return Layout(lengths..., (rand(rng) < 0.2 for _ in 1:4)...)
end

const PARAMETERS = (:i, :j, :x, :p, :a, :b, :u, :v, :M, :s, :t, :r, :rows, :tuples, :open)

"The most elements that `open` has."
const LONGEST = 50

"Variables that start with static values. `w` and the function `h` change type."
const LOCALS = (k = "1", y = "2.0", q = "false", w = "0", c = "collect(1:INTS)", h = "identity",
                holes = "Vector{Union{Nothing,Int}}(nothing, INTS)", stack = "Int[]", queue = "[3, 1, 2]",
                table = "Dict{Int,Int}()", seen = "Set{Int}()", lists = "[[1], [2, 3]]")

"Subnormal numbers, and normal ones whose products and quotients are subnormal or inexact."
const ODD_FLOATS = (5e-324, -3e-310, 1.5e-308, 3e-308, 2e-160, -1e-155, 0.1, 1e300, -720.3)

"`odd` is the share of `ODD_FLOATS` among the elements of arrays."
function arguments(rng::AbstractRNG, layout::Layout; odd::Float64 = 0.0)::NamedTuple{PARAMETERS}
    int() = rand(rng) < 0.03 ? rand(rng, (typemin(Int), typemax(Int))) : rand(rng, -1:5)
    ints() = rand(rng, -1:5, layout.ints)
    floats() = [rand(rng) < odd ? rand(rng, ODD_FLOATS) : rand(rng, -2:0.5:6) for _ in 1:layout.floats]
    a, u = ints(), floats()
    b = layout.b_is_a ? a : ints()
    v = layout.v_is_u ? u : floats()
    s = Record(int(), layout.s_holds_a ? a : ints(), nothing)
    t = layout.t_is_s ? s : Record(int(), ints(), int())
    M = rand(rng, -1:5, layout.ints, 3)
    i, j, x, p, r = int(), int(), rand(rng, -2:0.5:6), rand(rng, Bool), Ref(int())
    rows = [ints(), b, ints()]
    tuples = [(int(), rand(rng, -2:0.5:6)) for _ in 1:layout.ints]
    return (; i, j, x, p, a, b, u, v, M, s, t, r, rows, tuples, open = rand(rng, -1:5, rand(rng, 1:LONGEST)))
end

"A program, and how it is called."
struct Case
    body::Node
    layout::Layout
    mode::Symbol  # :values, :gradients, :loops, :sections or :growth
end

mentions(text::String, name::Symbol) = occursin(Regex("\\b$name\\b"), text)

parameters(case::Case) = filter(Base.Fix1(mentions, source(case.body)), PARAMETERS)

function source(case::Case)::String
    body = source(case.body)
    locals = ["    $name = $value\n" for (name, value) in pairs(LOCALS) if mentions(body, name)]
    text = string("function (", join(parameters(case), ", "), ")\n", locals..., body, "\nend")
    return replace(text, "INTS" => case.layout.ints, "FLOATS" => case.layout.floats)
end
