// The routines, by family. The comment on each gives its letters, its operands and its results but for the status, in
// LAPACK's names. src/rules/linalg calls them.
#pragma once

#include <span>

#include "core/kernels/routines/site.h"

namespace offload::kernels {

std::span<const RoutineEntry> solver_routines();
std::span<const RoutineEntry> spectral_routines();
std::span<const RoutineEntry> sparse_routines();

}  // namespace offload::kernels
