#include "core/signature/signature.h"

#include <algorithm>

namespace offload::signature {

size_t root_of(const Signature& signature, size_t i) {
  while (signature.inputs[i].is_part()) i = signature.inputs[i].parent;
  return i;
}

std::vector<size_t> resized_inputs(const Signature& signature) {
  const auto is_of_array = [&](size_t slot) {
    return signature.inputs[slot].source == Input::Source::kStorage ||
           signature.inputs[slot].source == Input::Source::kSize;
  };
  std::vector<size_t> resized;
  for (const Mutable& object : signature.mutables) {
    if (object.input && std::ranges::any_of(object.slot_inputs, is_of_array)) resized.push_back(*object.input);
  }
  return resized;
}

}  // namespace offload::signature
