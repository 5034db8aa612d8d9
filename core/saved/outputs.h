// What a call returns and changes, as named tensors.
#pragma once

#include <string>
#include <vector>

#include "core/saved/state.h"

namespace offload::saved {

struct Output {
  std::string name;
  Source source;
  Slice slice;
  std::optional<Source> imaginary = std::nullopt;  // then `source` and `slice` are the real part of a complex number
  bool is_transposed = false;                      // it is the transpose of `slice`, which is a matrix
  bool is_wrapped = false;                         // it is a field of an array type, and so not that array

  DType dtype() const;
  Dims dims() const;
};

struct Outputs {
  std::vector<Output> tensors;
  std::vector<std::pair<std::string, std::string>> texts;  // strings, Symbols, `nothing` and such
};

// The value, under the name "result", and then whatever the call changes in its arguments, under their names.
Outputs outputs_of(const State& state, bool with_result = true);

formats::Tensor read(const State& state, const Output& output);

}  // namespace offload::saved
