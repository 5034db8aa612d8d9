# Sparse matrices and arrays on the device, as the host sees them.

Offload.@eager SparseArrays.nnz(d::Offload.DeviceMatrix)

# SparseArrays has methods that copy these to any array.
Base.copyto!(to::Offload.DeviceMatrix, from::SparseArrays.AbstractSparseMatrixCSC) = Offload.copy_elements!(to, from)
Base.copyto!(to::Offload.DeviceArray, from::SparseArrays.CHOLMOD.Dense) = copyto!(to, Matrix(from))

for Destination in (Offload.DeviceArray, Offload.DeviceMatrix)
    @eval function Base.copyto!(
        to::$Destination{T}, from::SparseArrays.CHOLMOD.Dense{T},
    ) where {T<:SparseArrays.CHOLMOD.VTypes}
        return copyto!(to, Matrix(from))
    end
end
