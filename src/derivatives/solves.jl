# Linear solves. A pullback solves with the adjoint by the same factors, since the builder shares equal routines.

adjoint_letter(how::Char)::Char = how == 'N' ? 'C' : 'N'

"The cotangent of a matrix, from that of the matrix or adjoint that `how` names."
unoriented(how::Char, d::Matrix) = Rules.oriented(d, how)

@derivative function Rules.triangular_solve(side::Char, t::Triangle, b::Matrix)
    return stated(Rules.triangular_solve, side, t, b) do dx, x, _, t, _
        db = Rules.solve(t', dx, side)
        dt = masked((i, j) -> Rules.is_stored(t, i, j), side == 'L' ? -(db * x') : -(x' * db))
        nothing, (; data = unoriented(t.is_adjoint ? 'C' : 'N', dt)), db
    end
end

@derivative function Rules.solve_square(how::Char, a::Matrix, b::Matrix)
    return stated(Rules.solve_square, how, a, b) do dx, x, _, a, _
        db = Rules.solve_square(adjoint_letter(how), a, dx)
        nothing, unoriented(how, -db * x'), db
    end
end

@derivative Rules.solve_upper(t::Matrix, b::Matrix) = Rules.solve_square('N', t, b)

@derivative Rules.invert(a::Matrix) = stated((dx, x, _) -> (-(x' * dx) * x',), Rules.invert, a)

# At a fixed rank.
@derivative function Rules.least_squares(how::Char, a::Matrix, b::Matrix)
    return stated(Rules.least_squares, how, a, b) do dx, x, _, a, b
        forward(y::Matrix) = Rules.least_squares(how, a, y)
        backward(y::Matrix) = Rules.least_squares(adjoint_letter(how), a, y)
        m, db = Rules.oriented(a, how), backward(dx)
        dm = hcat(-db, b - m * x, backward(x)) * hcat(x, forward(db), dx - m' * db)'
        nothing, unoriented(how, dm), db
    end
end

# Through the singular vectors, it would have none at equal singular values. This is the derivative at a fixed rank.
@derivative function LinearAlgebra.pinv(a::Rules.DenseOperand{<:BlasFloat})
    return stated(LinearAlgebra.pinv, Matrix(a)) do dx, x, a
        left, right = dx' * x * x', x' * x * dx'
        (left - a * (x * left) + right - right * x * a - x' * dx * x',)
    end
end
