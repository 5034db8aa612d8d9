# Elementary functions that are ops of the IR, since XLA has fast forms of them. The rest compile from Base's source,
# tables and all.

const Hardware = Union{Float32,Float64}

# On constants they give Julia's own digits.
@folds Base exp expm1 log log1p sin cos tan tanh atan

@rule Base.exp(x::Hardware) = apply(:exp, x)
@rule Base.expm1(x::Hardware) = apply(:expm1, x)
@rule Base.tanh(x::Hardware) = apply(:tanh, x)
@rule Base.atan(x::Hardware) = apply(:atan, x)
@rule Base.atan(y::T, x::T) where {T<:Hardware} = apply(:atan2, y, x)

@rule Base.log(x::Hardware) = x < 0 ? Base.Math.throw_complex_domainerror(:log, x) : apply(:log, x)
@rule Base.log1p(x::Hardware) = x < -1 ? Base.Math.throw_complex_domainerror_neg1(:log1p, x) : apply(:log1p, x)

function periodic(name::Symbol, x::Hardware)
    isinf(x) && throw(DomainError(x, string(name, "(x) is only defined for finite x.")))
    return apply(name, x)
end

@rule Base.sin(x::Hardware) = periodic(:sin, x)
@rule Base.cos(x::Hardware) = periodic(:cos, x)
@rule Base.tan(x::Hardware) = periodic(:tan, x)
@rule Base.sincos(x::Hardware) = (sin(x), cos(x))

@rule function Base.:^(x::T, y::T) where {T<:Hardware}
    is_static(y) && (is_static(x) || isinteger(y)) && return original(^, x, y)
    x < 0 && isfinite(y) && !isinteger(y) && Base.Math.throw_exp_domainerror(x)
    return apply(:pow, x, y)
end

"Base's own code for one of those ops, with NaN where that throws. Generated code computes the op so."
struct Definition{F} end

function (::Definition{F})(xs::Hardware...) where {F}
    try
        return original(F, xs...)
    catch
        return oftype(xs[1], NaN)
    end
end

"A call of the definition of the op `name` for floats of `bits`, as the evaluator takes it."
function definition_call(name::String, bits::Int)::Vector{Any}
    x = bits == 32 ? 1.0f0 : 1.0
    name == "pow" && return Any[Definition{^}(), (;), x, x]
    name == "atan2" && return Any[Definition{atan}(), (;), x, x]
    return Any[Definition{getglobal(Base, Symbol(name))}(), (;), x]
end

# Exact, as Base's loop is.
@rule Base.rem(x::T, y::T) where {T<:Hardware} = is_static((x, y)) ? original(rem, x, y) : apply(:rem, x, y)

# For a negative power Base calls itself, to a depth that the evaluator cannot see is bounded.
@rule function Base.powermod(x::Integer, p::Base.BitSigned, m::Integer)
    return powermod(p < 0 ? invmod(x, m) : x, Base.uabs(p), m)
end
