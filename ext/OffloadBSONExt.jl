"BSON stores an `OnDevice` as its value on the host, and reads it back onto the default device."
module OffloadBSONExt

using BSON: BSON
using Offload: OnDevice, to_device, to_host

BSON.lower(d::OnDevice) = BSON.BSONDict(:tag => "offload_on_device", :value => to_host(d))

__init__()::Nothing = (BSON.tags[:offload_on_device] = stored -> to_device(stored[:value]); nothing)

end
