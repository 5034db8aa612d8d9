"""
Rules for the functions of NNlib that reach BLAS, threads or KernelAbstractions, or that loop over a whole array. The
rest, attention and dropout among them, compile from NNlib's source on top of these.
"""
module OffloadNNlibExt

using NNlib: NNlib, ConvDims, DenseConvDims, PoolDims
using Offload: Offload, DeviceArray, Operand, Ops, Primitives, Rules, @eager, @rule
using Offload.Derivatives: @derivative
using Offload.Primitives: static
using Offload.Rules: Machine, dense, tabulate!

@rule NNlib.should_use_spawn() = false

# This is what puts Flux's dropout and normalisation layers in training mode.
@derivative NNlib.within_gradient(::Any) = true

# It has the derivative of NNlib's rule, which is 0 at 0, in the form that the kernels know. The comparison keeps it so
# where other kinks would share the tie, and costs nothing, as the derivative of `max` makes the same one.
@derivative function NNlib.relu(x::Base.IEEEFloat)
    y = max(x, zero(x))
    return ifelse(y > zero(x), y, Primitives.stop_gradient(y))
end

include("windows.jl")
include("convolution.jl")
include("pooling.jl")
include("elementwise.jl")
include("products.jl")
include("indexing.jl")
include("upsampling.jl")
include("eager.jl")

end
