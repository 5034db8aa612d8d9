# Element types that the device lacks, and Unions of those that it has, which a signature such as `Array{<:Real}` takes.

const OTHERS = (Union{Int32,Float32}, Union{Float32,Float64}, Union{Int8,UInt8}, Int128, Rational{Int})
const WHOLE = (:tied, :special)

vector(n = pick(9, 0)) = numbers(OTHERS, n)
matrix(m = 2, n = 3) = numbers(OTHERS, m, n)

@case x -> (sum(x), sum(x; init = 1), maximum(x), cumsum(x)) (vector(),) flavors = WHOLE
@case x -> (findmax(x; dims = 1), findmin(x; dims = 2)) (matrix(),) flavors = WHOLE
@case x -> (maximum(x; dims = 1), sum(x; dims = 2)) (matrix(),) flavors = WHOLE
@case x -> (sort(x), sortperm(x)) (vector(3),) flavors = WHOLE
@case x -> (x == reverse(x), any(iszero, x), circshift(x, 1), repeat(x, 2)) (vector(),) flavors = WHOLE
@case (*) (matrix(), matrix(3, 2)) flavors = WHOLE
@case (*) (matrix(), vector(3)) flavors = WHOLE
@case a -> (istriu(a), issymmetric(a), triu(a)) (matrix(2, 2),) flavors = WHOLE
@case x -> (findmax(x), findmin(x)) (vector(66),) flavors = WHOLE
@case x -> Ops.top_k(x, 2) (vector(3),) flavors = WHOLE
@case x -> Ops.reduce_window(+, x, 2; init = x[1]) (vector(4),) flavors = WHOLE
@case x -> (Ops.conv(x, x), Ops.batched_mul(x, x)) (numbers(OTHERS, 1, 1, 1),) flavors = WHOLE
