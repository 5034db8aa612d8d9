#pragma once

#include "core/ir/graph.h"

namespace offload::cpu {

// Makes matrix products of the convolutions and gradients that no kernel has taken, by *unfolding* each window into a
// row of a matrix (im2col). That beats XLA for three dimensions, and for images of few channels. Groups and very large
// matrices are left to XLA.
ir::Graph unfold_convolutions(const ir::Graph& graph);

}  // namespace offload::cpu
