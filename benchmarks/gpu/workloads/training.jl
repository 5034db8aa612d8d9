# A step of stochastic gradient descent, for any model that gives logits.

const LEARNING_RATE = 1.0f-3

function descend!(part::Any, gradient::Any)::Nothing
    if gradient isa Array{Float32}
        part .-= LEARNING_RATE .* gradient
    elseif gradient isa NamedTuple
        foreach(name -> descend!(getfield(part, name), gradient[name]), keys(gradient))
    elseif gradient !== nothing
        foreach(descend!, part, gradient)
    end
    return nothing
end

"Update the model in place, and return its loss before that."
function train!(model::Any, x::AbstractArray, labels::AbstractVector{Int})::Float32
    value, (gradient,) = Offload.value_and_gradient(model -> cross_entropy(model(x), labels), model)
    descend!(model, gradient)
    return value
end
