# Elementwise functions and products of sparse matrices.

const FILLS_ZEROS = Primitives.GaveUp("a function of sparse matrices does not give zero for zeros")
const LARGE_PRODUCT = Primitives.GaveUp("a product of sparse matrices has more entries than is likely")

"The union of the matrices' patterns, and for each matrix which of its entries is at each of those; 0 for none."
function joint_pattern(::Type{Ti}, matrices::SparseMatrixCSC...) where {Ti}
    m, n = size(first(matrices))
    room = min(sum(capacity, matrices), m * n)
    colptr, rowval, count = ones(Ti, n + 1), Vector{Ti}(undef, room), 0
    sources = map(_ -> Vector{Int}(undef, room), matrices)
    @inbounds for j in 1:n
        cursors = map(a -> Int(a.colptr[j]), matrices)
        while true
            rows = map((a, k) -> @inbounds(k < a.colptr[j + 1] ? Int(a.rowval[k]) : m + 1), matrices, cursors)
            row = minimum(rows)
            row > m && break
            count += 1
            rowval[count] = row % Ti
            set_sources!(sources, count, map((k, own) -> ifelse(own == row, k, 0), cursors, rows))
            cursors = map((k, own) -> k + (own == row), cursors, rows)
        end
        colptr[j + 1] = (count + 1) % Ti
    end
    return colptr, rowval, sources
end

function joint_pattern(::Type{Ti}, a::SparseMatrixCSC) where {Ti}
    return Vector{Ti}(a.colptr), Ti.(padded(a.rowval, capacity(a))), (build(identity, Int, capacity(a)),)
end

function set_sources!(sources::Tuple, k::Int, entries::Tuple)::Nothing
    return foreach((source, entry) -> (@inbounds source[k] = entry), sources, entries)
end

entry_or_zero(a::SparseMatrixCSC{T}, k::Int) where {T} = k == 0 ? zero(T) : @inbounds a.nzval[k]

"`f` of the elements of matrices of one size, as a sparse matrix of that type."
function map_entries(f::Any, ::Type{Tv}, ::Type{Ti}, matrices::SparseMatrixCSC...) where {Tv,Ti}
    m, n = size(first(matrices))
    # As in SparseArrays, `f` is not asked about zeros if there are none.
    has_zeros = all(a -> length(a.nzval) < m * n, matrices)
    keeps_zeros = !has_zeros || iszero(f(map(a -> zero(eltype(a)), matrices)...))
    if !expect(keeps_zeros, FILLS_ZEROS)
        check_room(m * n, "a function of sparse matrices that does not give zero for zeros")
        return fully_stored(Ti, workspace(Tv, f.(map(Matrix, matrices)...)))
    end
    colptr, rowval, sources = joint_pattern(Ti, matrices...)
    values = shortened(Vector{Tv}(undef, length(rowval)), Int(last(colptr)) - 1)
    Rules.tabulate!(I -> f(map((a, source) -> entry_or_zero(a, @inbounds source[I]), matrices, sources)...), values)
    return without_zeros(matrix(m, colptr, rowval, values))
end

@rule function SparseArrays.HigherOrderFns._noshapecheck_map(f::Any, a::Sparse, others::Sparse...)
    Tv = Base.Broadcast.combine_eltypes(f, (a, others...))
    isbitstype(Tv) || return original(SparseArrays.HigherOrderFns._noshapecheck_map, f, a, others...)
    return map_entries(f, Tv, SparseArrays.HigherOrderFns._promote_indtype(a, others...), a, others...)
end

@rule function SparseArrays.HigherOrderFns._noshapecheck_map!(f::Any, dest::Sparse, a::Sparse, others::Sparse...)
    result = map_entries(f, eltype(dest), eltype(dest.rowval), a, others...)
    copyto!(dest.colptr, result.colptr)
    foreach((to, from) -> copyto!(resize!(to, length(from)), from), (dest.rowval, dest.nzval),
            (result.rowval, result.nzval))
    return dest
end

const SparseArray = Union{Sparse,SparseVector{<:Number}}

