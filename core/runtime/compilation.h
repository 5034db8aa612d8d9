#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/runtime/handle.h"
#include "core/runtime/types/launches.h"
#include "core/runtime/types/shape.h"
#include "core/runtime/types/sharding.h"

namespace offload::runtime {

// In bytes, on each chip.
struct MemoryUse {
  int64_t code = 0;
  int64_t arguments = 0;
  int64_t results = 0;
  int64_t reused = 0;  // arguments whose memory becomes that of results
  int64_t temporaries = 0;

  int64_t total() const { return code + arguments + results - reused + temporaries; }
};

// What XLA's compiler made of a program. It can be examined without a chip to run it on.
class Compilation {
 public:
  explicit Compilation(Handle<PJRT_Executable> handle) : handle_(std::move(handle)) {}

  // Those of the tiles, if the program is partitioned.
  std::vector<Shape> result_shapes() const;
  // Only for a partitioned program.
  std::vector<Sharding> result_shardings() const;

  MemoryUse memory() const;
  // The compiler's estimates by its own names, such as "flops". Empty if the plugin makes none.
  std::map<std::string, double> costs() const;
  // Only for a GPU.
  Launches launches() const;

  // For Client::load, with the same plugin on the same kind of chip.
  std::string serialize() const;

 private:
  // For what PJRT has no call to tell.
  std::string optimized_program() const;
  const PJRT_Api& api() const { return *handle_.get_deleter().api; }

  Handle<PJRT_Executable> handle_;
};

}  // namespace offload::runtime
