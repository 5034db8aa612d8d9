"""
Flux compiles from its source. Its layers and data loaders keep their options, such as `affine` and `shuffle`, in
fields. As run-time inputs, those would have a program compute every variant and keep one.
"""
module OffloadFluxExt

using Flux: Flux
using Offload: @eager, DeviceValue, Rules, to_host

Rules.fixes_options(::Union{Val{Flux},Val{Flux.MLUtils}}) = true

# A walk over an OnDevice moves its arrays to the host. These have no need to, and so leave a model where it is.
Flux.state(d::DeviceValue) = Flux.state(to_host(d))
Flux.destructure(d::DeviceValue) = Flux.destructure(to_host(d))

for f in (:f16, :f32, :f64, :testmode!, :trainmode!)
    @eval @eager Flux.$f(d::DeviceValue)
end

@eager begin
    Flux.testmode!(d::DeviceValue, mode::Any)
    Flux.train!(loss::Any, d::DeviceValue, data::Any, state::Union{DeviceValue,NamedTuple,Tuple})
    Flux.train!(loss::Any, d::DeviceValue, data::Any, rule::Flux.Optimisers.AbstractRule)
    Flux.setup(rule::Flux.Optimisers.AbstractRule, d::DeviceValue)
end

for (To, From) in (
    (DeviceValue, Any), (Any, DeviceValue), (DeviceValue, DeviceValue), (Flux.EnzymeCore.Duplicated, DeviceValue),
)
    @eval Flux.loadmodel!(model::$To, source::$From; options...) = load!(model, to_host(source); options...)
end

load!(model::Any, source::Any; options...) = Flux.loadmodel!(model, source; options...)

function load!(d::DeviceValue, source::Any; options...)
    return copyto!(d, only(Flux.loadmodel!((to_host(d),), (source,); options...)))
end

end
