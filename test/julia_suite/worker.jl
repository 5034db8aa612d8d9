# Runs one of Julia's test files with its assertions replaced, in a process that the supervisor can afford to lose.
# Standard input has the file, the lines to check and the statements to leave out.

module Worker

using LinearAlgebra, Offload, Random

include("protocol.jl")
include("lifting.jl")
include("judging.jl")

const FILE, LINES, LEFT_OUT = deserialize(stdin)
const SUPERVISOR = open(Libc.dup(RawFD(1)))

tell(message) = (serialize(SUPERVISOR, message); flush(SUPERVISOR))

"An assertion in a loop is checked with its first and third combination of types, which is often a complex one."
const CHECKED_TYPES = (1, 3)
const MOST_VISITS = 12
const MOST_ITERATIONS = 100

"For each line that is to be checked, the types of its operands at each visit so far."
const VISITS = Dict(line => Vector{Any}[] for line in LINES)

function is_wanted(line::Int)::Bool
    visits = get(VISITS, line, nothing)
    return visits !== nothing && length(visits) < MOST_VISITS && length(unique(visits)) < last(CHECKED_TYPES)
end

function visit(scope::Module, line::Int, lifted::Lifted, values::Vector{Any})
    types, visits = Any[Core.Typeof(value) for value in values], VISITS[line]
    is_new = types ∉ visits
    push!(visits, types)
    (is_new && length(unique(visits)) in CHECKED_TYPES) || return
    f, arguments = instantiate(scope, lifted, values)
    holds_numbers(arguments) || return
    native = invokelatest(run_on_copies, f, arguments)
    tell(Compiling(line))
    verdict = try
        invokelatest(judge, f, arguments, native)
    catch exception
        failed, first(sprint(showerror, exception), 600)
    end
    tell(verdict === nothing ? nothing : Verdict(line, verdict...))
end

"Later assertions may depend on what this one changes."
has_effects(code) = code isa Symbol ? endswith(string(code), '!') && code !== :! :
                    code isa Expr && (code.head in (:(=), :.=) || any(has_effects, code.args))

ignoring_errors(code) = :(try $code catch end)

function rewrite_assertion(scope::Module, assertion::Expr)::Expr
    line, code = line_of(assertion), rewrite(scope, tested_code(assertion))
    effects = has_effects(code) ? ignoring_errors(code) : nothing
    line in LINES || return Expr(:block, effects)
    lifted = lift(code)
    values = :($(Base.getindex)($Any, $(last.(lifted.operands)...)))
    return Expr(:block, ignoring_errors(:($is_wanted($line) && $visit($scope, $line, $lifted, $values))), effects)
end

"A loop with assertions in it ends once none of them is wanted. As in a test set, an error ends only the turn."
function rewrite_loop(scope::Module, loop::Expr, lines::Vector{Int})::Expr
    iterations = Ref(0)
    goes_on() = (iterations[] += 1) <= MOST_ITERATIONS && any(is_wanted, lines)
    return Expr(:for, loop.args[1], :($goes_on() || break; $(ignoring_errors(rewrite(scope, loop.args[2])))))
end

const OTHER_ASSERTIONS = Symbol.("@test_", ("broken", "skip", "logs", "deprecated", "warn", "nowarn"))

function rewrite(scope::Module, code)
    (code isa Expr && code.head !== :quote) || return code
    is_assertion(code) && return rewrite_assertion(scope, code)
    is_macro(code, OTHER_ASSERTIONS...) && return nothing
    is_macro(code, Symbol("@inferred")) && return rewrite(scope, last(code.args))
    if code.head === :for || is_macro(code, Symbol("@testset"))
        lines = assertion_lines(code)
        !isempty(lines) && isdisjoint(lines, LINES) && return nothing
        code.head === :for || return ignoring_errors(rewrite(scope, last(code.args)))
        isempty(lines) || return rewrite_loop(scope, code, lines)
    end
    return Expr(code.head, map(part -> rewrite(scope, part), code.args)...)
end

const STATEMENTS = Ref(0)

function run_statements(scope::Module, statements::Vector{Any})
    for statement in statements
        (statement isa Expr && (STATEMENTS[] += 1) ∉ LEFT_OUT) || continue
        tell(Running(STATEMENTS[]))
        if statement.head === :module
            run_statements(Core.eval(scope, :(module $(statement.args[2]) end)), statement.args[3].args)
        else
            try
                Core.eval(scope, rewrite(scope, statement))
            catch
                # It needed something that a part which was left out defines.
            end
        end
    end
end

function main()
    ENV["OFFLOAD_CACHE_MB"] = 0
    redirect_stdout(devnull)
    redirect_stderr(devnull)
    Random.seed!(1)
    task_local_storage(:SOURCE_PATH, FILE)
    @eval Main pruned_old_LA = true  # or LinearAlgebra's tests would delete the installed library's methods
    scope = @eval Main module Tests using Test, Random end
    run_statements(scope, parse_file(FILE).args)
end

end

Worker.main()
