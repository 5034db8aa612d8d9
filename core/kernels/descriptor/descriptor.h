// All that the rest of the compiler knows of a kernel.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/kernels/descriptor/call.h"
#include "core/kernels/descriptor/fusion.h"
#include "core/kernels/support/workers.h"

namespace offload::kernels {

struct Descriptor {
  // The custom call's name.
  std::string_view target;
  // If the kernel suits the fusion's head, it adds the later ops that it computes too, and says how to call it.
  // Otherwise it adds none. A kernel that only other kernels or passes ask for has none.
  Replacement (*select)(Fusion& fusion);
  // Throws std::invalid_argument for a call that makes no sense, and std::bad_alloc.
  void (*run)(const Call& call, const Workers& workers);
  // Which arrays are images, each of which it takes in either Layout. There is a bit for each operand.
  std::uint8_t image_operands = 0;
  bool gives_image = false;
  // Which operands have an item for each of a batch, along their slowest dimension. So has the result, unless it is a
  // sum over the batch of products of the first two.
  std::uint8_t batched_operands = 0;
  bool sums_batch = false;

  bool is_batched(std::size_t operand) const { return operand < 8 && (batched_operands >> operand & 1) != 0; }
};

// A call with this attribute has one more operand, an i64: how many items of the batch matter.
inline constexpr std::string_view kShortBatch = "short_batch";

// For `run`: one function that checks a call and makes the arguments of another.
template <auto kDecode, auto kRun>
void decode_and_run(const Call& call, const Workers& workers) {
  kRun(kDecode(call), workers);
}

}  // namespace offload::kernels
