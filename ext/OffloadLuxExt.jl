"Lux compiles from its source. With parameters on the device, a forward pass or a training step is one call there."
module OffloadLuxExt

using Lux: Lux, AbstractLuxLayer, Chain, Optimisers, Training
using Offload: @eager, DeviceValue, eagerly

const DeviceState = DeviceValue{<:Training.TrainState}

# A layer's own method may ask for a NamedTuple of states, or for anything. Only a method that is less specific than
# both is ambiguous with neither, so this one takes the place of the MethodError.
function (layer::AbstractLuxLayer)(x::Any, ps::Any, st::Any)
    return st isa DeviceValue ? eagerly(layer, x, ps, st) : throw(MethodError(layer, (x, ps, st)))
end

# These would otherwise take the method for a layer that wraps one other.
for Container in (Chain, Lux.Parallel, Lux.BranchLayer, Lux.PairwiseFusion, Lux.Maxout, Lux.SkipConnection)
    @eval (layer::$Container)(x::Any, ps::Any, st::DeviceValue) = eagerly(layer, x, ps, st)
end

# States with no arrays have no wrapper.
(chain::Chain)(x::Any, ps::DeviceValue, st::NamedTuple) = eagerly(chain, x, ps, st)

@eager begin
    Lux.apply(model::AbstractLuxLayer, x::Any, ps::DeviceValue, st::Any)
    Lux.testmode(st::DeviceValue)
    Lux.trainmode(st::DeviceValue)
    Lux.update_state(st::DeviceValue, key::Symbol, value::Any)
    Lux.parameterlength(ps::DeviceValue)
    Lux.statelength(st::DeviceValue)
    Training.TrainState(model::AbstractLuxLayer, ps::DeviceValue, st::Any, rule::Optimisers.AbstractRule)
    Training.compute_gradients(backend::Any, loss::Any, data::Any, state::DeviceState)
    Training.single_train_step(backend::Any, loss::Any, data::Any, state::DeviceState)
    Training.single_train_step!(backend::Any, loss::Any, data::Any, state::DeviceState)
    Training.apply_gradients(state::DeviceState, gradients::Any)
    Training.apply_gradients!(state::DeviceState, gradients::Any)
end

end
