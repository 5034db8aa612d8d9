# The values of variables between regions.

"A value that may reach stand-ins, as only the results of sections and the contents of `OnDevice`s can."
struct Pending
    value::Any
end

"In place of a region's input at `position`, which it only passes on. It is then neither guarded nor fetched."
struct Passed{position} end

"A value for a section, which reads stand-ins on the device."
for_device(@nospecialize(held::Any)) = held isa Pending ? held.value : held

"A value for Julia."
for_host(@nospecialize(held::Any)) = held isa Pending ? (settle(held.value); held.value) : held

from_device(@nospecialize(value::Any)) = isbits(value) ? value : Pending(without_wrappers(value))
from_host(@nospecialize(value::Any)) = has_wrappers(value) ? Pending(without_wrappers(value)) : value

has_wrappers(@nospecialize(value::Any))::Bool = Offload.unwrapped_type(typeof(value)) !== typeof(value)

"The value that compiled code sees for one with `OnDevice`s in it, as far as it is immutable."
function without_wrappers(@nospecialize(value::Any))
    value isa OnDevice && return without_wrappers(Offload.unwrap(value))
    (ismutable(value) || !has_wrappers(value)) && return value
    all(i -> isdefined(value, i), 1:nfields(value)) || return value
    T = Offload.unwrapped_type(typeof(value))
    fields = Any[without_wrappers(getfield(value, i)) for i in 1:nfields(value)]
    all(i -> fields[i] isa fieldtype(T, i), eachindex(fields)) || return value
    return Offload.new_struct(T, fields)
end

"The most objects that `bulk` looks at."
const SAMPLED_OBJECTS = 200

"Roughly how many array elements some values reach, and their largest integer, which may become a size."
function bulk(values::Vector{Any})::NTuple{2,Int}
    elements = largest = seen = 0
    waiting = copy(values)
    while (seen += 1) <= min(length(waiting), SAMPLED_OBJECTS)
        x = waiting[seen]
        if x isa Int
            largest = max(largest, x)
        elseif x isa OnDevice
            push!(waiting, Offload.unwrap(x))
        elseif x isa Array
            elements += length(x)
            isbitstype(eltype(x)) || isempty(x) || !isassigned(x, 1) || push!(waiting, x[1])
        elseif !(x isa Union{Offload.Opaque,AbstractDict,IO})
            for i in 1:min(nfields(x), SAMPLED_OBJECTS)
                isdefined(x, i) && push!(waiting, getfield(x, i))
            end
        end
    end
    return elements, largest
end

"The `bulk` to within a factor of four."
scale_of(values::Vector{Any})::NTuple{2,Int} = map(n -> ndigits(n; base = 4), bulk(values))

"What decides whether a region is left to Julia."
kind_of(values::Vector{Any})::Tuple{DataType,NTuple{2,Int}} = (Base.typesof(values...), scale_of(values))
