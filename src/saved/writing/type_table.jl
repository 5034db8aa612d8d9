# The manifest's table of types. Each comes after those that it refers to.

struct TypeTable
    rows::Vector{Any}
    positions::IdDict{Any,Int}
end

"Add a row to a table of the manifest, and return its position there."
add_row!(rows::Vector{Any}, row::Any)::Int = length(push!(rows, row)) - 1

function type_index!(table::TypeTable, T::Any)::Int
    haskey(table.positions, T) && return table.positions[T]
    name, julia = short_name(T), julia_type!(table, T)
    T isa DataType && isconcretetype(T) || return table.positions[T] = add_row!(table.rows, (; name, julia))
    fields = T <: Union{Array,GenericMemory,GenericMemoryRef,Offload.Opaque} ? String[] : field_names(T)
    size, columns = isbitstype(T) ? (Base.aligned_sizeof(T), columns_of(T)) : (nothing, nothing)
    row = (; name, form = form_of(T), fields, mutable = ismutabletype(T), size, columns, julia)
    return table.positions[T] = add_row!(table.rows, row)
end

function form_of(T::DataType)::Symbol
    record_type(T) <: Tuple && return :tuple
    T <: BitArray && return :bits
    T <: Union{Transpose{<:Number},Adjoint{<:Real}} && return :transposed
    T <: AbstractArray && return :wrapper
    T <: Dict && return :dictionary
    return T <: LazyString ? :text : :record
end

"What another Julia process needs to find the type, or to make one like it."
function julia_type!(table::TypeTable, T::Any)::NamedTuple
    index(S::Any) = type_index!(table, S)
    T === Union{} && return (; kind = :union, members = Int[])
    T isa Union && return (; kind = :union, members = Int[index(S) for S in Base.uniontypes(T)])
    T isa UnionAll && return (; kind = :where, members = [index(T.var), index(T.body)])
    T isa TypeVar && return (; kind = :variable, members = [index(T.lb), index(T.ub)])
    if T isa Core.TypeofVararg
        parameters = Any[parameter!(table, getfield(T, i)) for i in 1:2 if isdefined(T, i)]
        return (; kind = :vararg, parameters)
    end
    parameters = Any[parameter!(table, parameter) for parameter in T.parameters]
    members = isbitstype(T) ? Int[index(fieldtype(T, i)) for i in 1:fieldcount(T)] : Int[]
    return (; kind = :data, scope = module_path(parentmodule(T)), symbol = T.name.name, parameters, members)
end

module_path(scope::Module)::Vector{Symbol} = Symbol[name for name in fullname(scope)]

function parameter!(table::TypeTable, x::Any)::NamedTuple
    x isa Union{Type,TypeVar,Core.TypeofVararg} && return (; type = type_index!(table, x))
    x isa Symbol && return (; symbol = x)
    x isa Module && return (; scope = module_path(x))
    x isa Tuple && return (; tuple = Any[parameter!(table, item) for item in x])
    isbits(x) || refuse("a type has the parameter $(repr(x))", "Use a Symbol, a number or a tuple of those.")
    return (; type = type_index!(table, typeof(x)), bytes = bytes2hex(bytes_of(x)))
end
