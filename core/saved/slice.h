// Between plain data, as Julia lays it out, and tensors of numbers.
#pragma once

#include "core/saved/program.h"

namespace offload::saved {

// Where the elements of one tensor lie among some bytes, first index fastest.
struct Slice {
  DType dtype = DType::kBool;
  Dims dims;
  size_t offset = 0;
  size_t stride = 0;       // in bytes
  bool is_packed = false;  // they are bits, and have no stride

  size_t count() const { return formats::byte_count(dims, 1); }
  bool operator==(const Slice&) const = default;
};

// It shares the bytes if it can. Throws an Error if they do not reach.
formats::Tensor gather(const Bytes& bytes, const Slice& slice);
// `elements` are in column-major order, and `destination` starts as zeros.
void scatter(const Bytes& elements, const Slice& slice, char* destination);

}  // namespace offload::saved
