# What the core calls in the package, besides the questions of reflection.jl.

poll()::Nothing = reenable_sigint(GC.safepoint)

new_memory(@nospecialize(M::DataType), length::Int) = Core.memorynew(M, length)

function new_ref(offset::Int, @nospecialize(memory::Any))
    first = memory isa GenericMemory ? Core.memoryrefnew(memory) : memory
    # The builtin checks bounds whenever it is called dynamically, and an empty Memory has no first element.
    # An emptied queue starts just past its memory, where Julia allows no reference.
    return offset == 0 || offset == length(first.mem) ? first : Core.memoryrefnew(first, offset + 1, false)
end

"Set a field of a mutable object, or an element of a Memory or from a MemoryRef on."
function store(@nospecialize(target::Any), i::Int, @nospecialize(value::Any))::Nothing
    if target isa Union{GenericMemory,GenericMemoryRef}
        Core.memoryrefset!(new_ref(i - 1, target), value, :not_atomic, false)
    else
        value isa fieldtype(typeof(target), i) || throw(TypeError(:setfield!, fieldtype(typeof(target), i), value))
        # Unlike `setfield!`, this can give a new object its constant fields.
        ccall(:jl_set_nth_field, Cvoid, (Any, Csize_t, Any), target, i - 1, value)
    end
    return nothing
end

"An object within an `OnDevice`, or its elements if `T` is a Memory, for the host: a copy if it has stand-ins."
function host_copy(@nospecialize(x::Any), @nospecialize(T::DataType))
    copy = any_array(array -> array isa Array && is_stand_in(array), x) ? to_host(on_device(x)) : x
    return T <: GenericMemory && x isa Array ? copy.ref : copy
end

"The column of the objects in an Array or a Memory, or `nothing` if some are `OnDevice`s; see src/rules/pools."
function pack(items::Union{Array,Memory})::Union{Rules.Column,Nothing}
    Rules.has_columns(eltype(items)) && unwrapped_type(eltype(items)) === eltype(items) || return nothing
    (@ccall $(@entry has_stand_ins)()::Bool) && settle(items)
    return Rules.pack(vec(items))
end

link_home(@nospecialize(object::Any), home::Rules.Home) = (settle(object); Rules.link_home(object, home))
