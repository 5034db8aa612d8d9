# Broadcasts, maps, indexing and rearranging.

vector(types = NUMBERS, n = pick(40, 9, 1, 0)) = wrapped(numbers(types, n))
matrix(types = NUMBERS, dims = pick((7, 6), (2, 3), (1, 9), (0, 3))) = wrapped(numbers(types, dims...))
like(x, types = NUMBERS) = wrapped(numbers(types, size(x)...))
with_like(x, types = NUMBERS) = (like(x, types), x)

@case (y, x) -> y .= x .+ x[:, 1] with_like(matrix()) exact = true
@case x -> x .= reverse(x) .- view(x, lastindex(x):-1:1) (vector(REALS),) exact = true
@case (x, y, keep) -> x[keep] .+ y (numbers(REALS, 3), numbers(REALS, pick(1, 2)), numbers(Bool, 3)) exact = true
@case (x, keep) -> (copy(x[keep, :]), reshape(x[:, keep], 2, :)) (numbers(REALS, 4, 4), numbers(Bool, 4)) exact = true
@case x -> (v -> v > 0 ? v : 0.5f0).(x) (vector(REALS),) exact = true
@case x -> map(v -> v > 0 ? v : nothing, x) (matrix(REALS),) exact = true
@case (x, y) -> ([a - b for a in x, b in y], map(-, x, x)) (vector(), vector()) exact = true
@case (y, x) -> map!(-, y, x) with_like(matrix()) exact = true
@case (y, x) -> map!(+, y, x, y) (vector(), vector()) exact = true
@case x -> map!(-, x, view(x, lastindex(x):-1:1)) (vector(REALS),) exact = true
@case n -> (collect(n:(n + 39)), Vector(range(0.0, n; length = 40))) (values_from(-9:9),) exact = true
@case x -> Float16.(x) (numbers((Float64, REALS...), 60_000),) exact = true

bits(n = pick(100, 20, 300, 1)) = BitVector(numbers(Bool, n))
earlier(n) = [values_from(1:max(i - 1, 1)) for i in 1:n]

@case (b, p) -> map!(i -> !b[p[i]], b, eachindex(p)) (b = bits(); (b, earlier(length(b))))
@case (b, p) -> b .= (i -> !b[i]).(p) (b = bits(); (b, earlier(length(b))))
@case b -> map!(!, b, view(b, lastindex(b):-1:1)) (bits(),)
@case (b, x) -> map!(identity, b, x) (b = bits(); (b, values_from([zeros(Int, 50); ones(Int, 50); 2], length(b))))
@case (b, x) -> (b .⊻= x .> 0; map!(>, b, b, x)) (b = bits(); (b, like(b, REALS)))
@case (b, x) -> copyto!(b, x) (b = bits(); (b, like(b, (Bool, Int))))
@case x -> BitArray(x) (matrix(Bool),)
@case b -> copyto!(b, view(b, lastindex(b):-1:1)) (bits(),)
@case (b, i) -> (b[i], fill!(b, b[i])) (bits(), values_from(0:30))

@case (x, i) -> x[i, :] (matrix(), values_from(1:2, pick(5, 0))) exact = true
@case (x, i, n) -> (x[i:(i + 3)], x[n:-2:i], axes(view(x, i:n))) (vector(), values_from(0:8), values_from(0:9))
@case (x, i) -> x[i] (matrix(), CartesianIndex.(values_from(1:2, 3), values_from(1:3, 3))) exact = true
@case (x, i) -> (x[i, 2], vec(view(x, 1:1, :))[i]) (matrix(), values_from(0:3)) exact = true
@case (x, y, i) -> x[i, :] = y (matrix(NUMBERS, (3, 4)), matrix(NUMBERS, (5, 4)), values_from(1:3, 5)) exact = true
@case x -> (x[end:-1:1] = x; x) (vector(),) exact = true
@case copyto! (strided(numbers(NUMBERS, pick((7, 6), (2, 3), (6, 7))...)), matrix()) exact = true
@case copyto! (x = matrix(); (vector(NUMBERS, length(x)), x)) exact = true
@case (y, x) -> permutedims!(y, x, (2, 3, 1)) (numbers(NUMBERS, 4, 3, 3), numbers(NUMBERS, 3, 4, 3)) exact = true
@case adjoint! (matrix(NUMBERS, pick((6, 7), (7, 6))), matrix(NUMBERS, (7, 6))) exact = true
@case (x, y) -> (vcat(x, y), hcat(x, x)) (vector(), vector()) exact = true

@case x -> (reverse(x), reverse!(x)) (vector(),) exact = true
@case (x, i) -> reverse!(x, i, 9) (vector(), values_from(0:3)) exact = true
@case x -> (reverse(x; dims = 1), reverse!(x)) (matrix(),) exact = true
@case (x, n) -> repeat(x; inner = (2, 1), outer = (n, 2)) (matrix(), pick(2, 0, 1)) exact = true
@case (x, n) -> circshift(x, (n, 1)) (matrix(), number((Int64, Int8, UInt8))) exact = true
@case (y, x) -> circshift!(y, x, 2) with_like(matrix()) exact = true
