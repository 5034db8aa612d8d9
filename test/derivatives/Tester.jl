"""
The derivative tester. It takes first and second derivatives, in forward and reverse mode, at the points where libraries
take shortcuts and kinks meet, and compares them with finite differences of native Julia wherever that is smooth.
"""
module Tester

using LinearAlgebra, Random, Statistics
using Offload: Offload, Ops, Rules

include("points.jl")
include("differences.jl")
include("judging.jl")
include("cases.jl")
include("coverage.jl")

end
