# Scalar loops, as a scientist would write them. numba_loops.py has each again.

# Dense linear algebra and stencils, of PolyBench's kinds.

function gemm!(C, A, B)
    for j in axes(B, 2), k in axes(A, 2), i in axes(A, 1)
        C[i, j] += A[i, k] * B[k, j]
    end
    return C
end
program(:loops, gemm!, 24, 300) do rng, n
    zeros(n, n), rand(rng, n, n), rand(rng, n, n)
end

function gram(A)
    G = zeros(size(A, 1), size(A, 1))
    for j in axes(A, 1), i in j:size(A, 1)
        s = 0.0
        for k in axes(A, 2)
            s += A[i, k] * A[j, k]
        end
        G[i, j] = s
    end
    return G
end
program((rng, n) -> (rand(rng, n, n + 20),), :loops, gram, 24, 300)

function normal_product(A, x)
    t, y = zeros(size(A, 1)), zeros(size(A, 2))
    for j in axes(A, 2), i in axes(A, 1)
        t[i] += A[i, j] * x[j]
    end
    for j in axes(A, 2), i in axes(A, 1)
        y[j] += A[i, j] * t[i]
    end
    return y
end
program((rng, n) -> (rand(rng, n, n), rand(rng, n)), :loops, normal_product, 100, 1500)

function eliminate!(A)
    n = size(A, 1)
    for k in 1:n-1
        for i in k+1:n
            A[i, k] /= A[k, k]
        end
        for j in k+1:n, i in k+1:n
            A[i, j] -= A[i, k] * A[k, j]
        end
    end
    return A
end
dominant(rng, n) = rand(rng, n, n) + n * I
program((rng, n) -> (dominant(rng, n),), :loops, eliminate!, 32, 400)

function substitute(L, b)
    x = copy(b)
    for j in eachindex(x)
        x[j] /= L[j, j]
        for i in j+1:length(x)
            x[i] -= L[i, j] * x[j]
        end
    end
    return x
end
program((rng, n) -> (dominant(rng, n), rand(rng, n)), :loops, substitute, 150, 2000)

function jacobi(u0, steps)
    u, v = copy(u0), copy(u0)
    for _ in 1:steps
        for j in 2:size(u, 2)-1, i in 2:size(u, 1)-1
            v[i, j] = 0.2 * (u[i, j] + u[i-1, j] + u[i+1, j] + u[i, j-1] + u[i, j+1])
        end
        u, v = v, u
    end
    return u
end
program((rng, n) -> (rand(rng, n, n), 20), :loops, jacobi, 30, 500)

function seidel!(u, steps)
    for _ in 1:steps, j in 2:size(u, 2)-1, i in 2:size(u, 1)-1
        u[i, j] = 0.25 * (u[i-1, j] + u[i+1, j] + u[i, j-1] + u[i, j+1])
    end
    return u
end
program((rng, n) -> (rand(rng, n, n), 5), :loops, seidel!, 30, 400)

function maxwell!(h, ex, ey, steps)
    m, n = size(h)
    for _ in 1:steps
        for j in 1:n, i in 2:m
            ey[i, j] -= 0.5 * (h[i, j] - h[i-1, j])
        end
        for j in 2:n, i in 1:m
            ex[i, j] -= 0.5 * (h[i, j] - h[i, j-1])
        end
        for j in 1:n-1, i in 1:m-1
            h[i, j] -= 0.7 * (ex[i, j+1] - ex[i, j] + ey[i+1, j] - ey[i, j])
        end
    end
    return h
end
program((rng, n) -> (rand(rng, n, n), rand(rng, n, n), rand(rng, n, n), 20), :loops, maxwell!, 30, 400)

function shortest_paths!(D)
    for k in axes(D, 1), j in axes(D, 2), i in axes(D, 1)
        D[i, j] = min(D[i, j], D[i, k] + D[k, j])
    end
    return D
end
program((rng, n) -> (rand(rng, 1:1000, n, n),), :loops, shortest_paths!, 24, 250)

function blur(image, weights)
    out = zeros(eltype(image), size(image) .- size(weights) .+ 1)
    for j in axes(out, 2), i in axes(out, 1)
        s = zero(eltype(out))
        for q in axes(weights, 2), p in axes(weights, 1)
            s += weights[p, q] * image[i+p-1, j+q-1]
        end
        out[i, j] = s
    end
    return out
end
program((rng, n) -> (rand(rng, Float32, n, n), rand(rng, Float32, 5, 5)), :loops, blur, 40, 700)

function life(board, steps)
    a, b = copy(board), zero(board)
    for _ in 1:steps
        for j in 2:size(a, 2)-1, i in 2:size(a, 1)-1
            near = a[i-1, j-1] + a[i, j-1] + a[i+1, j-1] + a[i-1, j] + a[i+1, j] + a[i-1, j+1] + a[i, j+1] + a[i+1, j+1]
            b[i, j] = near == 3 || (near == 2 && a[i, j] == 1) ? 1 : 0
        end
        a, b = b, a
    end
    return a
