# Jacobi rotations, for eigenvalues and singular values. The columns meet in pairs as in a round-robin tournament, so
# all the rotations of a round are one array operation.

"Convergence is quadratic, and takes about ten sweeps. This only bounds the loop."
const MAX_SWEEPS = 60

"`(c, s)` for the smallest rotation `[c s; -s' c]` that makes `[top coupling; coupling' bottom]` diagonal."
function jacobi_rotation(top::R, bottom::R, coupling::Union{R,Complex{R}}) where {R<:BlasReal}
    scale = binade(max(abs(bottom - top), magnitude(coupling)))
    gap, twice = (bottom - top) / scale, 2 * (coupling / scale)
    square = abs2(gap) + abs2(twice)
    tangent = twice / (gap + copysign(root(ifelse(iszero(square), one(R), square)), gap))
    c = inv(root(1 + abs2(tangent)))
    return c, c * tangent
end

"How many rounds it takes for each two of `n` columns to meet."
round_count(n::Int)::Int = isodd(n) ? n : n - 1

"The column that each of `n` meets in a `round`. With an odd `n`, one of them is left to itself."
function partners_in(round::Int, n::Int)
    seats = round_count(n)
    return build(Int, n) do i
        opposite = 2 * round - i
        seat = opposite + ifelse(opposite < 1, seats, ifelse(opposite > seats, -seats, 0))
        ifelse(i > seats, round, ifelse(i == round, ifelse(isodd(n), i, n), seat))
    end
end

"One round of rotations: column `j` becomes `own[j]` of itself and `other[j]` of column `partners[j]`."
struct Rotations{R,T}
    partners::Vector{Int}
    own::Vector{R}
    other::Vector{T}
end

"The rotations that clear `couplings[j]`, at `(j, partners[j])`, from a Hermitian matrix with that `diagonal`."
function clearing(partners::Vector{Int}, diagonal::Vector{R}, couplings::Vector{T}) where {R,T}
    # Both columns of a pair compute from the same numbers, so that they agree on the rotation.
    function weights(j::Int)
        low, high = minmax(j, @inbounds partners[j])
        c, s = @inbounds jacobi_rotation(diagonal[low], diagonal[high], ifelse(low == high, zero(T), couplings[low]))
        return c, ifelse(j == low, -conj(s), s)
    end
    n = length(partners)
    return Rotations(partners, build(first ∘ weights, R, n), build(last ∘ weights, T, n))
end

function rotate_columns!(a::Matrix, rotations::Rotations)
    opposite = columns_of(a, rotations.partners)
    return update!((v, i, j) -> @inbounds(rotations.own[j] * v + rotations.other[j] * opposite[i, j]), a)
end

"The permutation that sorts `values`. Comparing all pairs costs less than one round of rotations."
function ascending_order(values::Vector{<:Real})
    n = length(values)
    precedes = build(Int, n, n) do i, j
        @inbounds ifelse(i <= j, !isless(values[j], values[i]), isless(values[i], values[j]))
    end
    return inverse_order(vec(sum(precedes; dims = 1)))
end

"`x / abs(x)`, or one for zero."
phase_of(x::Number) = ifelse(iszero(x), one(x), sign(x))

"For each column, the position of its largest element."
function peak_rows(a::Matrix)::Matrix{Int}
    m, n = size(a)
    sizes = abs2.(a)
    largest = maximum(sizes; dims = 1)
    return minimum(build((i, j) -> ifelse(@inbounds(sizes[i, j] == largest[j]), i, m), Int, m, n); dims = 1)
end

"For each column, the factor of modulus one that makes its element in that one of `rows` real and positive."
function normal_phases(a::Matrix{T}, rows::Matrix{Int} = peak_rows(a)) where {T}
    return build((_, j) -> conj(phase_of(@inbounds a[rows[j], j])), T, 1, size(a, 2))
end

"The same as in LAPACK's Hermitian and singular vectors, of which one `row` is real. The signs of real ones are ours."
lapack_phases(a::Matrix, row::Int) = eltype(a) <: Real ? normal_phases(a) : normal_phases(a, fill(row, 1, size(a, 2)))
