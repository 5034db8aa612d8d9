// NumPy's .npy files, of versions 1 to 3, in either memory order and either byte order.
#pragma once

#include "core/formats/file.h"
#include "core/formats/tensor.h"

namespace offload::formats {

// The tensor shares the file's bytes, unless they are big-endian.
Tensor parse_npy(const Bytes& file);
Tensor read_npy(const std::filesystem::path& path);

// In the order that the tensor has.
void write_npy(AtomicFile& file, const Tensor& tensor);

}  // namespace offload::formats
