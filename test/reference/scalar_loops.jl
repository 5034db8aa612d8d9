# Scalar loops as people write them.

function stencil!(next::Matrix{Float32}, u::Matrix{Float32}, steps::Int)::Matrix{Float32}
    for _ in 1:steps
        for j in 2:size(u, 2)-1, i in 2:size(u, 1)-1
            next[i, j] = u[i, j] + 0.2f0 * (u[i-1, j] + u[i+1, j] + u[i, j-1] + u[i, j+1] - 4 * u[i, j])
        end
        for j in 2:size(u, 2)-1, i in 2:size(u, 1)-1
            u[i, j] = next[i, j]
        end
    end
    return u
end

function accelerations(position::Matrix{Float32}, mass::Vector{Float32})::Matrix{Float32}
    result = zeros(Float32, 3, length(mass))
    for i in eachindex(mass)
        ax = ay = az = 0.0f0
        for j in eachindex(mass)
            i == j && continue
            dx = position[1, j] - position[1, i]
            dy = position[2, j] - position[2, i]
            dz = position[3, j] - position[3, i]
            r2 = dx^2 + dy^2 + dz^2 + 0.01f0
            pull = mass[j] / (r2 * sqrt(r2))
            ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
        end
        result[1, i], result[2, i], result[3, i] = ax, ay, az
    end
    return result
end

"The normal distribution function, by formula 26.2.17 of Abramowitz and Stegun."
function normal_cdf(x::Float32)::Float32
    k = 1 / (1 + 0.2316419f0 * abs(x))
    series = evalpoly(k, (0.3193815f0, -0.3565638f0, 1.781478f0, -1.821256f0, 1.330274f0))
    tail = 0.3989423f0 * exp(-x^2 / 2) * k * series
    return x > 0 ? 1 - tail : tail
end

function black_scholes(spot::Vector{Float32}, strike::Vector{Float32}, years::Vector{Float32}, rate::Float32,
                       volatility::Float32)::Vector{Float32}
    price = similar(spot)
    for i in eachindex(spot)
        spread = volatility * sqrt(years[i])
        d = (log(spot[i] / strike[i]) + (rate + volatility^2 / 2) * years[i]) / spread
        price[i] = spot[i] * normal_cdf(d) - strike[i] * exp(-rate * years[i]) * normal_cdf(d - spread)
    end
    return price
end

function distances(points::Matrix{Float32})::Matrix{Float32}
    n = size(points, 2)
    result = Matrix{Float32}(undef, n, n)
    for j in 1:n, i in 1:n
        total = 0.0f0
        for k in axes(points, 1)
            total += (points[k, i] - points[k, j])^2
        end
        result[i, j] = sqrt(total)
    end
    return result
end

function product(A::Matrix{Float32}, B::Matrix{Float32})::Matrix{Float32}
    C = zeros(Float32, size(A, 1), size(B, 2))
    for j in axes(B, 2), i in axes(A, 1), k in axes(A, 2)
        C[i, j] += A[i, k] * B[k, j]
    end
    return C
end

function recurrence(x::Vector{Float32}, a::Float32)::Vector{Float32}
    y = copy(x)
    for i in 2:length(y)
        y[i] = a * y[i-1] + (1 - a) * x[i]
    end
    return y
end

function edit_distance(a::Vector{Int32}, b::Vector{Int32})::Int
    table = zeros(Int, length(a) + 1, length(b) + 1)
    table[:, 1] = 0:length(a)
    table[1, :] = 0:length(b)
    for j in eachindex(b), i in eachindex(a)
        table[i+1, j+1] = min(table[i, j+1] + 1, table[i+1, j] + 1, table[i, j] + (a[i] != b[j]))
    end
    return table[end, end]
end

function insertion_sort(unsorted::Vector{Float32})::Vector{Float32}
    x = copy(unsorted)
    for i in 2:length(x)
        item, j = x[i], i - 1
        while j >= 1 && x[j] > item
            x[j+1] = x[j]
            j -= 1
        end
        x[j+1] = item
    end
    return x
end
