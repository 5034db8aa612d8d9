// Memory that each call needs anew, without faulting it in each time.
#pragma once

#include <cstddef>
#include <memory>

namespace offload::runtime {

// Uninitialized memory. The last large one is kept for the next call.
std::shared_ptr<char> allocate_for_call(size_t alignment, size_t size);

// Makes the large aligned allocations of `library`, a handle from dlopen, cheaper to touch.
//
// The CPU plugin allocates a program's temporaries and results anew on each execution, and PJRT has no option for an
// allocator. Above 32 MiB glibc maps fresh memory every time, and faulting it in can cost more than the arithmetic done
// on it. So this points the library's own imports of posix_memalign and free at wrappers, which ask for huge pages, and
// keep the last such block for the next request. The kernel may take that block's pages back if it runs short.
//
// The memory still comes from glibc, so anyone may free it, and the rest of the process is untouched. Where the imports
// cannot be rebound, nothing changes.
void manage_large_blocks(void* library);

// Takes over a large block that such a library has allocated, if `block` is the start of one. The library's own `free`
// of it then does nothing.
bool adopt_block(const void* block);
// Waits for that `free`, after which the caller may free the block.
void await_release(const void* block);

}  // namespace offload::runtime
