"""
    Offload.Ops

The array operations of StableHLO that Base has no good spelling for. [`conv`](@ref), [`maxpool`](@ref) and
[`meanpool`](@ref) are exported. The others are called by their qualified names: [`batched_mul`](@ref), [`pad`](@ref),
[`dynamic_slice`](@ref), [`dynamic_update_slice!`](@ref), [`gather`](@ref), [`scatter!`](@ref),
[`reduce_window`](@ref) and [`top_k`](@ref).

They are plain Julia, so a model that uses them also runs without the compiler.
"""
module Ops

using LinearAlgebra: mul!

export conv, maxpool, meanpool
public batched_mul, pad, dynamic_slice, dynamic_update_slice!, gather, scatter!, reduce_window, top_k

# The compiler interprets these files like any user's code. They check arguments with tuple arithmetic alone, and their
# messages are lazy, so that no string is built during a compilation.
include("window.jl")
include("arguments.jl")
include("conv.jl")
include("pool.jl")
include("reduce_window.jl")
include("batched_mul.jl")
include("pad.jl")
include("slices.jl")
include("gather_scatter.jl")
include("top_k.jl")

# The compiler replaces these by the rules in src/rules/ops.jl, for the element types that the device has.
include("native/taps.jl")
include("native/convolve.jl")
include("native/window_reduce.jl")
include("native/loops.jl")

end
