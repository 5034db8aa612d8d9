#pragma once

#include <optional>

#include "core/autodiff/dependence.h"
#include "core/ir/rewriter.h"

namespace offload::autodiff {

// The condition by which a select that `copier` has copied into `b` should choose between tangents, if that is not its
// own. A test `x == c` of a varied x does not count if both arms evidently come to the same where it holds, as those of
// `w == 0 ? total : total + w * term` do. It still counts where they differ after all, which a NaN can cause.
std::optional<ir::ValueId> condition_without_skips(ir::Builder& b, const ir::Copier& copier, const ir::Graph& graph,
                                                   const ir::Op& select, const ValueSet& varied);

}  // namespace offload::autodiff