end
program((rng, n) -> (rand(rng, Int32(0):Int32(1), n, n), 10), :loops, life, 40, 500)

# Independent iterations with inner loops of their own.

function escape_times(xs, ys, limit)
    counts = zeros(Int, length(xs), length(ys))
    for j in eachindex(ys), i in eachindex(xs)
        c, z, n = complex(xs[i], ys[j]), 0.0im, 0
        while n < limit && abs2(z) <= 4
            z = z * z + c
            n += 1
        end
        counts[i, j] = n
    end
    return counts
end
program((_, n) -> (collect(range(-2, 0.6, n)), collect(range(-1.2, 1.2, n)), 100), :loops, escape_times, 24, 400)

function collatz(starts)
    longest = 0
    for start in starts
        n, steps = start, 0
        while n != 1
            n = iseven(n) ? n >> 1 : 3n + 1
            steps += 1
        end
        longest = max(longest, steps)
    end
    return longest
end
program((rng, n) -> (rand(rng, 1:10^6, n),), :loops, collatz, 200, 50_000)

function lorenz_ensemble(rates, steps)
    heights = similar(rates)
    for k in eachindex(rates)
        x, y, z = 1.0, 1.0, 1.0
        for _ in 1:steps
            x, y, z = x + 0.01 * (10 * (y - x)), y + 0.01 * (x * (rates[k] - z) - y), z + 0.01 * (x * y - 2.5z)
        end
        heights[k] = z
    end
    return heights
end
program((rng, n) -> (5 .+ 10 .* rand(rng, n), 500), :loops, lorenz_ensemble, 24, 3000)

function kepler(anomalies, eccentricity)
    angles = similar(anomalies)
    for i in eachindex(anomalies)
        e = anomalies[i]
        for _ in 1:30
            change = (e - eccentricity * sin(e) - anomalies[i]) / (1 - eccentricity * cos(e))
            e -= change
            abs(change) < 1e-12 && break
        end
        angles[i] = e
    end
    return angles
end
program((rng, n) -> (6 .* rand(rng, n), 0.6), :loops, kepler, 300, 100_000)

function gravity(x, mass)
    a = zero(x)
    for i in axes(x, 1)
        ax = ay = az = 0.0
        for j in axes(x, 1)
            dx, dy, dz = x[j, 1] - x[i, 1], x[j, 2] - x[i, 2], x[j, 3] - x[i, 3]
            r2 = dx^2 + dy^2 + dz^2 + 0.01
            w = mass[j] / (r2 * sqrt(r2))
            ax, ay, az = ax + w * dx, ay + w * dy, az + w * dz
        end
        a[i, 1], a[i, 2], a[i, 3] = ax, ay, az
    end
    return abs.(a)
end
program((rng, n) -> (rand(rng, n, 3), rand(rng, n)), :loops, gravity, 60, 1500)

function pair_forces(x, cutoff)
    f = zero(x)
    for i in axes(x, 2), j in i+1:size(x, 2)
        dx, dy = x[1, i] - x[1, j], x[2, i] - x[2, j]
        r2 = dx^2 + dy^2 + 0.5
        if r2 < cutoff
            s = 1 / r2^3
            w = 24 * s * (2s - 1) / r2
            f[1, i] += w * dx
            f[2, i] += w * dy
            f[1, j] -= w * dx
            f[2, j] -= w * dy
        end
    end
    return abs.(f)
end
program((rng, n) -> (sqrt(n) .* rand(rng, 2, n), 6.0), :loops, pair_forces, 120, 2500)

function nearest_centres(points, centres)
    labels = zeros(Int, size(points, 2))
    for i in axes(points, 2)
        best = Inf
        for c in axes(centres, 2)
            d = 0.0
            for k in axes(points, 1)
                d += (points[k, i] - centres[k, c])^2
            end
            d < best && ((best, labels[i]) = (d, c))
        end
    end
    return labels
end
program((rng, n) -> (rand(rng, 8, n), rand(rng, 8, 20)), :loops, nearest_centres, 150, 40_000)

function density(samples, grid, width)
    heights = zero(grid)
    for i in eachindex(grid), s in samples
        heights[i] += exp(-((grid[i] - s) / width)^2 / 2)
    end
    return heights
end
program((rng, n) -> (randn(rng, 2n), collect(range(-3, 3, n)), 0.3), :loops, density, 40, 1000)

function option_prices(spots, strike, years)
    normal_cdf(x) = 1 / (1 + exp(-1.5976x - 0.070566x^3))
    prices = similar(spots)
    for i in eachindex(spots)
        spread = 0.3 * sqrt(years[i])
        d = (log(spots[i] / strike) + 0.095 * years[i]) / spread
        prices[i] = spots[i] * normal_cdf(d) - strike * exp(-0.05 * years[i]) * normal_cdf(d - spread)
    end
    return prices
end
program((rng, n) -> (50 .+ 100 .* rand(rng, n), 100.0, 0.1 .+ rand(rng, n)), :loops, option_prices, 1000, 400_000)

