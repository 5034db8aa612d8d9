#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

struct PJRT_Client_Create_Args;  // NOLINT(readability-identifier-naming)

namespace offload::runtime {

// A table that all hosts share, through which a plugin's clients find each other. It must be thread-safe.
class KeyValueStore {
 public:
  KeyValueStore() = default;
  KeyValueStore(const KeyValueStore&) = delete;
  KeyValueStore& operator=(const KeyValueStore&) = delete;
  virtual ~KeyValueStore() = default;

  virtual void put(std::string_view key, std::string_view value) = 0;
  // Waits for at most so long until some host has put the key.
  virtual std::optional<std::string> get(std::string_view key, std::chrono::milliseconds patience) = 0;

  // Sets the callbacks of a new client, which the store must outlive.
  void offer_to(PJRT_Client_Create_Args& client);
};

}  // namespace offload::runtime
