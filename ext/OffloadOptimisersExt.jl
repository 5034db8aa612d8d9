"""
Optimisers compiles from its source, and its hyperparameters are run-time inputs. But which norm `ClipNorm` takes is
part of the signature, or a program would have the code for every norm of every array.
"""
module OffloadOptimisersExt

using Offload: @eager, DeviceValue, OnDevice, Rules, eagerly, exposed, unwrap
using Optimisers: Optimisers, AbstractRule, ClipNorm

Rules.options_of(::Type{<:ClipNorm}) = (:p, :throw)

const State = Union{DeviceValue,Optimisers.Leaf,NamedTuple,Tuple,AbstractArray,AbstractDict}

@eager begin
    Optimisers.setup(rule::AbstractRule, model::OnDevice)
    Optimisers.update(state::State, model::OnDevice, gradient::Any, higher::Any...)
    Optimisers.update!(state::State, model::OnDevice, gradient::Any, higher::Any...)
    Optimisers.adjust(state::DeviceValue)
    Optimisers.adjust(state::DeviceValue, rate::Real)
end

Optimisers.trainables(model::DeviceValue; options...) = collect(eagerly(Optimisers.trainables, model; options...))

# These change only the rules and the flags in a state, and read none of its arrays.
for f in (:adjust!, :freeze!, :thaw!)
    @eval Optimisers.$f(state::DeviceValue; options...) = exposed(Optimisers.$f(unwrap(state); options...))
end

Optimisers.adjust!(state::DeviceValue, rate::Real) = exposed(Optimisers.adjust!(unwrap(state), rate))

end
