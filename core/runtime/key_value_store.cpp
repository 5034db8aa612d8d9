#include "core/runtime/key_value_store.h"

#include <algorithm>
#include <exception>
#include <limits>

#include "core/runtime/pjrt.h"

namespace offload::runtime {
namespace {

PJRT_Error* callback_error(const auto& args, PJRT_Error_Code code, std::string_view message) {
  return (*args.callback_error)(code, message.data(), message.size());
}

// No exception may cross the plugin's frames.
PJRT_Error* with_store(const auto& args, const auto& use) noexcept {
  try {
    return use(*static_cast<KeyValueStore*>(args.user_arg), std::string_view(args.key, args.key_size));
  } catch (const std::exception& error) {
    return callback_error(args, PJRT_Error_Code_INTERNAL, error.what());
  }
}

PJRT_Error* look_up(auto& args, std::chrono::milliseconds patience, PJRT_Error_Code if_absent) {
  return with_store(args, [&](KeyValueStore& store, std::string_view key) -> PJRT_Error* {
    const std::optional<std::string> value = store.get(key, patience);
    if (!value) return callback_error(args, if_absent, "no host has put the key " + std::string(key));
    args.value = new char[value->size()];
    args.value_size = value->size();
    args.value_deleter_callback = [](char* given) { delete[] given; };  // NOLINT(readability-non-const-parameter)
    std::ranges::copy(*value, args.value);
    return nullptr;
  });
}

}  // namespace

void KeyValueStore::offer_to(PJRT_Client_Create_Args& client) {
  client.kv_get_user_arg = client.kv_try_get_user_arg = client.kv_put_user_arg = this;
  client.kv_get_callback = [](PJRT_KeyValueGetCallback_Args* args) {
    // The time is negative where the plugin's own was too long for an int.
    const int patience = args->timeout_in_ms < 0 ? std::numeric_limits<int>::max() : args->timeout_in_ms;
    return look_up(*args, std::chrono::milliseconds(patience), PJRT_Error_Code_DEADLINE_EXCEEDED);
  };
  client.kv_try_get_callback = [](PJRT_KeyValueTryGetCallback_Args* args) {
    return look_up(*args, {}, PJRT_Error_Code_NOT_FOUND);
  };
  client.kv_put_callback = [](PJRT_KeyValuePutCallback_Args* args) {
    return with_store(*args, [&](KeyValueStore& store, std::string_view key) -> PJRT_Error* {
      store.put(key, {args->value, args->value_size});
      return nullptr;
    });
  };
}

}  // namespace offload::runtime
