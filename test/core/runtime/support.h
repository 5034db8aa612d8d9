#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/runtime/client.h"

namespace offload::runtime {

inline std::shared_ptr<Plugin> load_plugin(const std::filesystem::path& path = OFFLOAD_CPU_PLUGIN) {
  return Plugin::load({&path, 1});
}

inline const Client& cpu() {
  static const std::shared_ptr<Client> client = Client::create(load_plugin());
  return *client;
}

inline Shape f32(std::vector<int64_t> dims) { return {ElementType::kF32, std::move(dims)}; }

using Floats = std::vector<float>;

inline Buffer upload(const Floats& values) {
  return cpu().upload(values.data(), f32({static_cast<int64_t>(values.size())}));
}

inline Floats download(const Buffer& buffer) {
  Floats values(buffer.shape().bytes() / sizeof(float));
  buffer.download(values.data());
  return values;
}

template <typename... Buffers>
std::vector<Buffer> run(const Executable& executable, const Buffers&... arguments) {
  return executable.run(std::vector<const Buffer*>{&arguments...});
}

inline auto throws(const std::string& text) { return testing::ThrowsMessage<Error>(testing::HasSubstr(text)); }

}  // namespace offload::runtime
