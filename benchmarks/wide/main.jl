# Times many kinds of plain Julia, each small and large, beside native Julia, Numba and JAX.
#
#   scripts/julia benchmarks/wide/main.jl [--python PYTHON] [--seconds S] [--page FILE] [KIND or NAME]... [SIZE]...
#                                         [ELEMENT TYPE]...
#
# PYTHON has Numba, JAX and safetensors. Without it, only Julia's own figures are taken. FILE is for a page of
# Markdown, and its chart goes beside it.
module Wide

using LinearAlgebra
using Offload: Offload, @offload
using Printf: @printf, @sprintf
using Random: Xoshiro
using SparseArrays: sparse, spdiagm, sprandn
using Statistics: median

struct Case
    kind::Symbol
    f::Function
    inputs::Function
    size::Int
    element::Union{Type,Nothing}
end

const CASES = Case[]

function program(
    inputs::Function, kind::Symbol, f::Function, sizes::Int...; element::Union{Type,Nothing} = nothing,
)::Nothing
    append!(CASES, Case(kind, f, inputs, size, element) for size in sizes)
    return nothing
end

include("loops.jl")
include("arrays.jl")
include("gradients.jl")
include("algebra.jl")
include("orders.jl")
include("measure.jl")
include("report.jl")
include("page.jl")

function main(arguments::Vector{String})::Int
    function option(name::String, default::String)
        i = findfirst(==(name), arguments)
        return i === nothing ? default : splice!(arguments, i:i+1)[2]
    end
    python, seconds = option("--python", ""), parse(Float64, option("--seconds", "0.15"))
    page = option("--page", "")
    sizes, elements = filter(Base.Fix1(all, isdigit), arguments), arguments ∩ string.(NUMBERS)
    names = setdiff(arguments, sizes, elements)
    allows(chosen::Vector{String}, own::Any...) = isempty(chosen) || !isdisjoint(chosen, string.(own))
    is_chosen(case::Case) = allows(names, case.kind, name_of(case)) && allows(sizes, case.size) &&
        allows(elements, case.element)
    BLAS.set_num_threads(Sys.CPU_THREADS)
    print_heading()
    rows = [print_row(measure(case, python, seconds)) for case in filter(is_chosen, CASES)]
    print_summary(rows)
    isempty(page) || write_page(page, rows, seconds)
    return all(row -> row.agrees, rows) ? 0 : 1
end

end

exit(Wide.main(copy(ARGS)))
