// Max pooling in two steps, choosing and moving, so that its gradient needs only the choices: a sixteenth of the image.
#pragma once

#include <cstdint>

#include "core/kernels/common/image.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

// The meaning of each is in descriptors.h.
struct PoolChoice {
  Image input;
  std::uint8_t* choices = nullptr;
};

struct PoolMove {
  Image input;
  const std::uint8_t* choices = nullptr;
  ImageShape output_shape;
  float* output = nullptr;
};

// The shape of an image after pooling, in the layout of the choices.
inline ImageShape pooled_shape(const ImageShape& shape) {
  return {Layout::kBlocked, shape.batch, shape.channels, shape.height / kPoolSize, shape.width / kPoolSize};
}

// All throw std::bad_alloc.
void choose_maxima(const PoolChoice& choice, const Workers& workers);
void gather_chosen(const PoolMove& move, const Workers& workers);
void scatter_chosen(const PoolMove& move, const Workers& workers);

}  // namespace offload::kernels
