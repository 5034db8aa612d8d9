// The C function behind Offload.read_json.
#include "core/julia/json.h"

#include "core/formats/file.h"
#include "core/julia/exports.h"

namespace offload::julia {

// `make_object` is that of `from_json`.
OFFLOAD_EXPORT Object offload_julia_read_json(Object vector, Object path, Object make_object) {
  return guarded(vector, [&](Roots& roots) {
    const std::string file = text_of(path);
    const formats::Bytes text = formats::read_file(file);
    const formats::Json json = formats::in_file(file, [&] { return formats::Json::parse(text.view); });
    return from_json(roots, json, make_object);
  });
}

}  // namespace offload::julia