# A row or a column is taken as a dense one, beside a matrix that gives the pattern.
function broadcast_entries(f::Any, arrays::SparseArray...)
    Tv, Ti = Base.Broadcast.combine_eltypes(f, arrays), SparseArrays.HigherOrderFns._promote_indtype(arrays...)
    dims = map(length, Base.Broadcast.combine_axes(arrays...))
    is_whole(x::AbstractArray) = x isa Sparse && size(x) == dims
    wholes, parts = filter(is_whole, arrays), map(x -> is_whole(x) ? zero(eltype(x)) : Array(x), arrays)
    if length(wholes) == 1 && expect(all(iszero, f.(parts...)), FILLS_ZEROS)
        a = only(wholes)
        rows, columns = coordinates(a)
        element(x::Array, k::Int) = @inbounds x[min(rows[k], size(x, 1)), min(columns[k], size(x, 2))]
        element(::Number, k::Int) = @inbounds a.nzval[k]
        values = Rules.tabulate!(I -> f(map(x -> element(x, I[1]), parts)...), similar(a.nzval, Tv))
        return without_zeros(matrix(a.m, Ti.(a.colptr), Ti.(a.rowval), values))
    end
    check_room(prod(dims), "this broadcast of sparse arrays")
    result = without_zeros(fully_stored(Ti, workspace(Tv, f.(map(Array, arrays)...))))
    return length(dims) == 1 ? as_vector(result) : result
end

@rule SparseArrays.HigherOrderFns._diffshape_broadcast(f::Any, arrays::SparseArray...) = broadcast_entries(f, arrays...)

@rule function SparseArrays.HigherOrderFns._noshapecheck_map(
    f::Any, x::SparseVector{<:Number}, others::SparseVector{<:Number}...,
)
    return broadcast_entries(f, x, others...)
end

# Base asks a C library.
@rule Base.isuppercase(letter::LinearAlgebra.WrapperChar) = 'A' <= Char(letter) <= 'Z'

"Put the `rows` in these positions in order. `marks` is `column` for each of them."
function sort_rows!(rows::Vector{Ti}, positions::UnitRange{Int}, marks::Vector{Int}, column::Int)::Nothing where {Ti}
    @inbounds if length(positions)^2 > 4 * length(marks)
        k = first(positions)
        for i in eachindex(marks)
            marks[i] == column && (rows[k] = i % Ti; k += 1)
        end
    else
        for k in positions
            row, place = rows[k], k
            while place > first(positions) && rows[place - 1] > row
                rows[place] = rows[place - 1]
                place -= 1
            end
            rows[place] = row
        end
    end
    return nothing
end

"Room for a product: at first twice what evenly spread entries would take, and after giving up all that there can be."
function product_room(a::SparseMatrixCSC, b::SparseMatrixCSC)::Int
    pairs = Float64(capacity(a)) * capacity(b)
    likely = Primitives.may_give_up() ? 2 * pairs / max(a.n, 1) + a.m + b.n : Inf
    return ceil(Int, min(likely, pairs, Float64(a.m) * b.n, Rules.MAX_CAPACITY))
end

# Gustavson's algorithm.
function sparse_product(a::SparseMatrixCSC{A,I}, b::SparseMatrixCSC{B,J}) where {A,B,I,J}
    Tv, Ti, room = Base.promote_op(LinearAlgebra.matprod, A, B), promote_type(I, J), product_room(a, b)
    colptr, rowval, nzval, count = ones(Ti, b.n + 1), Vector{Ti}(undef, room + a.m), Vector{Tv}(undef, room + a.m), 0
    marks, totals = zeros(Int, a.m), zeros(Tv, a.m)
    @inbounds for j in 1:b.n
        before = count
        for q in b.colptr[j]:(b.colptr[j + 1] - 1), p in a.colptr[b.rowval[q]]:(a.colptr[b.rowval[q] + 1] - 1)
            i, term = a.rowval[p], a.nzval[p] * b.nzval[q]
            is_new = marks[i] != j
            totals[i], marks[i] = ifelse(is_new, Tv(term), totals[i] + term), j
            is_new && (rowval[count += 1] = i)
        end
        sort_rows!(rowval, (before + 1):count, marks, j)
        for k in (before + 1):count
            nzval[k] = totals[rowval[k]]
        end
        colptr[j + 1] = (count + 1) % Ti
        count > room && break
    end
    expect(count <= room, LARGE_PRODUCT) ||
        throw(ArgumentError("Offload's limit for a product of sparse matrices is 2^24 entries"))
    return matrix(a.m, colptr, rowval, nzval)
end

@rule function SparseArrays.spmatmul(a::Sparse, b::Sparse)
    a.n == b.m || throw(DimensionMismatch(lazy"cannot multiply sizes $(size(a)) and $(size(b))"))
    return sparse_product(a, b)
end

