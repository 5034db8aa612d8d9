"""The programs of loops.jl, with the same loops in the same order. Matrices are column-major, as Julia's are."""

import math

import numpy as np
from numba import njit


@njit
def gemm(c, a, b):
    for j in range(b.shape[1]):
        for k in range(a.shape[1]):
            for i in range(a.shape[0]):
                c[i, j] += a[i, k] * b[k, j]
    return c


@njit
def gram(a):
    n = a.shape[0]
    g = np.zeros((n, n)).T
    for j in range(n):
        for i in range(j, n):
            s = 0.0
            for k in range(a.shape[1]):
                s += a[i, k] * a[j, k]
            g[i, j] = s
    return g


@njit
def normal_product(a, x):
    m, n = a.shape
    t, y = np.zeros(m), np.zeros(n)
    for j in range(n):
        for i in range(m):
            t[i] += a[i, j] * x[j]
    for j in range(n):
        for i in range(m):
            y[j] += a[i, j] * t[i]
    return y


@njit
def eliminate(a):
    n = a.shape[0]
    for k in range(n - 1):
        for i in range(k + 1, n):
            a[i, k] /= a[k, k]
        for j in range(k + 1, n):
            for i in range(k + 1, n):
                a[i, j] -= a[i, k] * a[k, j]
    return a


@njit
def substitute(lower, b):
    x = b.copy()
    for j in range(len(x)):
        x[j] /= lower[j, j]
        for i in range(j + 1, len(x)):
            x[i] -= lower[i, j] * x[j]
    return x


