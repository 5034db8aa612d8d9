#include "core/formats/safetensors.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/formats/json.h"

namespace offload::formats {
namespace {

constexpr std::string_view kMetadata = "__metadata__";
constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr size_t kMaxHeaderBytes = 100'000'000;  // the format's own limit

Tensor parse_entry(const Json& entry, const Bytes& data) {
  const std::string& spelling = entry["dtype"].string();
  const auto dtype = find_dtype(&DTypeInfo::safetensors, spelling);
  if (!dtype) throw Error(fmt::format("its elements are of type {:?}, which Offload does not have", spelling));
  Dims dims;
  for (const Json& extent : entry["shape"].array()) dims.push_back(extent.integer());
  const size_t bytes = byte_count(dims, info(*dtype).size);
  const Json::Array& offsets = entry["data_offsets"].array();
  if (offsets.size() != 2 || offsets[0].count() + bytes != offsets[1].count()) {
    throw Error(fmt::format("its offsets do not span the {} bytes of a {}", bytes, describe(*dtype, dims)));
  }
  return {*dtype, std::move(dims), Order::kRowMajor, data.slice(offsets[0].count(), bytes)};
}

// The format allows neither gaps nor overlaps.
void check_coverage(const Safetensors& contents, const Bytes& data) {
  std::vector<std::pair<const char*, size_t>> spans = {{data.data() + data.size(), 0}};
  for (const auto& [name, tensor] : contents.tensors) spans.emplace_back(tensor.bytes.data(), tensor.bytes.size());
  std::ranges::sort(spans);
  const char* next = data.data();
  for (const auto& [start, size] : spans) {
    if (start != next) throw Error(start < next ? "its tensors overlap" : "it has bytes that belong to no tensor");
    next += size;
  }
}

}  // namespace

Safetensors parse_safetensors(const Bytes& file) {
  if (file.size() <= kLengthBytes || file.view[kLengthBytes] != '{' || load<uint64_t>(file.data()) > kMaxHeaderBytes) {
    throw Error("it is not a safetensors file");
  }
  const Bytes text = file.slice(kLengthBytes, load<uint64_t>(file.data()));
  const Bytes data{file.view.substr(kLengthBytes + text.size()), file.owner};
  const Json header = Json::parse(text.view);
  Safetensors contents;
  for (const auto& [name, entry] : header.object()) {
    if (name == kMetadata) continue;
    try {
      if (!contents.tensors.emplace(name, parse_entry(entry, data)).second) throw Error("it occurs twice");
    } catch (const Error& error) {
      throw Error(fmt::format("tensor {:?}: {}", name, error.what()));
    }
  }
  if (const Json* metadata = header.find(kMetadata)) {
    for (const auto& [key, value] : metadata->object()) contents.metadata[key] = value.string();
  }
  check_coverage(contents, data);
  return contents;
}

Safetensors read_safetensors(const std::filesystem::path& path) {
  const Bytes file = map_file(path);
  return in_file(path, [&] { return parse_safetensors(file); });
}

void write_safetensors(AtomicFile& file, const Safetensors& contents) {
  // With the widest elements first, each tensor is aligned.
  std::vector<const decltype(contents.tensors)::value_type*> entries;
  entries.reserve(contents.tensors.size());
  for (const auto& entry : contents.tensors) entries.push_back(&entry);
  std::ranges::stable_sort(entries, std::greater(), [](const auto* entry) { return info(entry->second.dtype).size; });

  Json::Object header;
  if (!contents.metadata.empty()) {
    header.emplace_back(kMetadata, Json::Object(contents.metadata.begin(), contents.metadata.end()));
  }
  size_t offset = 0;
  for (const auto* entry : entries) {
    const auto& [name, tensor] = *entry;
    if (name == kMetadata) throw Error(fmt::format("a tensor cannot be named {}", name));
    header.emplace_back(name, Json::Object{{"dtype", info(tensor.dtype).safetensors},
                                           {"shape", Json::Array(tensor.dims.begin(), tensor.dims.end())},
                                           {"data_offsets", Json::Array{offset, offset + tensor.bytes.size()}}});
    offset += tensor.bytes.size();
  }
  std::string text = Json(std::move(header)).dump();
  text.append(-(kLengthBytes + text.size()) % Block::kAlignment, ' ');
  file.write(bytes_of<uint64_t>(text.size()) + text);
  for (const auto* entry : entries) file.write(in_order(entry->second, Order::kRowMajor).bytes.view);
}

}  // namespace offload::formats
