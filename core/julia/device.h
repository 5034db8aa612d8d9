// The device that programs run on, and the arrays that stay there between calls.
//
// An OnDevice holds an ordinary Julia value, in which each array on the device is a *stand-in*: an Array of the right
// size whose own elements are never touched. Its buffer is found by their address, and freed with them.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "core/ir/type.h"
#include "core/julia/api.h"
#include "core/runtime/client.h"

namespace offload::julia {

void set_plugin_candidates(std::vector<std::filesystem::path> candidates);
// Loads the plugin and registers the kernels on first use.
const runtime::Client& client();

runtime::Shape shape_of(const ir::Type& type);

using SharedBuffer = std::shared_ptr<const runtime::Buffer>;

// Makes a new Memory, which is not empty, a stand-in.
void attach_buffer(Object memory, runtime::Buffer buffer);
void replace_buffer(const void* elements, runtime::Buffer buffer);
// Null unless the elements are those of a stand-in.
SharedBuffer find_buffer(const void* elements);

// Copies that are counted in the statistics.
runtime::Buffer to_device(const void* data, const runtime::Shape& shape, bool may_borrow);
void to_host(const runtime::Buffer& buffer, void* destination);

enum class Counter : uint8_t { kCompilations, kExecutions, kBytesToDevice, kBytesToHost };
void count(Counter counter, size_t amount = 1);
int64_t total(Counter counter);

}  // namespace offload::julia
