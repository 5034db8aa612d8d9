# Sums, extrema, counts and running totals.

vector(types = NUMBERS) = wrapped(numbers(types, pick(70, 9, 1, 0)))
matrix(types = NUMBERS) = wrapped(numbers(types, pick((20, 3), (5, 4), (1, 6), (0, 3), (3, 0))...))
region() = pick(Val(1), Val(2), Val((1, 2)), Val(3))
along(f) = (x, dims) -> f(x; dims = only(typeof(dims).parameters))

"Products and sums of these are exact in any order, unless they overflow."
const SMALL = (:tied, :special, :special, :extreme)

@case sum (vector(),)
@case prod (wrapped(numbers(NUMBERS, pick(9, 1, 0))),) flavors = SMALL
@case x -> (maximum(x), minimum(x), extrema(x)) (vector(REALS),) exact = true
@case (op, x) -> reduce(op, x) (pick(+, max, min, &, |, xor), vector(INTEGERS))
@case x -> (sum(abs2, x), sum(>(0), x), maximum(abs, x; init = 0)) (vector(REALS),) flavors = SMALL

@case (x, init) -> sum(x; init) (vector((Bool, NUMBERS...)), number((UInt8, NUMBERS...))) flavors = SMALL
@case (x, init) -> sum(x; init) (vector(Bool), number((Int8, NUMBERS...)))
@case (x, init) -> prod(x; init) (numbers((Bool, REALS...), 9), number(REALS)) flavors = SMALL
@case (op, x, init) -> reduce(op, x; init) (pick(+, max, min), vector(REALS), number(REALS)) flavors = SMALL
@case (op, x, init) -> reduce(op, x; init) (pick(&, |, xor, *), vector(INTEGERS), number(INTEGERS))
@case (x, init) -> (sum(-0.0 .* x; init), sum(x; init = -0.0)) (falses(12), number(Bool)) exact = true

@case along(sum) (matrix(), region())
@case along(prod) (wrapped(numbers(NUMBERS, 3, 2)), region()) flavors = SMALL
@case along(maximum) (matrix(REALS), region()) exact = true
@case along(minimum) (matrix(REALS), pick(Val(2), Val(0))) exact = true
@case (x, init) -> (reduce(+, x; dims = 1, init), reduce(+, x; dims = 2, init)) (matrix(INTEGERS), number(INTEGERS))
@case sum! (x = matrix((Float16, NUMBERS...)); (numbers(NUMBERS, 1, size(x, 2)), x)) flavors = SMALL
@case sum! (x = matrix(); (numbers(NUMBERS, size(x, 1)), x)) flavors = SMALL
@case sum! (zeros(1, 2), Float16.(values_from((4096, 8192), pick(20, 16), 2)))
@case maximum! (x = matrix(REALS); (numbers(REALS, 1, size(x, 2)), x)) exact = true
@case (x, keep) -> (sum(x[keep, :]; dims = 1), sum(x[keep, :])) (numbers(NUMBERS, 20, 2), numbers(Bool, 20))
@case (x, keep) -> maximum(x[keep]) (numbers(REALS, 3), numbers(Bool, 3)) exact = true
@case (x, n) -> sum(view(x, 1:n)) (numbers(NUMBERS, 40), values_from(0:40))

@case x -> (count(>(0), x), count(iszero, x; init = 0x00), count(iszero, x; dims = 1)) (matrix(REALS),)
@case x -> (any(x), all(x), any(x; dims = 1), all(x; dims = 2)) (matrix(Bool),)
@case (test, x) -> (any(test, x), all(test, x)) (pick(isnan, isinf, isfinite, iszero), vector(FLOATS))
@case (x, y) -> sum(Broadcast.instantiate(Broadcast.broadcasted(*, x, y))) (matrix(), number(NUMBERS)) flavors = SMALL

@case x -> (findmax(x), findmin(x)) (vector(REALS),) exact = true
@case along(findmax) (matrix(REALS), region()) exact = true
@case along(findmin) (matrix(REALS), region()) exact = true

@case cumsum (wrapped(numbers(NUMBERS, pick(600, 200, 1, 0))),) flavors = SMALL
@case x -> (cumsum(x; dims = 1), accumulate(+, x[:])) (numbers((Int, Int8, Bool), pick(600, 5), 2),) exact = true
@case (x, keep) -> (x[keep] .= 0; findall(keep)) (numbers(REALS, 4, 3), numbers(Bool, 4, 3)) exact = true
@case x -> extrema(x; dims = 2) (numbers(REALS, pick(30, 2), 4),) exact = true
@case cumsum! (n = pick(1200, 513, 512, 100); (zeros(pick(Float64, Float32), n), numbers((Float16, Float32, Int8), n)))
@case cumsum! (zeros(1200), Float16.(values_from((0, 128, 256), 1200))) exact = true
@case cumsum! (numbers(NUMBERS, 600), numbers(NUMBERS, 600)) flavors = SMALL
@case x -> cumsum!(x, x) (numbers(REALS, pick(600, 20)),) flavors = SMALL
@case (x, keep) -> cumsum(x[keep]) (numbers(REALS, 400), numbers(Bool, 400))
@case (y, x) -> accumulate!(+, y, x; dims = 2) (numbers(NUMBERS, 3, 5), numbers(NUMBERS, 3, 5))

@case x -> (var(x; dims = 1), std(x; dims = 2), mean(x; dims = 1), var(x)) (matrix(),) flavors = SMALL
@case x -> (accumulate(max, x), accumulate(min, x; init = one(eltype(x)))) (numbers(FLOATS, pick(40, 1)),) exact = true
@case (x, init) -> count(x; init) (numbers(Bool, pick(300, 3, 0)), number((Int8, UInt8, Int32)))
