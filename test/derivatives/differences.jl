# Finite differences of a native function, which also tell whether it is smooth.

const STEP = 2.0^-10

"The first and second derivatives of `f` at `x` along `d`, or `nothing` if it throws, jumps or has a kink there."
function along(f, x, d)
    samples = try
        [Float64(f(x + k * STEP * d)) for k in -3:3]
    catch exception
        exception isa InterruptException && rethrow()
        return nothing
    end
    # A jump in the value or in either derivative shows in the fifth or the sixth difference.
    roughness = abs(dot(samples, [1, -6, 15, -20, 15, -6, 1])) + abs(dot(samples, [-1, 4, -5, 0, 5, -4, 1]))
    roughness <= 1e-4 * STEP^2 * max(1, abs(samples[4])) || return nothing
    slope = dot(samples, [-1, 9, -45, 0, 45, -9, 1]) / 60STEP
    return (; slope, curvature = dot(samples, [2, -27, 270, -490, 270, -27, 2]) / 180STEP^2)
end

is_near(want, got, tolerance) = abs(want - got) <= tolerance * max(1, abs(want))

"""
The derivative of `f` at `x` along `u`, and that of this along `v`; or `nothing` if `f` is not smooth there. A median of
equal numbers is smooth along each line, but its derivatives along several lines do not add up.
"""
function differences(f, x, u, v)
    lines = [along(f, x, d) for d in (u, v, u + v, u - v)]
    any(isnothing, lines) && return nothing
    a, b, plus, minus = lines
    adds_up = is_near(a.slope + b.slope, plus.slope, 1e-6) && is_near(a.slope - b.slope, minus.slope, 1e-6) &&
              is_near(2 * (a.curvature + b.curvature), plus.curvature + minus.curvature, 1e-4)
    return adds_up ? (a.slope, (plus.curvature - minus.curvature) / 4) : nothing
end
