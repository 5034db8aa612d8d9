"""
Flux compiles from its source. Its layers keep their options, such as `affine` and `track_stats`, in fields. As run-time
inputs, those would have a program compute every variant of a layer and keep one.
"""
module OffloadFluxExt

using Flux: Flux
using Offload: Rules

Rules.fixes_options(::Val{Flux}) = true

end
