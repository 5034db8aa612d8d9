// Moving large arrays within the host's memory. One core cannot use all of the bandwidth, so a few share the work.
#pragma once

#include <cstddef>
#include <functional>

namespace offload::backend {

// Calls `move(first, count)` for runs that together are all the items, side by side if they have many bytes.
void in_parts(size_t items, size_t item_bytes, const std::function<void(size_t, size_t)>& move);

void copy_bytes(const char* from, char* to, size_t count);

}  // namespace offload::backend
