// Working memory for one kernel call.
#pragma once

#include <cstddef>
#include <list>

namespace offload::kernels {

// Uninitialised, page-aligned memory, borrowed from a process-wide pool: fresh pages cost a fault each, which would
// rival the arithmetic. The pool keeps one block for each call that has run at the same time, up to one a core.
class Scratch {
 public:
  // Throws std::bad_alloc.
  explicit Scratch(std::size_t floats);
  ~Scratch();

  Scratch(const Scratch&) = delete;
  Scratch(Scratch&&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch& operator=(Scratch&&) = delete;

  [[nodiscard]] float* data() const;

 private:
  class Block;
  class Pool;

  // A list of one, so that giving the block back allocates nothing and cannot fail.
  std::list<Block> lease_;
};

}  // namespace offload::kernels
