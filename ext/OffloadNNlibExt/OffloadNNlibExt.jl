"""
Rules for the functions of NNlib that reach BLAS, threads or KernelAbstractions, or that loop over a whole array. The
rest, attention and dropout among them, compile from NNlib's source on top of these.
"""
module OffloadNNlibExt

using NNlib: NNlib, ConvDims, DenseConvDims, PoolDims
using Offload: Offload, Ops, Primitives, Rules, @rule
using Offload.Derivatives: @derivative
using Offload.Primitives: static
using Offload.Rules: Machine, dense, tabulate!

@rule NNlib.should_use_spawn() = false

# This is what puts Flux's dropout and normalisation layers in training mode.
@derivative NNlib.within_gradient(::Any) = true

# It has the derivative of NNlib's rule, which is 0 at 0, in the form that the kernels know.
@derivative NNlib.relu(x::Base.IEEEFloat) = max(x, zero(x))

include("windows.jl")
include("convolution.jl")
include("pooling.jl")
include("elementwise.jl")
include("products.jl")
include("indexing.jl")
include("upsampling.jl")

end
