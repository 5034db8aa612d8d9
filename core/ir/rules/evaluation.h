#pragma once

#include "core/ir/rules/scalars.h"
#include "core/ir/rules/tensor.h"

namespace offload::ir {

// An op whose value is wanted.
class Evaluation {
 public:
  const Tensors& in;
  const Type& type;  // of the result

  Tensor tabulate(const auto& element_at) const { return Tensor::tabulate(type, element_at); }
  Tensor unspecified() const { return Tensor::filled(type, {}); }
  Tensor zeros() const { return Tensor::filled(type, 0); }

  // In the result's element type.
  Scalar f(Function function, Scalar a, Scalar b) const { return apply(function, type.element, {a, b}); }
  void fold(Function function, Scalar& total, Scalar term) const { total = f(function, total, term); }
};

}  // namespace offload::ir
