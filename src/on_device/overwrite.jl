# Overwriting an `OnDevice` with a value of the same structure.

"""
    copyto!(d::OnDevice, x)

Overwrite `d` with `x`, which has the same structure and sizes. A number in an immutable field cannot change. If this
throws, `d` is as it was.
"""
Base.copyto!(d::DeviceValue, x::Any) = overwrite!(d, x)

function overwrite!(d::OnDevice, x::Any)
    plan = CopyPlan(Function[], IdSet{Any}())
    plan_copy!(plan, unwrap(d), x)
    foreach(update -> update(), plan.updates)
    return d
end

"The writes of a `copyto!`, which wait until all of it has been checked, and the mutable objects that they cover."
struct CopyPlan
    updates::Vector{Function}
    seen::IdSet{Any}
end

function plan_copy!(plan::CopyPlan, @nospecialize(to::Any), @nospecialize(from::Any))::Nothing
    to isa OnDevice && return plan_copy!(plan, unwrap(to), from)
    from isa OnDevice && return plan_copy!(plan, to, to_host(from))
    (to === from || to in plan.seen) && return nothing
    ismutable(to) && push!(plan.seen, to)
    to isa Union{Array,Memory} && from isa AbstractArray && return plan_elements!(plan, to, from)
    if typeof(to) !== typeof(from) || isbits(to) || to isa Opaque
        change = typeof(to) === typeof(from) ? "change a $(typeof(to))" : "copy a $(typeof(from)) over a $(typeof(to))"
        throw(ArgumentError("cannot $change in an OnDevice: make a new one with to_device"))
    end
    for i in 1:nfields(to)
        isdefined(to, i) || isdefined(from, i) || continue
        old, new = getfield(to, i), getfield(from, i)
        is_plain = ismutable(to) && !isconst(typeof(to), i) && isbits(old) && isbits(new)
        is_plain ? push!(plan.updates, () -> setfield!(to, i, new)) : plan_copy!(plan, old, new)
    end
    return nothing
end

function plan_elements!(plan::CopyPlan, to::Union{Array{T},Memory{T}}, from::AbstractArray)::Nothing where {T}
    size(to) == size(from) || throw(DimensionMismatch("cannot copy size $(size(from)) over size $(size(to))"))
    if isbitstype(T)
        source = convert(Array{T}, from)
        is_remote = to isa Array && !isempty(to) && is_stand_in(to)
        push!(plan.updates, () -> is_remote ? upload_like(to, source, to) : copyto!(to, source))
        return nothing
    end
    for (i, j) in zip(eachindex(to), eachindex(from))
        isassigned(to, i) || isassigned(from, j) || continue
        old, new = to[i], from[j]
        is_plain = isbits(old) && isbits(new) && new isa T
        is_plain ? push!(plan.updates, () -> to[i] = new) : plan_copy!(plan, old, new)
    end
    return nothing
end
