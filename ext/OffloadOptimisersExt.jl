"""
Optimisers compiles from its source, and its hyperparameters are run-time inputs. But which norm `ClipNorm` takes is
part of the signature, or a program would have the code for every norm of every array.
"""
module OffloadOptimisersExt

using Offload: Rules
using Optimisers: ClipNorm

Rules.options_of(::Type{<:ClipNorm}) = (:p, :throw)

end
