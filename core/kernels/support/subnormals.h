#pragma once

#include <pmmintrin.h>

namespace offload::kernels {

// XLA has its threads treat subnormal numbers as zero. Until the end of its scope, this thread does not.
class KeepSubnormals {
 public:
  KeepSubnormals() { set(before_ & ~unsigned{_MM_FLUSH_ZERO_MASK | _MM_DENORMALS_ZERO_MASK}); }
  KeepSubnormals(const KeepSubnormals&) = delete;
  KeepSubnormals& operator=(const KeepSubnormals&) = delete;
  ~KeepSubnormals() { set(before_); }

 private:
  static void set(unsigned mode) { _mm_setcsr(mode); }

  unsigned before_ = _mm_getcsr();
};

}  // namespace offload::kernels
