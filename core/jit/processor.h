#pragma once

namespace offload::jit {

// What generated code is shaped for.
struct Processor {
  int vector_bytes = 0;
  int vector_registers = 0;
  int cores = 1;
  bool can_compress = false;  // it has an instruction that packs the lanes of a mask together

  static const Processor& host();
};

}  // namespace offload::jit
