"""
Compares each rule with the method that it replaces, and finds the rules that no case reaches.
docs/internals/contributing.md says how to write a case.
"""
module RuleTester

using LinearAlgebra, Logging, Random, Statistics, Offload
using Base.ScopedValues: ScopedValue, with
using Offload: Ops
using Test: TestLogger

include("../support.jl")
include("inputs.jl")
include("case.jl")
include("reach.jl")
include("compare.jl")
include("run.jl")

end
