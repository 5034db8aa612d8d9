#include "core/runtime/types/protobuf.h"

#include "core/runtime/types/error.h"

namespace offload::runtime::protobuf {
namespace {

constexpr uint64_t kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5;

[[noreturn]] void fail() { throw Error("the PJRT plugin returned a malformed message"); }

std::string_view take(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) fail();
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take(bytes, 1)[0]);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  fail();
}

std::string_view take_payload(std::string_view& bytes, uint64_t wire_type) {
  if (wire_type == kFixed64 || wire_type == kFixed32) return take(bytes, wire_type == kFixed64 ? 8 : 4);
  if (wire_type != kVarint && wire_type != kLengthDelimited) fail();
  const std::string_view start = bytes;
  const uint64_t number = take_varint(bytes);
  return wire_type == kVarint ? start.substr(0, start.size() - bytes.size()) : take(bytes, number);
}

}  // namespace

Writer& Writer::integer(uint64_t field, int64_t value) {
  varint(field << 3 | kVarint);
  varint(static_cast<uint64_t>(value));
  return *this;
}

Writer& Writer::text(uint64_t field, std::string_view value) {
  varint(field << 3 | kLengthDelimited);
  varint(value.size());
  bytes_ += value;
  return *this;
}

void Writer::varint(uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
  bytes_ += static_cast<char>(value);
}

std::vector<std::string_view> Reader::payloads(uint64_t field) const {
  std::vector<std::string_view> found;
  for (std::string_view rest = bytes_; !rest.empty();) {
    const uint64_t tag = take_varint(rest);
    const std::string_view payload = take_payload(rest, tag & 7);
    if (tag >> 3 == field) found.push_back(payload);
  }
  return found;
}

std::vector<int64_t> Reader::integers(uint64_t field) const {
  std::vector<int64_t> values;
  for (std::string_view payload : payloads(field)) {
    while (!payload.empty()) values.push_back(static_cast<int64_t>(take_varint(payload)));
  }
  return values;
}

std::vector<Reader> Reader::messages(uint64_t field) const {
  const std::vector<std::string_view> found = payloads(field);
  return {found.begin(), found.end()};
}

int64_t Reader::integer(uint64_t field) const {
  const std::vector<int64_t> values = integers(field);
  return values.empty() ? 0 : values.back();
}

std::string_view Reader::text(uint64_t field) const {
  const std::vector<std::string_view> found = payloads(field);
  return found.empty() ? "" : found.back();
}

}  // namespace offload::runtime::protobuf
