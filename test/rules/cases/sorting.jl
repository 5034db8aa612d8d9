# Sorting, under strict orders and others.

vector(types = REALS) = wrapped(numbers(types, pick(40, 150, 22, 21, 11, 5, 4, 1, 0)))

within_one(a, b) = a < b - 1

@case sort! (vector(),) exact = true
@case x -> sort(x; rev = true, by = abs) (vector(),) exact = true
@case x -> (sortperm(x), sortperm(x; rev = true)) (vector((Int, REALS...)),) exact = true
@case x -> sort(tuple.(x, reverse(x))) (vector(),) exact = true
@case x -> (sort(x; dims = 1), sort!(x; dims = 2)) (numbers(REALS, 6, 7),) exact = true
@case (x, keep) -> sort(x[keep]) (numbers(REALS, 12), numbers(Bool, 12)) exact = true
@case x -> (partialsort(x, 3), partialsortperm(x, 2:4; rev = true), median(x)) (vector(),)

@case (x, lt) -> sort!(x; lt) (vector(), pick(>, <, <=, within_one)) exact = true
@case (x, lt) -> sortperm(x; lt) (vector(FLOATS), pick(>, <=, within_one)) exact = true
@case (x, lt) -> sort(x; lt, dims = 1) (numbers(FLOATS, 30, 2), pick(>, <=)) exact = true
@case (x, keep) -> sort(x[keep]; lt = <) (numbers(FLOATS, 90), numbers(Bool, 90)) exact = true
@case (x, k) -> partialsort!(x, k; lt = <) (numbers(FLOATS, pick(60, 300)), values_from(1:60)) exact = true
@case x -> partialsortperm(x, 20:25; lt = >) (numbers(FLOATS, 90),) exact = true
@case x -> partialsort!(x, 30:32; by = abs) (numbers(REALS, pick(60, 300)),) exact = true

algorithm() = pick(QuickSort, MergeSort, InsertionSort, PartialQuickSort(10:15))

@case (x, alg) -> sort!(x; alg, by = abs) (vector(), algorithm()) exact = true
@case (x, alg) -> sort!(x; alg, lt = <) (vector(FLOATS), pick(MergeSort, InsertionSort, QuickSort)) exact = true
@case (x, alg) -> sort(x; alg)[10:15] (numbers(REALS, 40), algorithm()) exact = true
@case x -> quantile(x, 0.3) (vector(FLOATS),)
