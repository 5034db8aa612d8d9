# What an array on the device does there. Whatever has no method here is left to Julia's code for any array, which
# is made of these or of scalar indexing.

"The arrays that an operation takes beside one that is on the device. Packages' own have methods that would clash."
const Operand{N} = Union{DeviceArray{<:Any,N},Array{<:Any,N}}
const PAIRINGS = ((DeviceArray, DeviceArray), (DeviceArray, Array), (Array, DeviceArray))

struct DeviceStyle <: Broadcast.BroadcastStyle end

Broadcast.BroadcastStyle(::Type{<:DeviceArray}) = DeviceStyle()
Broadcast.BroadcastStyle(::DeviceStyle, ::Broadcast.BroadcastStyle) = DeviceStyle()
Broadcast.BroadcastStyle(::DeviceStyle, ::DeviceStyle) = DeviceStyle()
Broadcast.BroadcastStyle(::DeviceStyle, ::Broadcast.Unknown) = DeviceStyle()

# Compiled code sees the arrays themselves, so it fuses the expression again with their own styles.
restyled(x::Any) = x
restyled(fused::Broadcast.Broadcasted) = Broadcast.broadcasted(fused.f, map(restyled, fused.args)...)
broadcast_again(fused::Broadcast.Broadcasted) = Broadcast.materialize(restyled(fused))
broadcast_again!(to::Any, fused::Broadcast.Broadcasted) = (Broadcast.materialize!(to, restyled(fused)); nothing)

Broadcast.materialize(fused::Broadcast.Broadcasted{DeviceStyle}) = copy(fused)
Base.copy(fused::Broadcast.Broadcasted{DeviceStyle}) = eagerly(broadcast_again, fused)

function Broadcast.materialize!(::DeviceStyle, to::Any, fused::Broadcast.Broadcasted)
    eagerly(broadcast_again!, to, fused)
    return to
end

for f in (
    :+, :-, :copy, :zero, :real, :imag, :conj, :float, :complex, :adjoint, :transpose, :vec, :dropdims, :permutedims,
    :reverse, :reverse!, :sort, :sort!, :sortperm, :cumsum, :cumprod, :diff, :unique, :issorted, :iszero, :findall,
    :sum, :prod, :maximum, :minimum, :extrema, :any, :all, :count, :findmax, :findmin, :argmax, :argmin, :findfirst,
    :findlast, :repeat, :inv, :exp,
)
    @eval @eager Base.$f(d::DeviceArray)
end

for f in (:sum, :prod, :maximum, :minimum, :extrema, :any, :all, :count, :findmax, :findmin, :findfirst,
          :findlast, :filter, :foldl, :accumulate, :mapslices)
    @eval @eager Base.$f(f::Function, d::DeviceArray)
end

for f in (:+, :-, :(==), :isequal, :isapprox, :vcat, :hcat, :kron, :sum!, :maximum!, :minimum!), (A, B) in PAIRINGS
    @eval @eager Base.$f(a::$A, b::$B)
end

@eager begin
    Base.map(f::Any, d::DeviceArray, others::Operand...)
    Base.map!(f::Any, to::DeviceArray, from::Operand)
    Base.mapreduce(f::Any, op::Any, d::DeviceArray, others::Operand...)
    Base.fill!(d::DeviceArray, value::Any)
    Base.clamp!(d::DeviceArray, low::Any, high::Any)
    Base.in(value::Any, d::DeviceArray)
    Base.permutedims(d::DeviceArray, order::Any)
    Base.repeat(d::DeviceArray, counts::Integer...)
    Base.circshift(d::DeviceArray, shifts::Base.DimsInteger)
    Base.partialsort(d::DeviceVector, k::Union{Integer,OrdinalRange})
    Base.partialsortperm(d::DeviceVector, k::Union{Integer,OrdinalRange})
    Base.cat(d::DeviceArray, others::Operand...)
    Base.vcat(a::DeviceArray, b::Operand, c::Operand, others::Operand...)
    Base.hcat(a::DeviceArray, b::Operand, c::Operand, others::Operand...)
    Base.hvcat(rows::Tuple{Vararg{Int}}, d::DeviceMatrix, others::Operand{2}...)
    Base.stack(arrays::Union{Vector{<:DeviceArray},Tuple{DeviceArray,Vararg{DeviceArray}}})
    Base.similar(d::DeviceArray, T::Type, dims::Dims)
    Base.:*(d::DeviceArray, x::Number)
    Base.:*(x::Number, d::DeviceArray)
    Base.:/(d::DeviceArray, x::Number)
    Base.:+(d::DeviceMatrix, J::UniformScaling)
    Base.:-(d::DeviceMatrix, J::UniformScaling)
    Base.:^(d::DeviceMatrix, power::Integer)
    Random.rand!(rng::Random.AbstractRNG, d::DeviceArray)
    Random.randn!(rng::Random.AbstractRNG, d::DeviceArray)
end

for f in (:vcat, :hcat)
    @eval @eager Base.reduce(op::typeof($f), arrays::Vector{<:Union{DeviceVector,DeviceMatrix}})
end

reshape_fixed(x::AbstractArray, dims::Dims) = reshape(x, fixed(dims))
Base.reshape(d::DeviceArray, dims::Dims) = eagerly(reshape_fixed, d, dims)

Base.AbstractArray{T,N}(d::DeviceArray{<:Any,N}) where {T,N} = eagerly(AbstractArray{T,N}, d)

for (A, B) in PAIRINGS, (M, N) in ((2, 1), (2, 2), (1, 2))
    @eval @eager Base.:*(a::$A{<:Any,$M}, b::$B{<:Any,$N})
    M == 2 && @eval @eager Base.:\(a::$A{<:Any,$M}, b::$B{<:Any,$N})
end

for (A, B) in PAIRINGS
    @eval @eager LinearAlgebra.dot(a::$A, b::$B)
end

for N in (1, 2)
    @eval @eager begin
        LinearAlgebra.mul!(c::DeviceArray{<:Any,$N}, a::Operand{2}, b::Operand{$N}, α::Number, β::Number)
        Base.:\(factors::DeviceValue{<:Factorization}, b::Operand{$N})
    end
end

for f in (:norm, :normalize, :tr, :det, :logdet, :diag, :triu, :tril, :lu, :qr, :cholesky, :eigen, :eigvals, :svd,
          :svdvals, :pinv)
    @eval @eager LinearAlgebra.$f(d::DeviceArray)
end

@eager begin
    LinearAlgebra.norm(d::DeviceArray, p::Real)
    LinearAlgebra.triu(d::DeviceMatrix, k::Integer)
    LinearAlgebra.tril(d::DeviceMatrix, k::Integer)
    LinearAlgebra.rmul!(d::DeviceArray, x::Number)
    LinearAlgebra.lmul!(x::Number, d::DeviceArray)
    LinearAlgebra.axpy!(α::Any, x::DeviceArray, y::DeviceArray)
    LinearAlgebra.Symmetric(d::DeviceMatrix, uplo::Symbol)
    LinearAlgebra.Hermitian(d::DeviceMatrix, uplo::Symbol)
    LinearAlgebra.Diagonal(d::DeviceVector)
    LinearAlgebra.UpperTriangular(d::DeviceMatrix)
    LinearAlgebra.LowerTriangular(d::DeviceMatrix)
end
