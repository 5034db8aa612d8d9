# Loop nests whose subscripts are affine in their counters, `m@`. Some have independent iterations, some carry a value
# from iteration to iteration, and some leave their arrays: the compiler has to tell which.

USES['m'] = [
    :at => (16 => "#"), :at => (2 => "# + 1"), :at => (2 => "max(# - 1, 1)"), :at => (1 => "# - 1"),
    :at => (2 => "INTS + 1 - #"), :at => (0.5 => "2#"), :at => (1 => "mod1(b[#], INTS)"),
    :column => (3 => "mod1(#, 3)"),
    :term => (6 => "#"), :span => (2 => "1:#"), :span => (2 => "#:INTS"), :span => (1 => "(# + 1):INTS"),
]

merge!(LEAVES, Dict(
    :at => [1 => "1", 0.5 => "INTS", 0.5 => "mod1(i, INTS)", 0.2 => "j"],
    :column => [2 => "1", 1 => "2", 1 => "3", 1 => "mod1(j, 3)"],
    :term => [1 => "1", 1 => "i", 1 => "j", 0.3 => "k"],
    :real => [1 => "2.5", 1 => "x", 0.3 => "y"],
    :test => [1 => "p", 1 => "(i > 1)"],
    :span => [6 => "1:INTS", 2 => "2:INTS", 3 => "2:INTS-1", 1 => "INTS:-1:1", 1 => "1:2:INTS", 1 => "1:INTS÷2",
              1 => "mod1(i, 3):INTS", 1 => "1:mod(j, 9)", 1 => "1:j%99", 0.5 => "INTS:-1:mod1(j, 5)"],
))

merge!(EXPRESSIONS, Dict(
    :term => [
        12 => "<ints_name>[<at>]", 4 => "M[<at>, <column>]", 4 => "(<term> + <term>)", 2 => "(<term> * <term>)",
        1 => "min(<term>, <term>)", 1 => "(<test> ? <term> : <term>)", 0.5 => "div(<term>, <term>)",
        1 => "tuples[<at>][1]",
    ],
    :real => [
        4 => "u[<at>]", 3 => "v[<at>]", 2 => "(<real> * <real>)", 2 => "(<real> - <real>)", 1 => "Float64(<term>)",
        1 => "sqrt(<real>)", 0.5 => "sqrt(abs2(<real>) + abs2(<real>))",
    ],
    :test => [3 => "(<term> < <term>)", 2 => "isodd(<term>)", 1 => "(<real> < <real>)", 1 => "(<term> == 5)"],
))

const NESTS = [
    8 => "for m@ in <span>\n<block>\nend",
    1 => "m@ = 0\nwhile (m@ += 1) <= INTS\n<block>\nend",
    1.5 => "for (m@, k) in enumerate(<ints_name>)\n<block>\nend",
    1.5 => "for (m@, k, y) in zip(<span>, <ints_name>, u)\n<block>\nend",
    2 => "for m@ in <span>\n    k = 0\n    y = 0.0\n<block>\nend",
]

const BODIES = [
    10 => "<ints_name>[<at>] = <term>", 5 => "<ints_name>[<at>] += <term>", 4 => "M[<at>, <column>] += <term>",
    4 => "u[<at>] = <real>", 2 => "v[<at>] += <real>", 1 => "tuples[<at>] = (<term>, <real>)",
    4 => "k += <term>", 1 => "k -= <term>", 1 => "k = max(k, <term>)", 1 => "k = <term>", 2 => "y += <real>",
    1 => "y = min(y, <real>)", 1 => "q |= <test>", 1 => "s.count += <term>", 3 => "if <test>\n<block>\nend",
    1 => "<test> && throw(Failure(k, c))", 0.3 => "<test> && return <term>",
]

function nest_statement(scope::Scope)::Node
    depth = count(name -> startswith(string(name), 'm'), scope.names)
    options = productions(rand(scope.rng) < (1.0, 0.3, 0.1, 0.0)[min(depth + 1, end)] ? NESTS : BODIES)
    depth > 0 && append!(options, [Production(0.5, "<test> && $jump", [:loop]) for jump in (:break, :continue)])
    return expand(scope, :statement, pick(scope.rng, options), 3)
end
