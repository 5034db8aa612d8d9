// Enough of the Protocol Buffers wire format for the few small messages that PJRT passes as bytes, without depending on
// the library and on XLA's schemas. Private to core/runtime.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace offload::runtime::protobuf {

class Writer {
 public:
  Writer& integer(uint64_t field, int64_t value);
  Writer& text(uint64_t field, std::string_view value);
  Writer& message(uint64_t field, const Writer& value) { return text(field, value.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  void varint(uint64_t value);

  std::string bytes_;
};

// A view of a message. Throws an Error if the message is malformed.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  // Every value of a field, repeated or not, and packed or not.
  std::vector<int64_t> integers(uint64_t field) const;
  std::vector<Reader> messages(uint64_t field) const;

  // A field that is left out is 0, or empty.
  int64_t integer(uint64_t field) const;
  Reader message(uint64_t field) const { return Reader(text(field)); }
  std::string_view text(uint64_t field) const;

 private:
  // The bytes of each of the field's values, without tags or lengths.
  std::vector<std::string_view> payloads(uint64_t field) const;

  std::string_view bytes_;
};

}  // namespace offload::runtime::protobuf