function quadrature(n)
    total = 0.0
    for i in 1:n
        x = (i - 0.5) / n
        total += exp(-x^2) * cos(3x)
    end
    return total / n
end
program((_, n) -> (n,), :loops, quadrature, 2000, 10^6)

# Positions that come from data.

function sparse_rows(starts, columns, values, x)
    y = zeros(length(starts) - 1)
    for i in eachindex(y)
        s = 0.0
        for k in starts[i]:starts[i+1]-1
            s += values[k] * x[columns[k]]
        end
        y[i] = s
    end
    return y
end
program(:loops, sparse_rows, 1000, 200_000) do rng, n
    starts = cumsum([1; rand(rng, 1:16, n)])
    starts, rand(rng, 1:n, starts[end] - 1), rand(rng, starts[end] - 1), rand(rng, n)
end

function histogram(x, bins)
    counts = zeros(Int, 256)
    for v in x
        counts[clamp(floor(Int, v * bins) + 1, 1, 256)] += 1
    end
    return counts .* (1:256)
end
program((rng, n) -> (rand(rng, n), 256.0), :loops, histogram, 10_000, 2_000_000)

function interpolate(knots, values, xs)
    ys = similar(xs)
    for i in eachindex(xs)
        low, high = 1, length(knots)
        while high - low > 1
            middle = (low + high) >> 1
            knots[middle] <= xs[i] ? (low = middle) : (high = middle)
        end
        t = (xs[i] - knots[low]) / (knots[high] - knots[low])
        ys[i] = (1 - t) * values[low] + t * values[high]
    end
    return ys
end
program((rng, n) -> ([0; sort(rand(rng, 998)); 1], rand(rng, 1000), rand(rng, n)), :loops, interpolate, 1000, 200_000)

# Dynamic programs and recurrences.

function edit_distance(a, b)
    d = zeros(Int, length(a) + 1, length(b) + 1)
    for i in axes(d, 1)
        d[i, 1] = i - 1
    end
    for j in eachindex(b)
        d[1, j+1] = j
        for i in eachindex(a)
            d[i+1, j+1] = min(d[i, j+1] + 1, d[i+1, j] + 1, d[i, j] + (a[i] != b[j]))
        end
    end
    return d[end, end]
end
program((rng, n) -> (rand(rng, 1:4, n), rand(rng, 1:4, n)), :loops, edit_distance, 100, 1500)

function knapsack(weights, worths)
    best = zeros(Int, 5001)
    for k in eachindex(weights), room in length(best):-1:weights[k]+1
        best[room] = max(best[room], best[room-weights[k]] + worths[k])
    end
    return best[end]
end
program((rng, n) -> (rand(rng, 1:200, n), rand(rng, 1:100, n)), :loops, knapsack, 8, 1000)

function viterbi(transitions, emissions)
    score, next = emissions[:, 1], zeros(size(emissions, 1))
    for t in 2:size(emissions, 2)
        for s in eachindex(next)
            best = -Inf
            for r in eachindex(score)
                best = max(best, score[r] + transitions[r, s])
            end
            next[s] = best + emissions[s, t]
        end
        score, next = next, score
    end
    return maximum(score)
end
program((rng, n) -> (log.(rand(rng, 48, 48)), log.(rand(rng, 48, n))), :loops, viterbi, 10, 2000)

function tridiagonal(lower, diagonal, upper, b)
    c, x = copy(upper), copy(b)
    c[1] /= diagonal[1]
    x[1] /= diagonal[1]
    for i in 2:length(x)
        m = diagonal[i] - lower[i] * c[i-1]
        c[i] /= m
        x[i] = (x[i] - lower[i] * x[i-1]) / m
    end
    for i in length(x)-1:-1:1
        x[i] -= c[i] * x[i+1]
    end
    return x
end
program((rng, n) -> (rand(rng, n), 3 .+ rand(rng, n), rand(rng, n), rand(rng, n)), :loops, tridiagonal, 4000, 10^6)

function pendulum(angle, steps)
    speed = 0.0
    for _ in 1:steps
        speed -= 0.001 * sin(angle)
        angle += 0.001 * speed
    end
    return angle
end
program((_, n) -> (1.0, n), :loops, pendulum, 2000, 300_000)

function sieve(flags)
    is_prime = copy(flags)
    count = 0
    for i in 2:length(is_prime)
        is_prime[i] || continue
        count += 1
        for multiple in 2i:i:length(is_prime)
            is_prime[multiple] = false
        end
    end
    return count
end
program((_, n) -> (fill(true, n),), :loops, sieve, 10_000, 2_000_000)

function clip_and_add!(y, x, a)
    for i in eachindex(x, y)
        if x[i] > 0
            y[i] += a * sqrt(x[i])
        end
    end
    return y
end
program((rng, n) -> (rand(rng, n), randn(rng, n), 0.5), :loops, clip_and_add!, 10_000, 10^6)
