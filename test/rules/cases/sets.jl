# Arrays as sets, and collecting what has no known length.

vector(types = REALS) = wrapped(numbers(types, pick(9, 40, 1, 0)))

@case x -> (unique(x), allunique(x), unique(abs, x)) (vector(NUMBERS),) exact = true
@case unique! (numbers(NUMBERS, pick(9, 0)),) exact = true
@case x -> unique(tuple.(x, x .> 0)) (vector(),) exact = true
@case union (vector(), vector()) exact = true
@case setdiff (vector((UInt64, REALS...)), vector((Int64, REALS...))) exact = true
@case intersect (vector((UInt64, REALS...)), vector((Int64, REALS...))) exact = true
@case (x, y) -> setdiff(x, y, 1:2) (vector((Float32, REALS...)), vector((Int64, REALS...))) exact = true
@case intersect (vector(), vector(), vector()) exact = true
@case x -> (union(x, x), intersect(x, x), setdiff(x, x), union(1:3, x)) (vector(),) exact = true

@case x -> [2v for v in x if v > 0] (vector(),) exact = true
@case x -> Float32[v for v in x if v > 0] (vector(),) exact = true
@case x -> collect(Float64, Iterators.filter(iszero, x)) (vector(),) exact = true
@case x -> collect(Iterators.takewhile(!iszero, x)) (vector(),) exact = true
@case x -> filter(>(0), x) (pick(identity, x -> reshape(x, 2, :))(numbers(REALS, pick(8, 0))),) exact = true
@case n -> filter(isodd, 1:(n & 7)) (number(Int),)
@case findall (vector() .> 0,) exact = true
@case x -> x[x .> 0] (vector(),) exact = true
