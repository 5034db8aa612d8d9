#include "core/saved/container.h"

#include <fmt/format.h>
#include <xxhash.h>

namespace offload::saved {
namespace {

constexpr std::string_view kMagic = "\x89OFFLOAD";
constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kAlignment = 64;

// The header's words.
enum Field : size_t { kVersion = 1, kFileSize, kBlobCount, kBlobSizes };

size_t aligned(size_t offset) { return (offset + kAlignment - 1) / kAlignment * kAlignment; }

}  // namespace

std::vector<Bytes> unpack(const Bytes& file) {
  const auto word = [&](size_t index) { return formats::load<uint64_t>(file.slice(index * kWord, kWord).data()); };
  if (file.size() == 0) throw Error("it is empty");
  if (!kMagic.starts_with(file.view.substr(0, kWord))) throw Error("it is not a program that Offload.save wrote");
  if (word(kVersion) > kFormatVersion) {
    throw Error(fmt::format("it has version {} of the format, and this Offload reads up to version {}; use a newer one",
                            word(kVersion), kFormatVersion));
  }
  if (word(kFileSize) != file.size()) {
    throw Error(fmt::format("it is {}: it has {} bytes, and was written with {}",
                            word(kFileSize) > file.size() ? "truncated" : "damaged", file.size(), word(kFileSize)));
  }
  const Bytes body = file.slice(0, file.size() - kWord);
  if (XXH3_64bits(body.data(), body.size()) != formats::load<uint64_t>(body.data() + body.size())) {
    throw Error("it is damaged: its checksum does not match its contents");
  }
  if (word(kBlobCount) > body.size() / kWord) throw Error("it is damaged: it lists more blobs than it can hold");
  std::vector<Bytes> blobs;
  size_t offset = (kBlobSizes + word(kBlobCount)) * kWord;
  for (size_t i = 0; i < word(kBlobCount); ++i) {
    blobs.push_back(body.slice(aligned(offset), word(kBlobSizes + i)));
    offset = aligned(offset) + blobs.back().size();
  }
  return blobs;
}

void pack(formats::AtomicFile& file, std::span<const Bytes> blobs, uint64_t version) {
  XXH3_state_t checksum{};
  XXH3_64bits_reset(&checksum);
  size_t offset = 0;
  const auto write = [&](std::string_view bytes) {
    XXH3_64bits_update(&checksum, bytes.data(), bytes.size());
    file.write(bytes);
    offset += bytes.size();
  };

  size_t end = (kBlobSizes + blobs.size()) * kWord;
  for (const Bytes& blob : blobs) end = aligned(end) + blob.size();
  std::string header(kMagic);
  for (const uint64_t word : {version, end + kWord, blobs.size()}) header += formats::bytes_of(word);
  for (const Bytes& blob : blobs) header += formats::bytes_of<uint64_t>(blob.size());
  write(header);
  for (const Bytes& blob : blobs) {
    write(std::string(aligned(offset) - offset, '\0'));
    write(blob.view);
  }
  file.write(formats::bytes_of<uint64_t>(XXH3_64bits_digest(&checksum)));
}

}  // namespace offload::saved
