#include "core/targets/cpu/codegen/processor.h"

#include "core/jit/compiler.h"
#include "core/kernels/support/machine.h"

namespace offload::cpu {

const Processor& Processor::host() {
  static const Processor kHost = [] {
    const int bytes = jit::has_feature("avx512f") ? 64 : jit::has_feature("avx2") ? 32 : 16;
    return Processor{bytes, bytes == 64 ? 32 : 16, static_cast<int>(kernels::usable_cores()), bytes == 64};
  }();
  return kHost;
}

}  // namespace offload::cpu
