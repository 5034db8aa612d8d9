"""
Flux compiles from its source. Its layers and data loaders keep their options, such as `affine` and `shuffle`, in
fields. As run-time inputs, those would have a program compute every variant and keep one.
"""
module OffloadFluxExt

using Flux: Flux
using Offload: Rules

Rules.fixes_options(::Union{Val{Flux},Val{Flux.MLUtils}}) = true

end
