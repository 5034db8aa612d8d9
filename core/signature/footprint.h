// Which elements of an array a program has written. Its result has the other elements too, but as they were when it
// read them, and another thread may have changed them since. So only these may be copied to the caller's array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace offload::signature {

struct Footprint {
  enum class Kind : uint8_t {
    kAll,
    // Those that any of `results` names. A scalar i64 counts elements from the first, an i1 vector has a flag for each
    // element, and an i64 vector has positions from 0, of which those outside the array mean nothing.
    kListed,
    // The program does not say. It runs on a private copy of the array, and the result's scalars, or its bytes, that
    // differ from that copy are the ones that it has written.
    kChangedScalars,
    kChangedBytes,
  };

  Kind kind = Kind::kChangedScalars;
  std::vector<size_t> results = {};
  // If `results` are short lists of positions, there may be a result with the new elements for each, to be stored in
  // this order. The program then need not make the whole array.
  std::vector<size_t> patches = {};
  std::vector<bool> is_padding = {};  // for each byte of an element, if there is any; a result has zeros there

  bool needs_original() const { return kind == Kind::kChangedScalars || kind == Kind::kChangedBytes; }
};

}  // namespace offload::signature
