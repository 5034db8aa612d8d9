# Base builds a range of floats from fractions of integers, and computes with it in pairs of floats.

"`range`, with the derivatives of one whose first element is `start` and whose step is `pace`."
function range_as(range::StepRangeLen{T,R,S}, start::Real, pace::Real) where {T,R,S}
    reference = start + (range.offset - 1) * pace
    return StepRangeLen{T,R,S}(number_as(range.ref, reference), number_as(range.step, pace), range.len, range.offset)
end

number_as(x::IEEEFloat, model::Real) = differentiated_as(x, oftype(x, model))
number_as(x::Base.TwicePrecision, model::Real) = typeof(x)(number_as(x.hi, model), x.lo)

@derivative function Base.range_start_stop_length(start::T, stop::T, n::Integer) where {T<:IEEEFloat}
    return range_as(constant(Base.range_start_stop_length, start, stop, n), start, (stop - start) / max(n - 1, 1))
end

@derivative function Base.range_start_step_length(start::T, pace::T, n::Integer) where {T<:IEEEFloat}
    return range_as(constant(Base.range_start_step_length, start, pace, n), start, pace)
end

@derivative function Base.:(:)(start::T, pace::T, stop::T) where {T<:IEEEFloat}
    return range_as(constant(:, start, pace, stop), start, pace)
end

# Its callers put whatever is left in a second float, which takes the derivative.
@derivative Base.truncbits(x::IEEEFloat, n::Integer) = constant(Base.truncbits, x, n)

# At a result of zero, these put it in both floats of the pair.
for (f, op) in ((:mul12, :*), (:div12, :/))
    @eval @derivative function Base.$f(x::T, y::T) where {T<:IEEEFloat}
        high, low = constant(Base.$f, x, y)
        return differentiated_as(high, $op(x, y)), low
    end
    @eval @derivative function Base.$op(x::Base.TwicePrecision{T}, y::Base.TwicePrecision{T}) where {T<:IEEEFloat}
        return number_as(constant($op, x, y), $op(x.hi + x.lo, y.hi + y.lo))
    end
end
