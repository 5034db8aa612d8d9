// Sorting and selection, by Highway's vectorised quicksort.
#pragma once

#include <cstddef>

#include "core/kernels/support/workers.h"

namespace offload::kernels {

// As ir::Sort, for each of the columns.
struct Sorting {
  const void* keys = nullptr;
  void* output = nullptr;  // which may be the keys
  bool is_wide = false;    // the keys have 64 bits, not 32
  bool gives_positions = false;
  size_t length = 0;
  size_t columns = 0;
  size_t first = 0;
  size_t count = 0;
};

void sort_columns(const Sorting& sorting, const Workers& workers);

}  // namespace offload::kernels
