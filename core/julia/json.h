// A saved program's manifest and blobs, between the core and the package.
#pragma once

#include "core/formats/json.h"
#include "core/julia/api.h"

namespace offload::julia {

// Of `nothing`, a Bool, an Int, a Float64, a String, a Symbol, a Vector, or a struct, whose fields are left out if
// `nothing`.
formats::Json to_json(Roots& roots, Object value);

// An array becomes a Vector{Any}, and an object what `make_object` makes of a SimpleVector of its keys and values.
Object from_json(Roots& roots, const formats::Json& json, Object make_object);

// Of a number, or of the elements of an Array or a Memory of plain data.
std::string_view bytes_of(Object value);

}  // namespace offload::julia
