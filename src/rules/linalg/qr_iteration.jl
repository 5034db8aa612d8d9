# The portable way to a Schur form: the shifted QR algorithm, by plane rotations.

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
Rotate rows and columns `p` and `q` of `h` so as to turn the column `[x, y]` in those rows into `[r, 0]`, and return
`r`. Any rows below the square take only the rotation of columns, so an identity matrix there ends as the Schur vectors.
"""
function rotate!(h::Matrix{T}, p::Int, q::Int, x::T, y::T)::T where {T}
    u, v = (x, y) ./ binade(max(magnitude(x), magnitude(y)))
    c, s = ifelse(iszero(v), (one(T), zero(T)), (u, v) ./ root(abs2(u) + abs2(v)))
    top, bottom = row_of(h, p), row_of(h, q)
    set_row!(h, p, c' .* top .+ s' .* bottom)
    set_row!(h, q, c .* bottom .- s .* top)
    left, right = column_of(h, p), column_of(h, q)
    set_column!(h, p, c .* left .+ s .* right)
    set_column!(h, q, c' .* right .- s' .* left)
    return c' * x + s' * y
end

function make_hessenberg!(h::Matrix)::Nothing
    n = size(h, 2)
    @inbounds for k in 1:(n - 2), i in (k + 2):n
        rotate!(h, k + 1, i, h[k + 1, k], h[i, k])
        h[i, k] = 0
    end
    return nothing
end

"Whether the Hessenberg `h`, whose largest element is near one, splits above row `k`."
function splits_at(h::Matrix{T}, k::Int)::Bool where {T}
    neighbours = @inbounds magnitude(h[k - 1, k - 1]) + magnitude(h[k, k])
    rounding = eps(real(T))
    least = ifelse(iszero(neighbours), rounding, root(floatmin(neighbours)))
    return magnitude(@inbounds h[k, k - 1]) <= rounding * max(neighbours, least)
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

"One step of the iteration on rows `low` to `high`. If it `is_stuck` in a cycle, another shift breaks that."
function sweep!(h::Matrix{Complex{R}}, low::Int, high::Int, is_stuck::Bool)::Nothing where {R}
    shift = @inbounds is_stuck ? h[high, high] + R(0.75) * magnitude(h[high, high - 1]) : wilkinson_shift(h, high)
    @inbounds for k in low:(high - 1)
        column = max(k - 1, low)
        rotate!(h, k, k + 1, h[k, column] - ifelse(k == low, shift, zero(shift)), h[k + 1, column])
        k > low && (h[k + 1, column] = 0)
    end
    return nothing
end

# Francis's step takes both eigenvalues of the last 2×2 block at once, which keeps it real.
function sweep!(h::Matrix{R}, low::Int, high::Int, is_stuck::Bool)::Nothing where {R<:Real}
    @inbounds begin
        a, d, coupling = h[high - 1, high - 1], h[high, high], h[high - 1, high] * h[high, high - 1]
        jolt = abs(h[high, high - 1]) + abs(h[high - 1, high - 2])
        a, d, coupling = ifelse(is_stuck, (d + R(0.75) * jolt, d + R(0.75) * jolt, -jolt^2 / 2), (a, d, coupling))
        corner, below = h[low, low], h[low + 1, low]
        x = (corner - a) * (corner - d) - coupling + h[low, low + 1] * below
        y, z = below * ((corner - a) + (h[low + 1, low + 1] - d)), below * h[low + 2, low + 1]
        for k in low:(high - 1)
            k + 2 <= high && (y = rotate!(h, k + 1, k + 2, y, z))
            rotate!(h, k, k + 1, x, y)
            k > low && (h[k + 1, k - 1] = h[min(k + 2, high), k - 1] = 0)
            x, y, z = h[k + 1, k], h[min(k + 2, high), k], h[min(k + 3, high), k]
        end
    end
    return nothing
end

"""
Make the 2×2 block from row `k` on triangular if its eigenvalues are real, and otherwise give it equal diagonal
elements.
"""
function standardize!(h::Matrix{R}, k::Int)::Nothing where {R<:Real}
    @inbounds for _ in 1:2  # Rounding in the one case may lead to the other.
        block = (h[k, k] - h[k + 1, k + 1], h[k, k + 1], h[k + 1, k])
        difference, b, c = block ./ binade(maximum(abs, block))
        discriminant = difference^2 + 4 * b * c
        is_real = discriminant >= 0
        x, y = ifelse(is_real, (difference + copysign(root(discriminant), difference), 2c),
                      (abs(b + c) + root((b + c)^2 + difference^2), -flipsign(difference, b + c)))
        rotate!(h, k, k + 1, x, y)
        is_real ? (h[k + 1, k] = 0) : (h[k, k] = h[k + 1, k + 1] = (h[k, k] + h[k + 1, k + 1]) / 2)
    end
    return nothing
end

"Every so many sweeps that find no eigenvalue, the iteration counts as stuck."
const SWEEPS_PER_SHIFT = 10

"Iterate on a Hessenberg matrix, and return the row at which that failed to converge, or 0."
function make_triangular!(h::Matrix{T})::Int where {T}
    high, sweeps = size(h, 2), 0
    @inbounds while high > 1
        low = high
        while low > 1 && !splits_at(h, low)
            low -= 1
        end
        low > 1 && (h[low, low - 1] = 0)
        is_pair = T <: Real && low == high - 1
        is_pair && standardize!(h, low)
        high, sweeps = (low == high) | is_pair ? (low - 1, 0) : (high, sweeps + 1)
        sweeps > 30 * SWEEPS_PER_SHIFT && return high
        sweeps > 0 && sweep!(h, low, high, sweeps % SWEEPS_PER_SHIFT == 0)
    end
    return 0
end

"The Schur form of `a`, its vectors if `wanted`, and LAPACK's `info`."
function iterate_to_schur(a::Matrix{T}, wanted::Bool) where {T}
    n, scale = size(a, 1), scale_of(a)
    h = build((i, j) -> i <= n ? @inbounds(a[i, j]) / scale : T(i - n == j), T, wanted ? 2n : n, n)
    make_hessenberg!(h)
    info = make_triangular!(h)
    return h[1:n, :] .* scale, wanted ? h[(n + 1):end, :] : zeros(T, n, 0), info
end
