"""
Flux compiles from its source. Its layers and data loaders keep their options, such as `affine` and `shuffle`, in
fields. As run-time inputs, those would have a program compute every variant and keep one.
"""
module OffloadFluxExt

using Flux: Flux
using Offload: OnDevice, Rules, offload, to_host

Rules.fixes_options(::Union{Val{Flux},Val{Flux.MLUtils}}) = true

# A walk over an OnDevice moves its arrays to the host. These have no need to, and so leave a model where it is.
Flux.state(d::OnDevice) = Flux.state(to_host(d))
Flux.destructure(d::OnDevice) = Flux.destructure(to_host(d))
Flux.cpu(d::OnDevice) = Flux.cpu(to_host(d))

for f in (:f16, :f32, :f64)
    @eval Flux.$f(d::OnDevice) = offload(Flux.$f)(d)
end

for (To, From) in ((OnDevice, Any), (Any, OnDevice), (OnDevice, OnDevice), (Flux.EnzymeCore.Duplicated, OnDevice))
    @eval Flux.loadmodel!(model::$To, source::$From; options...) = load!(model, to_host(source); options...)
end

load!(model::Any, source::Any; options...) = Flux.loadmodel!(model, source; options...)

function load!(d::OnDevice, source::Any; options...)
    return copyto!(d, only(Flux.loadmodel!((to_host(d),), (source,); options...)))
end

end
