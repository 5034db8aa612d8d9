"""
    Offload.Ops

Convolution and pooling, with NNlib's layout, defaults and meaning: [`conv`](@ref), [`maxpool`](@ref) and
[`meanpool`](@ref). Arrays are `(spatial..., channels, batch)`, with 1 to 3 spatial dimensions.

They are plain Julia, so a model that uses them also runs without the compiler.
"""
module Ops

using LinearAlgebra: mul!

export conv, maxpool, meanpool

# The compiler interprets these files like any user's code. They check arguments with tuple arithmetic alone, and their
# messages are lazy, so that no string is built during a compilation.
include("window.jl")
include("arguments.jl")
include("conv.jl")
include("pool.jl")

# The compiler has rules for `convolve`, `window_max` and `window_sum`. These bodies run only in native Julia.
include("native/taps.jl")
include("native/convolve.jl")
include("native/window_reduce.jl")

end