"A pullback's entry for `a`, from the cotangents of all that it has room for."
function entries_cotangent(a::SparseMatrixCSC{T}, d::Vector) where {T}
    return T <: Derivatives.Inexact ? (; nzval = shortened(T <: Real ? real.(d) : d, length(a.nzval))) : nothing
end

@derivative function OffloadSparseArraysExt.sparse_product(a::SparseMatrixCSC, b::SparseMatrixCSC)
    return stated(sparse_product, a, b) do dc, _, a, b
        T = eltype(dc)
        da, db, column = zeros(T, capacity(a)), zeros(T, capacity(b)), zeros(T, a.m)
        @inbounds for j in 1:b.n
            for k in dc.colptr[j]:(dc.colptr[j + 1] - 1)
                column[dc.rowval[k]] = dc.nzval[k]
            end
            for q in b.colptr[j]:(b.colptr[j + 1] - 1), p in a.colptr[b.rowval[q]]:(a.colptr[b.rowval[q] + 1] - 1)
                da[p] += column[a.rowval[p]] * b.nzval[q]'
                db[q] += a.nzval[p]' * column[a.rowval[p]]
            end
        end
        entries_cotangent(a, da), entries_cotangent(b, db)
    end
end

"""
The cotangent of `a`, or of its triangle that stands for a Hermitian matrix, where that of the whole is `u * v'`.
If `how` is 'C', that is the cotangent of its adjoint.
"""
function outer_cotangent(a::SparseMatrixCSC, method::Char, how::Char, u::Matrix, v::Matrix)
    how == 'C' && return outer_cotangent(a, method, 'N', v, u)
    rows, columns = coordinates(a)
    whole(is::Vector{Int}, js::Vector{Int}) = vec(sum(Rules.rows_of(u, is) .* conj.(Rules.rows_of(v, js)); dims = 2))
    d = whole(rows, columns)
    method == 'G' && return entries_cotangent(a, d)
    is_mirrored = method == 'U' ? rows .< columns : rows .> columns
    return entries_cotangent(a, ifelse.(is_mirrored, d .+ conj.(whole(columns, rows)), (rows .== columns) .* real.(d)))
end

"`a * b`, or `a' * b` if `how` is 'C'."
function times_dense(how::Char, a::SparseMatrixCSC{A}, b::Matrix{B}) where {A,B}
    T = promote_type(A, B)
    entries(j::Int) = @inbounds Int(a.colptr[j]):(Int(a.colptr[j + 1]) - 1)
    if how == 'C'
        return build(T, a.n, size(b, 2)) do j, k
            foldl((total, p) -> @inbounds(total + a.nzval[p]' * b[a.rowval[p], k]), entries(j); init = zero(T))
        end
    end
    function column(k::Int)
        y = zeros(T, a.m)
        @inbounds for j in 1:a.n, p in entries(j)
            y[a.rowval[p]] += a.nzval[p] * b[j, k]
        end
        return y
    end
    return stack(column, 1:size(b, 2))
end

@derivative function OffloadSparseArraysExt.times_dense(how::Char, a::SparseMatrixCSC, b::Matrix{B}) where {B}
    return stated(times_dense, how, a, b) do dc, _, _, a, b
        db = times_dense(Derivatives.adjoint_letter(how), a, dc)
        nothing, outer_cotangent(a, 'G', how, dc, b), B <: Real ? real.(db) : db
    end
end

function multiply_add!(how::Char, c::AbstractVecOrMat, a::SparseMatrixCSC, b::AbstractVecOrMat, α::Number, β::Number)
    (size(c, 1), size(b, 1)) == (how == 'N' ? size(a) : reverse(size(a))) && size(c, 2) == size(b, 2) ||
        throw(DimensionMismatch(lazy"cannot multiply sizes $(size(a)) and $(size(b)) into size $(size(c))"))
    products = isempty(c) ? workspace(c) : times_dense(how, a, workspace(α .* b))
    return Rules.blend_product!(c, products, true, β)
end

const Dense = AbstractVecOrMat{<:BlasFloat}

@rule function SparseArrays._spmatmul!(c::Dense, a::SparseMatrixCSC{<:BlasFloat}, b::Dense, α::Number, β::Number)
    return multiply_add!('N', c, a, b, α, β)
end

@rule function SparseArrays._At_or_Ac_mul_B!(
    f::Function, c::Dense, a::SparseMatrixCSC{T}, b::Dense, α::Number, β::Number,
) where {T<:BlasFloat}
    return multiply_add!('C', c, f === transpose && T <: Complex ? with_values(a, conj.(a.nzval)) : a, b, α, β)
end
