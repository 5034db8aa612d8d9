export @case

const ALL_FLAVORS = (:ordinary, :tied, :special, :special, :extreme, :extreme)

"""
A function and its inputs, with what is expected of it.

- `exact`: floats have Julia's bits. Otherwise they are near, and the largest numbers are left out where the order of a
  float sum would decide an overflow.
- `flavors`: the data of each call; see `Drawing`.
- `reference`: what to compare with, if Julia cannot run the function.
- `prints`: compare what it prints and logs too.
- `throws`: it is meant to throw on every call.
- `refused`: the text that the `CompileError` must hold, for a rule that only refuses.
"""
Base.@kwdef struct Case
    source::LineNumberNode
    f::Any
    inputs::Any
    reference::Any = f
    exact::Bool = false
    flavors::Tuple = ALL_FLAVORS
    prints::Bool = false
    throws::Bool = false
    refused::Union{String,Nothing} = nothing
end

const COLLECTED = ScopedValue{Vector{Case}}()

"`@case f inputs option = value...`, where `inputs` is an expression that draws a tuple of arguments."
macro case(f, inputs, options...)
    keywords = [Expr(:kw, option.args[1], esc(option.args[2])) for option in options]
    source = QuoteNode(__source__)
    return :(push!(COLLECTED[], Case(; source = $source, f = $(esc(f)), inputs = () -> $(esc(inputs)), $(keywords...))))
end

"The cases in the files of a folder here, or in those of them that are named."
function cases_in(folder, topics = ())
    cases = Case[]
    for file in readdir(joinpath(@__DIR__, folder); join = true)
        isempty(topics) || chopsuffix(basename(file), ".jl") in topics || continue
        scope = Core.eval(@__MODULE__, :(module $(gensym(:Cases))
            using LinearAlgebra, Random, Statistics, Offload, ..RuleTester
            using Offload: Ops
        end))
        with(() -> Base.include(scope, file), COLLECTED => cases)
    end
    return cases
end

"The arguments for one call of a variant, and the `Drawing` that made them. Variant 0 takes each first choice."
function arguments(case::Case, variant::Int, call::Int, flavor::Symbol)
    choices = variant == 0 ? nothing : Xoshiro(1000variant + case.source.line)
    drawing = Drawing(choices, Xoshiro(-1000variant - call), flavor, [], [])
    return with(() -> invokelatest(case.inputs), DRAWING => drawing), drawing
end

function flavors_of(case::Case, drawing::Drawing)
    is_exact = case.exact || all(T -> T <: Union{Integer,Complex{<:Integer}}, drawing.types)
    return [flavor === :extreme && !is_exact ? :special : flavor for flavor in case.flavors]
end
