// A program's inputs as named tensors, which is how they are given where there is no Julia.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/saved/slice.h"

namespace offload::saved {

// An input has a port for each column of its type.
struct Port {
  std::string name;
  size_t input = 0;
  Slice slice;
  bool is_read = false;  // by the program, or to make its result
};

// As in `x::Float32[4, 1:128]`.
std::string heading(const Program& program, const Port& port);

std::vector<Port> ports_of(const Program& program);

using Tensors = std::map<std::string, formats::Tensor>;
using Contents = std::vector<std::optional<Bytes>>;  // by input

// The weights and constants that the file holds.
Tensors stored_tensors(const Program& program, bool with_constants);

// Collects tensors for a program, and throws an Error for one that does not suit it.
class Binding {
 public:
  explicit Binding(const Program& program);

  const Port& port(const std::string& name) const;
  // A weight that is given replaces the one in the file.
  void give(const std::string& name, formats::Tensor tensor);
  // The names of the arguments that `count` tensors stand for: all that have not been given, or all that are read.
  std::vector<std::string> remaining(size_t count) const;

  // The weights and constants alone. Throws if some weight is missing.
  Contents held() const;
  // All inputs, with random ones drawn from `seed`. Throws if one that is read is missing.
  Contents all(uint64_t seed) const;

 private:
  Contents assemble(bool with_arguments) const;
  void note_size(const Port& port, const Dims& size);

  const Program& program_;
  std::vector<Port> ports_;
  std::map<std::string, size_t> named_;
  std::vector<std::optional<Bytes>> given_;  // by port, in column-major order
  std::map<size_t, Dims> sizes_;             // by input, for those that vary and have been given
};

}  // namespace offload::saved
