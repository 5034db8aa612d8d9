# BigInt and BigFloat are C libraries. Without these, a refusal would name one of the steps on the way to those.

const Big = Union{BigInt,BigFloat}

function refuse_big()
    return refuse("arithmetic on a `BigInt` or a `BigFloat`",
                  "Use `Int128` or `Float64`, or do it outside the compiled function.")
end

@rule Base.cconvert(::Type{<:Ref{<:Big}}, ::Big) = refuse_big()
@rule Base.Rounding.rounding_raw(::Type{BigFloat}) = refuse_big()
@rule Base._precision_with_base_2(::Type{BigFloat}) = refuse_big()
