// The outer layer of a saved file: a version, a list of blobs and a checksum. docs/reference/format.md specifies it.
#pragma once

#include <span>
#include <vector>

#include "core/formats/file.h"

namespace offload::saved {

using formats::Bytes;
using formats::Error;

constexpr uint64_t kFormatVersion = 2;

// The blobs share the file's bytes, at offsets that are multiples of 64.
std::vector<Bytes> unpack(const Bytes& file);

void pack(formats::AtomicFile& file, std::span<const Bytes> blobs, uint64_t version);

}  // namespace offload::saved