@njit
def jacobi(u0, steps):
    u, v = u0.T.copy().T, u0.T.copy().T
    for _ in range(steps):
        for j in range(1, u.shape[1] - 1):
            for i in range(1, u.shape[0] - 1):
                v[i, j] = 0.2 * (u[i, j] + u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        u, v = v, u
    return u


@njit
def seidel(u, steps):
    for _ in range(steps):
        for j in range(1, u.shape[1] - 1):
            for i in range(1, u.shape[0] - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
    return u


@njit
def maxwell(h, ex, ey, steps):
    m, n = h.shape
    for _ in range(steps):
        for j in range(n):
            for i in range(1, m):
                ey[i, j] -= 0.5 * (h[i, j] - h[i - 1, j])
        for j in range(1, n):
            for i in range(m):
                ex[i, j] -= 0.5 * (h[i, j] - h[i, j - 1])
        for j in range(n - 1):
            for i in range(m - 1):
                h[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])
    return h


@njit
def shortest_paths(d):
    n = d.shape[0]
    for k in range(n):
        for j in range(n):
            for i in range(n):
                d[i, j] = min(d[i, j], d[i, k] + d[k, j])
    return d


@njit
def blur(image, weights):
    m, n = image.shape[0] - weights.shape[0] + 1, image.shape[1] - weights.shape[1] + 1
    out = np.zeros((n, m), image.dtype).T
    for j in range(n):
        for i in range(m):
            s = np.float32(0)
            for q in range(weights.shape[1]):
                for p in range(weights.shape[0]):
                    s += weights[p, q] * image[i + p, j + q]
            out[i, j] = s
    return out


@njit
def life(board, steps):
    a, b = board.T.copy().T, np.zeros_like(board.T).T
    for _ in range(steps):
        for j in range(1, a.shape[1] - 1):
            for i in range(1, a.shape[0] - 1):
                near = a[i - 1, j - 1] + a[i, j - 1] + a[i + 1, j - 1] + a[i - 1, j]
                near += a[i + 1, j] + a[i - 1, j + 1] + a[i, j + 1] + a[i + 1, j + 1]
                b[i, j] = 1 if near == 3 or (near == 2 and a[i, j] == 1) else 0
        a, b = b, a
    return a


@njit
def escape_times(xs, ys, limit):
    counts = np.zeros((len(ys), len(xs)), np.int64).T
    for j in range(len(ys)):
        for i in range(len(xs)):
            c, z, n = complex(xs[i], ys[j]), 0j, 0
            while n < limit and z.real * z.real + z.imag * z.imag <= 4:
                z = z * z + c
                n += 1
            counts[i, j] = n
    return counts


@njit
def collatz(starts):
    longest = 0
    for start in starts:
        n, steps = start, 0
        while n != 1:
            n = n >> 1 if n % 2 == 0 else 3 * n + 1
            steps += 1
        longest = max(longest, steps)
    return longest


@njit
def lorenz_ensemble(rates, steps):
    heights = np.empty_like(rates)
    for k in range(len(rates)):
        x, y, z = 1.0, 1.0, 1.0
        for _ in range(steps):
            x, y, z = x + 0.01 * (10 * (y - x)), y + 0.01 * (x * (rates[k] - z) - y), z + 0.01 * (x * y - 2.5 * z)
        heights[k] = z
    return heights


@njit
def kepler(anomalies, eccentricity):
    angles = np.empty_like(anomalies)
    for i in range(len(anomalies)):
        e = anomalies[i]
        for _ in range(30):
            change = (e - eccentricity * math.sin(e) - anomalies[i]) / (1 - eccentricity * math.cos(e))
            e -= change
            if abs(change) < 1e-12:
                break
        angles[i] = e
    return angles


@njit
def gravity(x, mass):
    a = np.zeros_like(x)
    for i in range(x.shape[0]):
        ax = ay = az = 0.0
        for j in range(x.shape[0]):
            dx, dy, dz = x[j, 0] - x[i, 0], x[j, 1] - x[i, 1], x[j, 2] - x[i, 2]
            r2 = dx**2 + dy**2 + dz**2 + 0.01
            w = mass[j] / (r2 * math.sqrt(r2))
            ax, ay, az = ax + w * dx, ay + w * dy, az + w * dz
        a[i, 0], a[i, 1], a[i, 2] = ax, ay, az
    return np.abs(a)


@njit
def pair_forces(x, cutoff):
    f = np.zeros_like(x)
    for i in range(x.shape[1]):
        for j in range(i + 1, x.shape[1]):
            dx, dy = x[0, i] - x[0, j], x[1, i] - x[1, j]
            r2 = dx**2 + dy**2 + 0.5
            if r2 < cutoff:
                s = 1 / r2**3
                w = 24 * s * (2 * s - 1) / r2
                f[0, i] += w * dx
                f[1, i] += w * dy
                f[0, j] -= w * dx
                f[1, j] -= w * dy
    return np.abs(f)


@njit
def nearest_centres(points, centres):
    labels = np.zeros(points.shape[1], np.int64)
    for i in range(points.shape[1]):
        best = np.inf
        for c in range(centres.shape[1]):
            d = 0.0
            for k in range(points.shape[0]):
                d += (points[k, i] - centres[k, c]) ** 2
            if d < best:
                best, labels[i] = d, c + 1
    return labels


@njit
def density(samples, grid, width):
    heights = np.zeros_like(grid)
    for i in range(len(grid)):
        for s in samples:
            heights[i] += math.exp(-(((grid[i] - s) / width) ** 2) / 2)
    return heights


@njit
def normal_cdf(x):
    return 1 / (1 + math.exp(-1.5976 * x - 0.070566 * x**3))


@njit
def option_prices(spots, strike, years):
    prices = np.empty_like(spots)
    for i in range(len(spots)):
        spread = 0.3 * math.sqrt(years[i])
        d = (math.log(spots[i] / strike) + 0.095 * years[i]) / spread
        prices[i] = spots[i] * normal_cdf(d) - strike * math.exp(-0.05 * years[i]) * normal_cdf(d - spread)
    return prices


@njit
def quadrature(n):
    total = 0.0
    for i in range(1, n + 1):
        x = (i - 0.5) / n
        total += math.exp(-(x**2)) * math.cos(3 * x)
    return total / n


@njit
def sparse_rows(starts, columns, values, x):
    y = np.zeros(len(starts) - 1)
    for i in range(len(y)):
        s = 0.0
        for k in range(starts[i] - 1, starts[i + 1] - 1):
            s += values[k] * x[columns[k] - 1]
        y[i] = s
    return y


@njit
def histogram(x, bins):
    counts = np.zeros(256, np.int64)
    for v in x:
        counts[min(max(int(math.floor(v * bins)), 0), 255)] += 1
    return counts * np.arange(1, 257)


@njit
def interpolate(knots, values, xs):
    ys = np.empty_like(xs)
    for i in range(len(xs)):
        low, high = 0, len(knots) - 1
        while high - low > 1:
            middle = (low + high) >> 1
            if knots[middle] <= xs[i]:
                low = middle
            else:
                high = middle
        t = (xs[i] - knots[low]) / (knots[high] - knots[low])
        ys[i] = (1 - t) * values[low] + t * values[high]
    return ys


@njit
def edit_distance(a, b):
    d = np.zeros((len(b) + 1, len(a) + 1), np.int64).T
    for i in range(d.shape[0]):
        d[i, 0] = i
    for j in range(len(b)):
        d[0, j + 1] = j + 1
        for i in range(len(a)):
            d[i + 1, j + 1] = min(d[i, j + 1] + 1, d[i + 1, j] + 1, d[i, j] + (a[i] != b[j]))
    return d[-1, -1]


@njit
def knapsack(weights, worths):
    best = np.zeros(5001, np.int64)
    for k in range(len(weights)):
        for room in range(len(best) - 1, weights[k] - 1, -1):
            best[room] = max(best[room], best[room - weights[k]] + worths[k])
    return best[-1]


@njit
def viterbi(transitions, emissions):
    score, following = emissions[:, 0].copy(), np.zeros(emissions.shape[0])
    for t in range(1, emissions.shape[1]):
        for s in range(len(following)):
            best = -np.inf
            for r in range(len(score)):
                best = max(best, score[r] + transitions[r, s])
            following[s] = best + emissions[s, t]
        score, following = following, score
    return score.max()


@njit
def tridiagonal(lower, diagonal, upper, b):
    c, x = upper.copy(), b.copy()
    c[0] /= diagonal[0]
    x[0] /= diagonal[0]
    for i in range(1, len(x)):
        m = diagonal[i] - lower[i] * c[i - 1]
        c[i] /= m
        x[i] = (x[i] - lower[i] * x[i - 1]) / m
    for i in range(len(x) - 2, -1, -1):
        x[i] -= c[i] * x[i + 1]
    return x


@njit
def pendulum(angle, steps):
    speed = 0.0
    for _ in range(steps):
        speed -= 0.001 * math.sin(angle)
        angle += 0.001 * speed
    return angle


@njit
def sieve(flags):
    is_prime = flags.copy()
    count = 0
    for i in range(2, len(is_prime) + 1):
        if is_prime[i - 1]:
            count += 1
            for multiple in range(2 * i, len(is_prime) + 1, i):
                is_prime[multiple - 1] = False
    return count


@njit
def clip_and_add(y, x, a):
    for i in range(len(x)):
        if x[i] > 0:
            y[i] += a * math.sqrt(x[i])
    return y
