// The order of the passes for a CPU.
#pragma once

#include "core/targets/xla/pipeline.h"

namespace offload::cpu {

extern const xla::Pipeline kPipeline;

}  // namespace offload::cpu
