#include "core/formats/safetensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/formats/json.h"

namespace offload::formats {
namespace {

constexpr std::string_view kMetadata = "__metadata__";
constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr size_t kMaxHeaderBytes = 100'000'000;  // the format's own limit
// The start of the metadata's key for a tensor that is stored as another type. The value is its own type.
constexpr std::string_view kTypeNote = "offload.dtype.";

using Entry = SafetensorsFile::Entry;

// An element type that Offload does not have takes whatever bytes the offsets say.
Entry parse_entry(const Json& json, size_t data_start) {
  Entry entry;
  entry.spelling = json["dtype"].string();
  entry.dtype = find_dtype(&DTypeInfo::safetensors, entry.spelling);
  for (const Json& extent : json["shape"].array()) entry.dims.push_back(extent.integer());
  const Json::Array& offsets = json["data_offsets"].array();
  if (offsets.size() != 2 || offsets[0].count() > offsets[1].count()) throw Error("its offsets are not a range");
  entry.offset = data_start + offsets[0].count();
  entry.size = offsets[1].count() - offsets[0].count();
  const size_t needed = byte_count(entry.dims, entry.dtype ? info(*entry.dtype).size : 1);
  if ((entry.dtype || entry.spelling.starts_with("F8_")) && entry.size != needed) {
    throw Error(fmt::format("its offsets do not span the {} bytes of {}[{}]", needed, entry.spelling,
                            fmt::join(entry.dims, ", ")));
  }
  return entry;
}

// The format allows neither gaps nor overlaps.
void check_coverage(const std::map<std::string, Entry>& entries, size_t next, size_t end) {
  std::vector<std::pair<size_t, size_t>> spans = {{end, 0}};
  for (const auto& [name, entry] : entries) {
    check_within(entry.offset, entry.size, end);
    spans.emplace_back(entry.offset, entry.size);
  }
  std::ranges::sort(spans);
  for (const auto& [start, size] : spans) {
    if (start != next) throw Error(start < next ? "its tensors overlap" : "it has bytes that belong to no tensor");
    next += size;
  }
}

// Another program may have changed the tensor and kept the note.
void follow_type_note(Entry& entry, const std::string& note) {
  const DTypeInfo& complex = info(DType::kC128);
  if (note != complex.safetensors || entry.dtype != DType::kF64 || entry.dims.empty() || entry.dims.back() != 2) return;
  entry.spelling = note;
  entry.dtype = complex.dtype;
  entry.dims.pop_back();
}

Json header_entry(const Tensor& tensor, size_t offset) {
  const bool is_pairs = tensor.dtype == DType::kC128;
  Json::Array shape(tensor.dims.begin(), tensor.dims.end());
  if (is_pairs) shape.emplace_back(2);
  return Json::Object{{"dtype", info(is_pairs ? DType::kF64 : tensor.dtype).safetensors},
                      {"shape", std::move(shape)},
                      {"data_offsets", Json::Array{offset, offset + tensor.bytes.size()}}};
}

Json::Object metadata_with_notes(const Safetensors& contents) {
  Json::Object metadata;
  for (const auto& [key, value] : contents.metadata) {
    if (key.starts_with(kTypeNote)) throw Error(fmt::format("the metadata's key {:?} is reserved for Offload", key));
    metadata.emplace_back(key, value);
  }
  for (const auto& [name, tensor] : contents.tensors) {
    if (tensor.dtype != DType::kC128) continue;
    metadata.emplace_back(std::string(kTypeNote) + name, info(tensor.dtype).safetensors);
  }
  return metadata;
}

}  // namespace

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : path_(path), file_(path) {
  in_file(path_, [&] { read_header(); });
}

void SafetensorsFile::read_header() {
  const size_t length = file_.size() > kLengthBytes ? load<uint64_t>(file_.read(0, kLengthBytes).data()) : 0;
  const Bytes text = length > 0 && length <= kMaxHeaderBytes ? file_.read(kLengthBytes, length) : Bytes{};
  const size_t start = text.view.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos || text.view[start] != '{') throw Error("it is not a safetensors file");
  const Json header = Json::parse(text.view);
  for (const auto& [name, entry] : header.object()) {
    if (name == kMetadata) continue;
    try {
      if (!entries_.emplace(name, parse_entry(entry, kLengthBytes + length)).second) throw Error("it occurs twice");
    } catch (const Error& error) {
      throw Error(fmt::format("tensor {:?}: {}", name, error.what()));
    }
  }
  check_coverage(entries_, kLengthBytes + length, file_.size());
  const Json* metadata = header.find(kMetadata);
  if (!metadata) return;
  for (const auto& [key, value] : metadata->object()) {
    if (!key.starts_with(kTypeNote)) {
      metadata_[key] = value.string();
    } else if (const auto noted = entries_.find(key.substr(kTypeNote.size())); noted != entries_.end()) {
      follow_type_note(noted->second, value.string());
    }
  }
}

void SafetensorsFile::read(const Entry& entry, char* destination) const {
  const std::span<char> bytes(destination, entry.size);
  in_file(path_, [&] { file_.read(entry.offset, bytes); });
  if (entry.dtype == DType::kBool) normalize_bools(bytes);
}

Safetensors read_safetensors(const std::filesystem::path& path) {
  const SafetensorsFile file(path);
  Safetensors contents{{}, file.metadata()};
  for (const auto& [name, entry] : file.entries()) {
    if (!entry.dtype) {
      throw Error(fmt::format("{}: tensor {:?} has elements of type {:?}, which no program takes", path.string(), name,
                              entry.spelling));
    }
    Block block(entry.size);
    file.read(entry, block.data());
    contents.tensors[name] = {*entry.dtype, entry.dims, Order::kRowMajor, std::move(block).finish()};
  }
  return contents;
}

void write_safetensors(AtomicFile& file, const Safetensors& contents) {
  // With the widest elements first, each tensor is aligned.
  std::vector<const decltype(contents.tensors)::value_type*> entries;
  entries.reserve(contents.tensors.size());
  for (const auto& entry : contents.tensors) entries.push_back(&entry);
  std::ranges::stable_sort(entries, std::greater(), [](const auto* entry) { return info(entry->second.dtype).size; });

  Json::Object header;
  if (Json::Object metadata = metadata_with_notes(contents); !metadata.empty()) {
    header.emplace_back(kMetadata, std::move(metadata));
  }
  size_t offset = 0;
  for (const auto* entry : entries) {
    const auto& [name, tensor] = *entry;
    if (name == kMetadata) throw Error(fmt::format("a tensor cannot be named {}", name));
    header.emplace_back(name, header_entry(tensor, offset));
    offset += tensor.bytes.size();
  }
  std::string text = Json(std::move(header)).dump();
  text.append(-(kLengthBytes + text.size()) % Block::kAlignment, ' ');
  file.write(bytes_of<uint64_t>(text.size()) + text);
  for (const auto* entry : entries) file.write(in_order(entry->second, Order::kRowMajor).bytes.view);
}

}  // namespace offload::formats
