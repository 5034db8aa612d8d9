# One step of gradient descent on a perceptron, which updates the model in place.
function f(model, x, y, rate)
    hidden = tanh.(model.inner * x .+ model.bias)
    residual = model.outer * hidden - y
    back = (model.outer' * residual) .* (1 .- hidden .^ 2)
    model.outer .-= rate .* (residual * hidden')
    model.inner .-= rate .* (back * x')
    model.bias .-= rate .* vec(sum(back; dims = 2))
    return sum(abs2, residual) / 2
end

function inputs(rng)
    draw(dims...) = randn(rng, Float32, dims) ./ 4
    return ((; inner = draw(128, 32), bias = draw(128), outer = draw(4, 128)), draw(32, 64), draw(4, 64), 0.01f0)
end
