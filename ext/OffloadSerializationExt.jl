"An `OnDevice` is serialized as its value on the host, and is deserialized onto the default device."
module OffloadSerializationExt

using Offload: Offload, OnDevice
using Serialization: Serialization, AbstractSerializer

"The key under which a serializer's table has the copies made so far, so that `OnDevice`s still share their objects."
struct Copies end

copies_of(serializer::AbstractSerializer)::IdDict = get!(IdDict{Any,Any}, serializer.table, Copies())

# An OnDevice within the value is left as it is, and comes here in its turn.
function moved(move::Function, @nospecialize(value::Any), copies::IdDict)
    Offload.each_array(inner -> inner isa OnDevice && (copies[inner] = inner), value)
    return Offload.copy_with(move, value, copies)
end

function Serialization.serialize(serializer::AbstractSerializer, d::OnDevice)
    Serialization.serialize_type(serializer, typeof(d))
    return Serialization.serialize(serializer, moved(Offload.download, Offload.unwrap(d), copies_of(serializer)))
end

function Serialization.deserialize(serializer::AbstractSerializer, ::Type{<:OnDevice})::OnDevice
    value = Serialization.deserialize(serializer)
    return Offload.on_device(moved(array -> Offload.upload(array, nothing), value, copies_of(serializer)))
end

end
