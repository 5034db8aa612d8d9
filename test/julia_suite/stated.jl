# The assertions of Julia 1.12.5 on which Offload differs in a way that the manual states, and that judging.jl cannot
# tell from a wrong answer.

const STATED = Dict{String,String}(
    "LinearAlgebra/dense.jl:999" => "another square root, as the eigenvalues are negative to within rounding",
)
