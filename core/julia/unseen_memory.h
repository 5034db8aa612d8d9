// Stand-ins whose size Julia's collector does not see, for an accelerator's large arrays.
//
// It would take them for the host's memory, and make a full collection after every few. That takes a tenth of a second,
// in which a GPU can fill all of its memory. So they are plain address space, and are collected at the device's pace.
#pragma once

#include "core/backend/array.h"
#include "core/julia/api.h"

namespace offload::julia {

// Whether a stand-in of that many bytes is best kept from the collector.
bool is_best_unseen(int64_t bytes, const backend::Device& device);

// A new Memory of that type, which takes `array` and stands for it. Null if an ordinary one should be made.
Object attach_unseen(Roots& roots, Object type, int64_t length, backend::Array& array);

}  // namespace offload::julia
