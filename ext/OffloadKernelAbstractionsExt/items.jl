# Most kernels have no barrier and no local memory. Their groups mean nothing, so they become plain loops over the whole
# range, whose subscripts the compiler can analyse. Each iteration calls the kernel for a group of just its own item.

"The context of that call. `group` is KernelAbstractions' own, for the group that the item at `index` is really in."
struct Item{N,G}
    group::G
    index::CartesianIndex{N}
    within_group::CartesianIndex{N}
    has_run::Base.RefValue{Bool}
end

# The kernel's loops go over the item itself. A second loop is what follows a barrier.
KernelAbstractions.__workitems_iterspace(item::Item) = item

function Base.iterate(item::Item)
    item.has_run[] && Primitives.abandon()
    item.has_run[] = true
    return item.within_group, nothing
end

Base.iterate(::Item, ::Nothing) = nothing
Base.length(item::Item)::Int = prod(KernelAbstractions.groupsize(item))

KernelAbstractions.__validindex(::Item, ::CartesianIndex)::Bool = true
KernelAbstractions.__index_Global_Cartesian(item::Item, ::CartesianIndex) = item.index

function KernelAbstractions.__index_Global_Linear(item::Item, ::CartesianIndex)::Int
    return @inbounds LinearIndices(KernelAbstractions.ndrange(item))[item.index]
end

for f in (:__iterspace, :__groupindex, :__ndrange, :__groupsize, :groupsize, :ndrange)
    @eval KernelAbstractions.$f(item::Item) = KernelAbstractions.$f(item.group)
end

Base.ndims(::Item{N}) where {N} = N

"`@private` memory, as the kernel indexes it: by the item's place in its group."
struct OwnMemory{A}
    array::A
end

Base.getindex(memory::OwnMemory, ::Int) = memory.array

KernelAbstractions.Scratchpad(::Item, ::Type{T}, ::Val{dims}) where {T,dims} = OwnMemory(Array{T}(undef, dims))
