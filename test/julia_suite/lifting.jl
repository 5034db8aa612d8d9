# Turns an assertion into a function of its operands.

"`body` gives the compared sides and then the assertion's truth. Each operand is a name and the code for its value."
struct Lifted
    body::Expr
    operands::Vector{Pair{Symbol,Any}}
end

const COMPARISONS =
    (:(==), :(!=), :≠, :(===), :≡, :(!==), :≢, :<, :(<=), :≤, :>, :(>=), :≥, :≈, :≉, :isequal, :isapprox)
const ARRAY_LITERALS = (:vect, :hcat, :vcat, :ncat, :row, :nrow)
const WIDE_LITERALS = (GlobalRef(Core, Symbol("@int128_str")), GlobalRef(Core, Symbol("@uint128_str")))
const SCOPES = (:->, :generator, :function, :let, :for)

"What an assertion evaluates, with keywords such as `atol` in their call."
function tested_code(assertion::Expr)
    is_macro(assertion, Symbol("@test_throws")) && return assertion.args[4]
    code, options... = assertion.args[3:end]
    keywords = [Expr(:kw, option.args...) for option in options if option.args[1] ∉ (:broken, :skip)]
    return isempty(keywords) ? code : Expr(code.head, code.args..., keywords...)
end

is_literal(code) = code isa Number || is_macro(code, WIDE_LITERALS...) ||
                   (Meta.isexpr(code, ARRAY_LITERALS) && !isempty(code.args) && all(is_literal, code.args))

is_draw(code) = Meta.isexpr(code, :call) && code.args[1] in (:rand, :randn, :bitrand, :randperm)

"Replace literals, and draws that are made only once, by new names, and add those to `operands`."
function lift_values!(operands, code; is_nested = false)
    if (is_literal(code) && !Meta.isexpr(code, (:row, :nrow))) || (is_draw(code) && !is_nested)
        push!(operands, gensym() => code)
        return first(last(operands))
    end
    (code isa Expr && code.head ∉ (:quote, :curly, :where)) || return code
    is_nested |= code.head in SCOPES
    parts = Any[]
    for (i, part) in enumerate(code.args)
        # A literal exponent selects another method, and these counts are syntax.
        is_exponent = code.head === :call && code.args[1] in (:^, :.^) && i == 3 && part isa Int
        is_count = (code.head in (:ncat, :nrow) && i == 1) || (code.head === :typed_ncat && i == 2)
        push!(parts, is_exponent || is_count ? part : lift_values!(operands, part; is_nested))
    end
    return Expr(code.head, parts...)
end

function names_in(code)::Vector{Symbol}
    code isa Symbol && return Base.isidentifier(code) && code ∉ (:end, :begin, :_, :ccall) ? [code] : Symbol[]
    (code isa Expr && code.head !== :quote) || return Symbol[]
    return unique!(mapreduce(names_in, vcat, code.head === :kw ? code.args[2:2] : code.args; init = Symbol[]))
end

"The places of the sides in a comparison's expression."
function side_positions(code)
    Meta.isexpr(code, :comparison) && return 1:2:length(code.args)
    (Meta.isexpr(code, :call) && code.args[1] in COMPARISONS) || return 1:0
    return filter(i -> !Meta.isexpr(code.args[i], (:kw, :parameters, :...)), 2:length(code.args))
end

function returning_sides(code)::Expr
    positions = side_positions(code)
    isempty(positions) && return :(($code,))
    sides, comparison = [gensym() for _ in positions], copy(code)
    comparison.args[positions] = sides
    return Expr(:block, (:($side = $(code.args[i])) for (side, i) in zip(sides, positions))...,
                :(($(sides...), $comparison)))
end

"The value of a name that an assertion binds itself."
struct Unbound end

function lift(code)::Lifted
    operands = Pair{Symbol,Any}[]
    lifted = lift_values!(operands, code)
    for name in setdiff(names_in(lifted), first.(operands))
        push!(operands, name => :($(Expr(:isdefined, name)) ? $name : $(Unbound())))
    end
    return Lifted(returning_sides(lifted), operands)
end

"Whether the name is one of the module's functions, types or modules, which stay as they are written."
function is_definition(scope::Module, name::Symbol, value)::Bool
    return value isa Union{Function,Type,Module} && isdefined(scope, name) && getglobal(scope, name) === value
end

"The assertion as a function in `scope`, and its arguments."
function instantiate(scope::Module, lifted::Lifted, values::Vector{Any})
    names = first.(lifted.operands)
    kept =
        filter(i -> values[i] !== Unbound() && !invokelatest(is_definition, scope, names[i], values[i]), keys(values))
    return Core.eval(scope, :(($(names[kept]...),) -> $(lifted.body))), values[kept]
end
