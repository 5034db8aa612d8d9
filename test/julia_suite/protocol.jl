# What the supervisor and its worker share. An assertion is known by its file and line.

using Serialization

is_macro(code, names...) = Meta.isexpr(code, :macrocall) && code.args[1] in names
is_assertion(code) = is_macro(code, Symbol("@test"), Symbol("@test_throws"))
line_of(assertion::Expr) = assertion.args[2].line

function assertion_lines(code)::Vector{Int}
    is_assertion(code) && return [line_of(code)]
    (code isa Expr && code.head !== :quote) || return Int[]
    return unique!(mapreduce(assertion_lines, vcat, code.args; init = Int[]))
end

parse_file(path) = Meta.parseall(read(path, String); filename = path)

"The worker is about to run a file's top-level statement with this number."
struct Running
    statement::Int
end

"The worker is about to give an assertion to Offload."
struct Compiling
    line::Int
end

"From best to worst. An assertion that is checked twice has the worse of its two outcomes."
@enum Outcome begin
    constant    # the executable agrees, but has no inputs
    identical   # the same bits
    rounded     # floats within rounding, from operations whose rounding the manual leaves open
    flipped     # the same, but that changes the assertion's truth
    subnormal   # what Julia gives if it too treats subnormal numbers as zero
    refused
    wrong
    failed      # a crash, a hang or an internal error
end

struct Verdict
    line::Int
    outcome::Outcome
    details::String
end
