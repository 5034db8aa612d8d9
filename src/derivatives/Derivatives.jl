"""
The bodies of `gradient` and its kin, which run only as compiled code. The core differentiates floats, wherever they
sit. This module turns that into Julia's values, in Zygote's convention, and states the derivatives that Base's own code
would not give.
"""
module Derivatives

using Base: IEEEFloat
using LinearAlgebra: LinearAlgebra, BlasFloat, Diagonal

using ..Offload: Offload
using ..Primitives: Primitives, static
using ..Rules: Rules, Triangle, masked

include("tangents.jl")
include("pairing.jl")
include("transforms.jl")
include("custom.jl")
include("batch.jl")
include("shortcuts.jl")
include("foreign.jl")

include("rule.jl")
include("scalars.jl")
include("kinks.jl")
include("ranges.jl")
include("solves.jl")
include("factorizations.jl")
include("spectra.jl")
include("matrix_functions.jl")
include("determinants.jl")

end
