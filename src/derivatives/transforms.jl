# Reverse and forward mode, and the matrices that are made of them.

const SCALAR_LOSS = "Return a real number, or a tuple that starts with one. `Offload.vjp` and `jacobian` take arrays."
const REAL_ARRAY = "Return an array of real numbers."

"The positions that `wrt` names among `n` arguments."
positions(::Nothing, n::Int) = ntuple(identity, n)

function positions(wrt::Union{Integer,Tuple,AbstractVector}, n::Int)
    chosen = static(Tuple(wrt), "`wrt`")
    is_valid = all(i -> i isa Integer && 1 <= i <= n, chosen)
    is_valid || throw(ArgumentError(lazy"`wrt` is $wrt, but there are $n arguments"))
    return filter(in(chosen), ntuple(identity, n))
end

"A tuple like `others`, but with `items` at the positions `chosen`."
function placed(items::Tuple, chosen::Tuple, others::Tuple)
    return ntuple(i -> i in chosen ? items[findfirst(==(i), chosen)] : others[i], Val(length(others)))
end

cotangents(number::Real, inputs::Tuple) = map(x -> derivative(x, Cotangent()), Primitives.pull_back(number, inputs))

function value_and_gradient(f::Any, args::Tuple, wrt::Any)
    chosen = positions(wrt, length(args))
    value, inputs, _ = Primitives.trace((items...) -> f(placed(items, chosen, args)...), map(i -> args[i], chosen))
    loss = value isa Tuple && !isempty(value) ? value[1] : value
    is_real = loss isa Union{IEEEFloat,Integer,Rational,AbstractIrrational}
    Rules.is_certain(!is_real) &&
        Primitives.refuse_call("the gradient of a function that returns a $(typeof(loss))", SCALAR_LOSS, f, args...)
    # The type may depend on the data, as that of the logarithm of a matrix does.
    is_real || throw(ArgumentError("a gradient needs a real number, and for these arguments the function returns none"))
    return value, placed(cotangents(float(loss), inputs), chosen, map(Returns(nothing), args))
end

gradient(f::Any, args::Tuple, wrt::Any) = value_and_gradient(f, args, wrt)[2]

function vjp(f::Any, args::Tuple, cotangent::Any)
    # `f` may change an array that is also the cotangent.
    given = Primitives.copied(cotangent)
    value, inputs, outputs = Primitives.trace(f, args)
    return value, cotangents(inner(outputs, given, Cotangent()), inputs)
end

function push(inputs::Tuple, tangents::Tuple, outputs::Any)
    return Primitives.push_forward(inner(Primitives.copied(inputs), tangents, Tangent()), inputs, outputs)
end

function jvp(f::Any, args::Tuple, tangents::Tuple)
    length(args) == length(tangents) || throw(ArgumentError("there must be a tangent for each argument"))
    given = Primitives.copied(tangents)
    value, inputs, outputs = Primitives.trace(f, args)
    return value, derivative(push(inputs, given, outputs), Tangent())
end

"The array like `x` whose element `k` is one, and all others zero."
unit(x::AbstractArray, k::Int) = map(i -> float(eltype(x))(i == k), LinearIndices(x))

function jacobian(f::Any, x::AbstractArray)
    eltype(x) <: IEEEFloat || throw(ArgumentError(lazy"a Jacobian needs an array of real floats, not a $(typeof(x))"))
    _, inputs, y = Primitives.trace(f, (x,))
    y isa AbstractArray{<:Real} ||
        Primitives.refuse_call("the Jacobian of a function that returns a $(typeof(y))", REAL_ARRAY, f, x)
    T = float(eltype(y))
    (isempty(x) || isempty(y)) && return zeros(T, length(y), length(x))
    column(k::Int) = vec(Array{T}(push(inputs, (unit(x, k),), y)))
    row(k::Int) = vec(Array{T}(only(cotangents(inner(y, unit(y, k), Cotangent()), inputs))))
    # A row costs about two columns.
    has_few_rows = x isa Array && 2 * length(y) < length(x)
    return has_few_rows ? permutedims(stack_calls(row, length(y))) : stack_calls(column, length(x))
end

hessian(f::Any, x::AbstractArray) = jacobian(x -> only(gradient(f, (x,), nothing)), x)
