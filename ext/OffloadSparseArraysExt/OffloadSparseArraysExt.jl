"""
Sparse matrices. SparseArrays' own loops compile as they are, except where they grow a matrix's storage by the data, or
call SuiteSparse. Here a result has room for the most entries that it can have. Its pattern is found first, in integers,
and its values then follow by array operations, which are cheap to differentiate.
"""
module OffloadSparseArraysExt

using LinearAlgebra: LinearAlgebra, BlasFloat
using Offload: Offload, Derivatives, Primitives, Rules
using Offload.Derivatives: @derivative, stated
using Offload.Primitives: original, refuse, static, upper_bound
using Offload.Rules: @rule, build, dense, workspace
using SparseArrays: SparseArrays, SparseMatrixCSC, SparseVector, CHOLMOD, UMFPACK

Rules.fixes_options(::Val{SparseArrays}) = true

include("storage.jl")
include("assembly.jl")
include("arithmetic.jl")
include("solves.jl")
include("on_device.jl")

end
