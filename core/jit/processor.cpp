#include "core/jit/processor.h"

#include "core/jit/compiler.h"
#include "core/kernels/support/machine.h"

namespace offload::jit {

const Processor& Processor::host() {
  static const Processor kHost = [] {
    const int bytes = has_feature("avx512f") ? 64 : has_feature("avx2") ? 32 : 16;
    return Processor{bytes, bytes == 64 ? 32 : 16, static_cast<int>(kernels::usable_cores()), bytes == 64};
  }();
  return kHost;
}

}  // namespace offload::jit
