#pragma once

namespace offload::cpu {

// What generated code is shaped for.
struct Processor {
  int vector_bytes = 0;
  int vector_registers = 0;
  int cores = 1;

  static const Processor& host();
};

}  // namespace offload::cpu
