# The assertions of Julia 1.12.5 on which Offload differs in a way that the manual states, and that judging.jl cannot
# tell from a wrong answer.

const STATED = Dict{String,String}()
