# Products of matrices and vectors.

sizes() = pick((4, 6, 5), (2, 2, 2), (3, 3, 3), (1, 40, 1), (3, 0, 2), (0, 3, 2))

function operands(C, A, B; left = either_way, right = either_way)
    m, k, n = sizes()
    return numbers(C, m, n), left(numbers(A, m, k)), right(numbers(B, k, n))
end

function vector_operands(Y, A, X; left = either_way)
    m, k, _ = sizes()
    return numbers(Y, m), left(numbers(A, m, k)), numbers(X, k)
end

scales(T) = pick(number, _ -> number(Bool), _ -> number(Int))(T)
same_type(f, types) = (T = pick(types...); f(T, T, T))
with_scales(arrays) = (arrays..., scales(eltype(arrays[1])), scales(eltype(arrays[1])))

@case mul! same_type(operands, NUMBERS)
@case mul! same_type(vector_operands, NUMBERS)
@case mul! with_scales(same_type(operands, NUMBERS))
@case mul! with_scales(same_type(vector_operands, NUMBERS))

# A wider destination.
@case mul! operands((Int32, Int64, Float32), (Int8, UInt8, Bool), (Int8, UInt8, Bool))
@case mul! operands((Int32, Float64), Int8, Int8; left = RuleTester.transposed)
@case mul! operands((Int32, Float64), Int8, Int8; left = RuleTester.transposed, right = RuleTester.transposed)
@case mul! vector_operands((Int32, Int64, Float32), (Int8, UInt8), (Int8, UInt8))
@case mul! vector_operands(Int32, Int8, Int8; left = RuleTester.transposed)
@case mul! with_scales(operands((Float64, ComplexF64), (Float32, Int8, Bool), (Float32, Int8, Bool)))
@case mul! with_scales(vector_operands((Float64, ComplexF64), (Float64, Int8, Bool), (Float64, Int8, Bool)))
@case mul! operands(NUMBERS, NUMBERS, NUMBERS) flavors = (:tied, :special, :special, :extreme)
@case mul! vector_operands(NUMBERS, NUMBERS, NUMBERS) flavors = (:tied, :special, :special, :extreme)

# `false`, and in one loop any zero, hides a NaN.
@case (*) vector_operands(Bool, Bool, (FLOATS..., ComplexF32); left = either_way ∘ RuleTester.packed)[2:3]
@case (*) vector_operands(Bool, (Float16, FLOATS...), Bool)[2:3]
@case (*) operands(Bool, FLOATS, (Bool, Int))[2:3]
@case (*) operands(Bool, Bool, FLOATS)[2:3]
@case (*) operands(Bool, NUMBERS, NUMBERS; left = wrapped, right = wrapped)[2:3] flavors = (:tied, :extreme)
@case (a, b) -> (Symmetric(a) * b, b' * Hermitian(a, :L)) (numbers(NUMBERS, 4, 4), numbers(REALS, 4, 3))
@case (a, keep) -> a[:, keep] * a[:, keep]' (numbers(NUMBERS, 3, 6), numbers(Bool, 6))
@case (a, x, keep) -> a[:, keep] * x[keep] (numbers(REALS, 3, 6), numbers(REALS, 6), numbers(Bool, 6))

@case (a, b) -> mul!(a, a, b) (numbers((Int, Float64), 4, 4), numbers((Int, Float64), 4, 4))
@case (*) (numbers(NUMBERS, 3, 4), numbers(NUMBERS, 5, pick(2, 0))) throws = true

@case dot (T = pick(BLAS_FLOATS..., Int8, Bool); n = pick(12, 0, 1); (strided(numbers(T, n)), wrapped(numbers(T, n))))
@case dot (numbers(NUMBERS, 3, 4), numbers(NUMBERS, pick(12, 11)))
@case x -> (norm(x), norm(x, 1)) (wrapped(numbers(BLAS_FLOATS, pick(40, 5, 0))),) flavors = RuleTester.ALL_FLAVORS
@case (x, s) -> norm(x .* s) (numbers(Float64, pick(40, 5)), values_from((1e300, 1e-290)))
@case (x, s) -> (rmul!(copy(x), s), lmul!(s, x)) (strided(numbers(NUMBERS, 3, pick(14, 0))), number(NUMBERS))
@case (x, y) -> dot(x, 1:3, y, 2:2:6) (T = pick(BLAS_FLOATS...); (numbers(T, 4), numbers(T, pick(6, 5)))) flavors =
    (:ordinary, :tied)
