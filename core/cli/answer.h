// Whether a run gave Julia's answer.
#pragma once

#include <optional>
#include <string>

#include "core/formats/safetensors.h"
#include "core/saved/inputs.h"
#include "core/saved/state.h"

namespace offload::cli {

// The first difference, if there is one. `answer` has every number of Julia's result, and of the arguments after the
// call. Its metadata may have "throws", a type's name, and "exact".
std::optional<std::string> find_difference(const saved::State& state, const saved::Tensors& inputs,
                                           const formats::Safetensors& answer);

}  // namespace offload::cli
