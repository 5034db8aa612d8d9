#include "core/runtime/compile_options.h"

#include <string_view>

namespace offload::runtime {
namespace {

// Enough of the Protocol Buffers wire format to write one small message without depending on the library.
class Message {
 public:
  Message& integer(uint64_t field, uint64_t value) {
    varint(field << 3 | kVarint);
    varint(value);
    return *this;
  }

  Message& text(uint64_t field, std::string_view value) {
    varint(field << 3 | kLengthDelimited);
    varint(value.size());
    bytes_ += value;
    return *this;
  }

  Message& message(uint64_t field, const Message& value) { return text(field, value.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  enum WireType : uint64_t { kVarint = 0, kLengthDelimited = 2 };

  void varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
  }

  std::string bytes_;
};

// Field numbers, one line for each message of XLA's compile_options.proto. A map is a repeated key-value message.
constexpr uint64_t kBuildOptions = 3, kOptionOverrides = 7;
constexpr uint64_t kReplicas = 4, kPartitions = 5;
constexpr uint64_t kKey = 1, kValue = 2;
constexpr uint64_t kStringFlag = 1, kBoolFlag = 2, kIntFlag = 3;

struct EncodeFlag {
  Message operator()(const std::string& value) const { return Message().text(kStringFlag, value); }
  Message operator()(bool value) const { return Message().integer(kBoolFlag, value); }
  Message operator()(int64_t value) const { return Message().integer(kIntFlag, static_cast<uint64_t>(value)); }
};

}  // namespace

std::string serialize(const CompileOptions& options) {
  auto flags = options.flags;
  // Against StableHLO's specification, the plugin's default loses NaN in `maximum` and `minimum`.
  flags.try_emplace("xla_cpu_enable_fast_min_max", false);

  // The plugin aborts the process if the counts of replicas and partitions are left out.
  Message proto;
  proto.message(kBuildOptions, Message().integer(kReplicas, 1).integer(kPartitions, 1));
  for (const auto& [name, value] : flags) {
    proto.message(kOptionOverrides, Message().text(kKey, name).message(kValue, std::visit(EncodeFlag{}, value)));
  }
  return proto.bytes();
}

}  // namespace offload::runtime
