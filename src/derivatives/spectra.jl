# Eigenvalues and singular values, with their vectors.
#
# Vectors whose values are equal can turn freely, and have no derivative. A function of the whole decomposition may
# still be smooth there, as `V * f(Λ) * V'` is. Its derivative is then taken at a matrix nearby, whose values are a
# little apart.

"The gap up to which two of these values count as equal."
resolution(values::Vector{R}) where {R} = 4 * eps(R) * maximum(abs, values; init = zero(R))

"""
The cotangents `d` of the first of some `values`. Equal values have no second derivatives, and a slope of zero would
hide that. So if these are to be differentiated, those of equal values are NaN.
"""
function unless_equal(d::Vector{R}, values::Vector{R}) where {R}
    Primitives.order() == 0 && return d
    equals = count(abs.(values[eachindex(d)] .- values') .<= resolution(values); dims = 2)
    return Primitives.apply.(:scale, d, ifelse.(vec(equals) .> 1, R(NaN), one(R)))
end

"Which pairs of values are so close that rounding would spoil a difference quotient between them."
function are_close(values::Vector{R}) where {R<:Real}
    return abs.(values .- values') .<= max.(eps(R)^R(0.75) .* abs.(values), resolution(values))
end

"""
Sorted values, with those that are close moved apart. It leaves those that are rounding errors beside the largest, since
code tests for that, and does not move any far.
"""
function separated(values::Vector{R}) where {R}
    step = sqrt(eps(R))
    places = vec(sum(masked(>, Matrix(are_close(values))); dims = 2))
    sizes = ifelse.(all(iszero, values), one(R), abs.(values))
    moves = step .* sizes .* min.(places, floor(cbrt(eps(R)) / step))
    return values .+ ifelse.(moves .> 4 * resolution(values), moves, zero(R))
end

"""
`values`, at which to linearise what uses their vectors. The second derivatives of such quotients would be all rounding.
"""
linearization_point(values::Vector) = Primitives.order() == 1 ? Primitives.nearby.(values, separated(values)) : values

"""
`turning[i, j] / (values[j] - values[i])` off the diagonal. It is NaN if the values are equal and their vectors are
used. It is so too for a pair that `were_close`, unless `turning` vanishes beside `scales`, as it does for a smooth
function.
"""
function over_gaps(turning::Matrix{T}, values::Vector, were_close::AbstractMatrix{Bool}, scales::Vector{R}) where {T,R}
    tolerance = resolution(abs.(values))
    weights = Rules.build(eltype(values), size(turning)...) do i, j
        @inbounds gap, scale = values[j] - values[i], max(scales[i], scales[j])
        is_smooth = abs(@inbounds turning[i, j]) <= sqrt(sqrt(eps(R))) * max(scale, one(R))
        is_apart = (abs(gap) > tolerance) & (is_smooth | !@inbounds(were_close[i, j]))
        is_apart ? inv(gap) : oftype(gap, ifelse((i != j) & (scale > 0), NaN, 0))
    end
    return weights .* turning
end

column_sizes(d::Matrix) = vec(sum(abs, Primitives.stop_gradient(d); dims = 1))

"""
The cotangents `d` of complex `vectors`, given that their elements in `rows` stay real. Turning a vector's phase changes
the result at the rate `spin`. A tiny element does not fix a phase.
"""
function holding_real(d::Matrix{T}, vectors::Matrix{T}, rows::Any, spin::AbstractMatrix) where {T}
    T <: Real && return d
    return Rules.build(T, size(d)...) do i, j
        element = @inbounds vectors[i, j]
        holds = (i == rows(j)) & (abs(imag(element)) <= 8 * eps(real(T))) &
            (abs(real(element)) > sqrt(sqrt(eps(real(T)))))
        @inbounds d[i, j] - im * (holds * spin[j]) / ifelse(holds, real(element), one(real(T)))
    end
end

spin_of(d::Matrix, vectors::Matrix) = imag.(sum(conj.(vectors) .* d; dims = 1))

function whole_spectrum(driver::Symbol, job::Char, uplo::Char, a::AbstractMatrix)
    exact, vectors, _ = constant(Rules.spectrum, driver, 'V', uplo, a, Rules.WHOLE_SPECTRUM)
    y = (job == 'V' ? linearization_point(exact) : exact, vectors)
    return with_pullback(y, (Rules.workspace(a),)) do (dvalues, dvectors), (values, vectors), _
        middle = Diagonal(unless_equal(dvalues, values))
        job == 'V' || return (vectors * middle * vectors',)
        held = holding_real(dvectors, vectors, Returns(Rules.real_row(uplo, length(values))),
                            spin_of(dvectors, vectors))
        overlaps = vectors' * held
        turns = over_gaps((overlaps - overlaps') / 2, values, are_close(exact), column_sizes(dvectors))
        (vectors * (turns + middle) * vectors',)
    end
end

@derivative function Rules.spectrum(
    driver::Symbol, job::Char, uplo::Char, a::AbstractMatrix, selection::Rules.Selection,
)
    isempty(a) && return constant(Rules.spectrum, driver, job, uplo, a, selection)
    values, vectors, count = Rules.selected_first(whole_spectrum(driver, job, uplo, a)..., selection)
    job == 'V' || return values, vectors[:, 1:0], count
    selection.range == 'A' && return values, vectors, count
    # LAPACK finds a part of the vectors by another method, which has other signs.
    own = constant(Rules.spectrum, driver, job, uplo, a, selection)[2]
    signs = ifelse.(real.(sum(conj.(Primitives.stop_gradient(vectors)) .* own; dims = 1)) .< 0, -1, 1)
    return values, vectors .* signs, count
end

"`x / y`, where a zero stays zero."
quotient(x::Number, y::Real) = iszero(x) & iszero(y) ? zero(x) : x / y

"The cotangent of a matrix that is not wide. `exact` is `s` before any were moved apart."
function svd_pullback((u, s, v)::Tuple, (du, ds, given)::Tuple, exact::Vector)
    dv = holding_real(given, v, Returns(1), spin_of(du, u) + spin_of(given, v))
    left, right = u' * du, v' * dv
    # The sums of two values need no care, unless both are zero.
    turning = (left - left' + right - right') / 2
    middle = over_gaps(turning, s, are_close(exact), column_sizes(du) + column_sizes(given)) + Diagonal(ds)
    middle += quotient.((left - left' - right + right') / 2, s .+ s')
    beyond = size(u, 1) > size(u, 2) ? quotient.(du - u * left, s') : false
    return (u * middle .+ beyond) * v'
end

@derivative function Rules.singular_factors(job::Char, method::Char, a::Matrix{T}) where {T}
    isempty(a) && return constant(Rules.singular_factors, job, method, a)
    (m, n), k = size(a), min(size(a)...)
    left, exact, right = constant(Rules.singular_factors, job == 'N' ? 'S' : job, method, a)
    y = (left, job == 'N' ? exact : reverse(linearization_point(reverse(exact))), right)
    return with_pullback(y, (a,)) do (du, ds, dvt), (u, s, vt), _
        # Unless the matrix is real and square, a singular value of zero has a kink as the length of a vector does.
        ds = unless_equal(ds, T <: Real && m == n ? s : [s; zero(real(T))])
        job == 'N' && return (u * Diagonal(ds) * vt,)
        # Nor is there a derivative of the columns that only complete a basis.
        validity = any(!iszero, du[:, (k + 1):end]) | any(!iszero, dvt[(k + 1):end, :]) ? T(NaN) : one(T)
        factors, d = (u[:, 1:k], s, Matrix(vt[1:k, :]')), (du[:, 1:k], ds, Matrix(dvt[1:k, :]'))
        (validity .* (m >= n ? svd_pullback(factors, d, exact) : svd_pullback(reverse(factors), reverse(d), exact)'),)
    end
end

"The complex columns that a real matrix's packed eigenvectors, or their cotangents, stand for; zeros for each second."
function leading_vectors(packed::Matrix{R}, w::Matrix{R}) where {R<:Real}
    n = size(packed, 2)
    return Rules.build(Complex{R}, n, n) do i, j
        @inbounds (w[j, 2] >= 0) * complex(packed[i, j], (w[j, 2] > 0) * packed[i, min(j + 1, n)])
    end
end

leading_vectors(vectors::Matrix{<:Complex}, ::Matrix) = vectors

function all_vectors(packed::Matrix{T}, w::Matrix{T}) where {T}
    v = leading_vectors(packed, w)
    T <: Complex && return v
    return Rules.build((i, j) -> @inbounds(ifelse(w[j, 2] < 0, conj(v[i, max(j - 1, 1)]), v[i, j])), Complex{T},
                       size(v)...)
end

"""
`matrix' \\ middle`. It is NaN if `matrix`, of eigenvectors, is singular but for rounding, as those of a defective one
are.
"""
function solve_with_vectors(matrix::Matrix{Complex{R}}, middle::Matrix{Complex{R}}) where {R}
    factors, pivots, _ = Rules.lu_factors(matrix)
    left = Rules.lu_solve('C', factors, pivots, middle)
    is_trusted = maximum(abs, left) * maximum(abs, matrix) <= eps(R)^R(-0.75) * maximum(abs, middle)
    return ifelse(is_trusted, one(R), R(NaN)) .* left
end

"""
The cotangent of a matrix in the basis of its eigenvectors `v`. `held` is theirs, less what their normalisation undoes.
"""
function in_eigenbasis(values::Vector, v::Matrix, dvalues::Vector, held::Matrix)
    return over_gaps(v' * held, conj.(values), fill(false, size(v)), column_sizes(held)) + Diagonal(dvalues)
end

like_matrix(a::Matrix, d::Matrix) = eltype(a) <: Real ? real.(d) : d

@derivative function Rules.general_spectrum(balancing::Char, job::Char, a::Matrix{T}) where {T}
    return with_pullback(constant(Rules.general_spectrum, balancing, 'V', a), (a,)) do (dw, dpacked), (w, packed), a
        values, v, dv = Rules.unpacked(w), all_vectors(packed, w), leading_vectors(dpacked, w)
        middle = Matrix(Diagonal(Rules.unpacked(dw)))
        if job == 'V'
            # Each vector keeps its length, and its largest element stays real.
            peaks = Rules.peak_rows(Primitives.stop_gradient(real.(v) .* (abs.(imag.(v)) .<= 8 * eps(real(T)))))
            across = dv - v .* real.(sum(conj.(v) .* dv; dims = 1))
            held = holding_real(across, v, j -> @inbounds(peaks[j]), spin_of(dv, v))
            middle = in_eigenbasis(values, v, Rules.unpacked(dw), held)
        end
        (like_matrix(a, solve_with_vectors(v, middle) * v'),)
    end
end

"""
The cotangents `d` of generalized eigenvectors. The real ones of a pair that `is_real` keep their largest element. The
others have no fixed phase, so it is NaN unless their scale does not matter.
"""
function holding_peaks(d::Matrix{Complex{R}}, v::Matrix{Complex{R}}, is_real::Bool) where {R}
    is_peak, stretch = axes(v, 1) .== Rules.peak_rows(Primitives.stop_gradient(v)), sum(conj.(v) .* d; dims = 1)
    is_defined = is_real .& all(isreal, v; dims = 1) .| (abs.(stretch) .<= sqrt(eps(R)) .* column_sizes(d)')
    return (d - is_peak .* stretch ./ ifelse.(is_peak, conj.(v), one(Complex{R}))) .* ifelse.(is_defined, one(R),
                                                                                              R(NaN))
end

# The eigenvalues are the ratios `α / β`, and only those have derivatives, so `β` is held fixed.
@derivative function Rules.pencil_spectrum(job::Char, a::Matrix{T}, b::Matrix{T}) where {T}
    w, β, packed = constant(Rules.pencil_spectrum, 'V', a, b)
    w, packed = with_pullback((w, packed), (a, b)) do (dw, dpacked), (w, packed), a, b
        values, v, dv = Rules.unpacked(w) ./ β, all_vectors(packed, w), leading_vectors(dpacked, w)
        held = job == 'V' ? holding_peaks(dv, v, T <: Real) : zero(dv)
        left = solve_with_vectors(b * v, in_eigenbasis(values, v, Rules.unpacked(dw) .* conj.(β), held))
        like_matrix(a, left * v'), like_matrix(b, -(left .* values') * v')
    end
    return w, β, packed
end
