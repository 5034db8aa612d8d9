# Where LinearAlgebra reaches BLAS and LAPACK. Most rules replace one routine and fill in its packed form, so the
# factorization objects are Julia's own. Each algorithm is a loop over `k` whose iteration is a few whole-array
# operations of a fixed size, with masks in place of shrinking ranges.

using LinearAlgebra: BLAS, LAPACK, BlasFloat, BlasReal, checksquare

include("steps.jl")
include("vectors.jl")
include("structure.jl")
include("triangular.jl")
include("lu.jl")
include("square.jl")
include("cholesky.jl")
include("qr.jl")
include("least_squares.jl")
include("jacobi.jl")
include("eigen.jl")
include("svd.jl")
include("exponential.jl")
include("general_eigen.jl")
include("square_root.jl")
include("unsupported.jl")
