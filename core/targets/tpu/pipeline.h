// The order of the passes for a TPU. Its compiler rejects the most, so they also serve a device that is not known.
#pragma once

#include "core/targets/xla/pipeline.h"

namespace offload::tpu {

extern const xla::Pipeline kPipeline;

}  // namespace offload::tpu
