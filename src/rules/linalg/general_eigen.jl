# Eigenvalues and eigenvectors of a general matrix, from its complex Schur form, by the shifted QR algorithm.

"An order of rows and columns that makes `a` block upper triangular. The eigenvalues that it isolates stay exact."
function block_order(a::Matrix)::Vector{Int}
    n = size(a, 1)
    reaches = build((i, j) -> (i == j) | !iszero(@inbounds a[i, j]), Float32, n, n)
    for _ in 1:Base.top_set_bit(n)
        store!(reaches, min.(reaches * reaches, 1))
    end
    # A block reaches more rows than any that it leads to, and its first row tells it from others that reach as many.
    leader = minimum(ifelse.(reaches .* reaches' .> 0, 1:n, n); dims = 1)
    return ascending_order(vec(leader) .- n .* vec(count(>(0), reaches; dims = 2)))
end

permuted(a::Matrix, order::Vector{Int}) = build((i, j) -> @inbounds(a[order[i], order[j]]), eltype(a), size(a)...)

"""
Rotate rows and columns `p` and `q` of `h` so as to turn the column `[x, y]` in those rows into `[r, 0]`. Any rows below
the square take only the rotation of columns, so an identity matrix there ends as the Schur vectors.
"""
function rotate!(h::Matrix{T}, p::Int, q::Int, x::T, y::T)::Nothing where {T<:Complex}
    x, y = (x, y) ./ binade(max(magnitude(x), magnitude(y)))
    c, s = ifelse(iszero(y), (one(T), zero(T)), (x, y) ./ root(abs2(x) + abs2(y)))
    top, bottom = row_of(h, p), row_of(h, q)
    set_row!(h, p, c' .* top .+ s' .* bottom)
    set_row!(h, q, c .* bottom .- s .* top)
    left, right = column_of(h, p), column_of(h, q)
    set_column!(h, p, c .* left .+ s .* right)
    set_column!(h, q, c' .* right .- s' .* left)
    return nothing
end

set_row!(a::Matrix, k::Int, x::Vector) = each_index(I -> (@inbounds a[k, I[1]] = x[I]), axes(x))

function make_hessenberg!(h::Matrix)::Nothing
    n = size(h, 2)
    @inbounds for k in 1:(n - 2), i in (k + 2):n
        rotate!(h, k + 1, i, h[k + 1, k], h[i, k])
        h[i, k] = 0
    end
    return nothing
end

"Whether the Hessenberg `h`, whose largest element is near one, splits above row `k`."
function splits_at(h::Matrix{Complex{R}}, k::Int)::Bool where {R}
    neighbours = @inbounds magnitude(h[k - 1, k - 1]) + magnitude(h[k, k])
    return magnitude(@inbounds h[k, k - 1]) <= eps(R) * max(neighbours, eps(R))
end

"The principal square root of a finite `z`, with none of Base's care for the ends of the range."
function root(z::Complex)
    larger = root((root(abs2(z)) + abs(real(z))) / 2)
    smaller = ifelse(iszero(larger), larger, abs(imag(z)) / 2larger)
    x, y = ifelse(real(z) >= 0, (larger, smaller), (smaller, larger))
    return complex(x, copysign(y, imag(z)))
end

"The eigenvalue of the 2×2 block that ends at `h[k, k]` that is nearer to that element."
function wilkinson_shift(h::Matrix{T}, k::Int)::T where {T}
    corner, coupling = @inbounds (h[k, k], h[k - 1, k] * h[k, k - 1])
    gap = (@inbounds(h[k - 1, k - 1]) - corner) / 2
    radius = root(gap^2 + coupling)
    return corner + gap - flipsign(radius, real(gap' * radius))
end

"Every so many sweeps that find no eigenvalue, another shift breaks the cycle that they may be in."
const SWEEPS_PER_SHIFT = 10

function make_triangular!(h::Matrix{Complex{R}})::Nothing where {R}
    high, sweeps = size(h, 2), 0
    @inbounds while high > 1
        low = high
        while low > 1 && !splits_at(h, low)
            low -= 1
        end
        low > 1 && (h[low, low - 1] = 0)
        high, sweeps = low == high ? (high - 1, 0) : (high, sweeps + 1)
        sweeps == 0 && continue
        sweeps <= 30 * SWEEPS_PER_SHIFT || throw(LinearAlgebra.LAPACKException(high))
        is_stuck = sweeps % SWEEPS_PER_SHIFT == 0
        shift = is_stuck ? h[high, high] + R(0.75) * magnitude(h[high, high - 1]) : wilkinson_shift(h, high)
        for k in low:(high - 1)
            column = max(k - 1, low)
            rotate!(h, k, k + 1, h[k, column] - ifelse(k == low, shift, zero(shift)), h[k + 1, column])
            k > low && (h[k + 1, column] = 0)
        end
    end
    return nothing
end

"The triangular `t` and, if `wanted`, the unitary `z` of `a = z * t * z'`. The largest element of `a` is near one."
function complex_schur(a::Matrix{T}, wanted::Bool) where {T}
    n = size(a, 1)
    h = build((i, j) -> i <= n ? @inbounds(a[i, j]) : T(i - n == j), complex(T), wanted ? 2n : n, n)
    make_hessenberg!(h)
    make_triangular!(h)
    return h[1:n, :], h[(n + 1):end, :]
end

# An element that is zero ends the iteration, whatever its derivative is.
function derivative_rule(::Nothing, ::typeof(complex_schur), ::Any...)
    return refuse("a derivative through the eigenvalues or the square root of a general matrix", WRAP_SYMMETRIC)
end

"The eigenvectors of the upper triangular `t`, by substitution in all of them at once."
function triangular_eigenvectors(t::Matrix{Complex{R}}) where {R}
    n = size(t, 1)
    x, values = identity_matrix(Complex{R}, n, n), diagonal_of(t)
    for i in (n - 1):-1:1
        sums = times_vector(oriented(x, 'T'), row_of(t, i))
        row = build(Complex{R}, n) do j
            # Where an eigenvalue repeats, the gap is as small as rounding could have made it.
            gap, least = @inbounds (values[j] - values[i], eps(R) * max(magnitude(values[j]), eps(R)))
            safe = ifelse(magnitude(gap) < least, Complex(least), gap)
            @inbounds ifelse(j > i, sums[j] * safe' / abs2(safe), x[i, j])
        end
        # Dividing by such gaps again and again would overflow.
        update!((v, k, j) -> @inbounds(ifelse(k == i, row[j], v) / max(magnitude(row[j]), 1)), x)
    end
    return x
end

"The eigenvalues of `a` in no order, and if `wanted` its eigenvectors: of norm one, with the largest element real."
function general_spectrum(a::Matrix, wanted::Bool)
    order = block_order(a)
    ordered = permuted(a, order)
    d = balancing(ordered)
    balanced = ordered .* (d' ./ d)
    scale = scale_of(balanced)
    t, z = complex_schur(balanced ./ scale, wanted)
    values = diagonal_of(t) .* scale
    wanted || return values, z, scale
    vectors = unit_columns(scatter_rows(d .* (z * triangular_eigenvectors(t)), order))
    return values, vectors .* normal_phases(vectors), scale
end

unit_columns(a::Matrix) = a ./ column_norms(a)'

"For each eigenvalue of a real matrix, the position of its conjugate: its own, if it is real to within `noise`."
function conjugate_partners(values::Vector{Complex{R}}, noise::R)::Vector{Int} where {R}
    partners = zeros(Int, length(values))
    @inbounds for i in eachindex(values)
        partners[i] == 0 || continue
        best, nearest = i, 2 * (abs(imag(values[i])) - noise)
        for j in (i + 1):length(values)
            distance = magnitude(values[j] - values[i]')
            partners[j] == 0 && distance < nearest && ((best, nearest) = (j, distance))
        end
        partners[i], partners[best] = best, i
    end
    return partners
end

"LAPACK's form of a real matrix's spectrum: conjugates are neighbours, and share the two parts of one eigenvector."
function real_spectrum(values::Vector{Complex{R}}, vectors::Matrix{Complex{R}}, scale::R) where {R}
    n = length(values)
    partners = conjugate_partners(values, n * eps(R) * scale)
    paired = build(i -> @inbounds(values[i] / 2 + values[partners[i]]' / 2), Complex{R}, n)
    order = ascending_order(build(i -> @inbounds(2 * min(i, partners[i]) + (imag(paired[i]) < 0)), Int, n))
    parts = build(R, size(vectors, 1), n) do i, k
        j = @inbounds order[k]
        @inbounds ifelse(imag(paired[j]) < 0, imag(vectors[i, partners[j]]), real(vectors[i, j]))
    end
    ordered = build(k -> @inbounds(paired[order[k]]), Complex{R}, n)
    isempty(parts) || store!(parts, ifelse.(isreal.(ordered)', unit_columns(parts), parts))
    return real.(ordered), imag.(ordered), parts
end

# Only the eigenvalues and the right eigenvectors are filled in, which is all that LinearAlgebra reads.
@rule function LAPACK.geevx!(
    ::AbstractChar, left::AbstractChar, right::AbstractChar, sense::AbstractChar, a::AbstractMatrix{T},
) where {T<:BlasFloat}
    left == sense == 'N' || refuse("left eigenvectors, or the condition of eigenvalues", "Use `eigen` of the adjoint.")
    checksquare(a)
    check_finite(a)
    values, vectors, scale = general_spectrum(workspace(a), right == 'V')
    T <: Complex && return a, values, nothing, vectors
    real_parts, imaginary_parts, packed = real_spectrum(values, vectors, scale)
    return a, real_parts, imaginary_parts, nothing, packed, nothing
end

@rule function LinearAlgebra.sorteig!(values::Vector{<:BlasFloat}, vectors::Matrix, sortby::Function)
    keys, n = map(sortby, values), length(values)
    smaller = sum(build((i, j) -> @inbounds(isless(keys[i], keys[j])), Int, n, n); dims = 1)
    order = ascending_order(vec(smaller))
    return store!(values, @inbounds values[order]), store!(vectors, columns_of(vectors, order))
end
