// Safetensors files: named tensors in row-major order, and some text.
#pragma once

#include <map>
#include <string>

#include "core/formats/file.h"
#include "core/formats/tensor.h"

namespace offload::formats {

struct Safetensors {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

// The tensors share the file's bytes, which need not be aligned.
Safetensors parse_safetensors(const Bytes& file);
// Maps the file, so that a tensor costs nothing until it is read.
Safetensors read_safetensors(const std::filesystem::path& path);

// ComplexF64 is written as "C128", which other readers do not have.
void write_safetensors(AtomicFile& file, const Safetensors& contents);

}  // namespace offload::formats
