// What the command line gives a program: its inputs and its device.
#pragma once

#include "core/backend/device.h"
#include "core/cli/commands.h"
#include "core/saved/inputs.h"

namespace offload::cli {

saved::Contents given_inputs(const saved::Program& program, const Options& options);
const backend::Device& given_device(const Options& options);

}  // namespace offload::cli
