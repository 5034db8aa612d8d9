// The order of the passes for a GPU.
#pragma once

#include "core/targets/xla/pipeline.h"

namespace offload::gpu {

extern const xla::Pipeline kPipeline;

}  // namespace offload::gpu
