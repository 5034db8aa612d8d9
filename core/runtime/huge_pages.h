#pragma once

namespace offload::runtime {

// Makes the large aligned allocations of `library`, a handle from dlopen, ask the kernel for huge pages.
//
// The CPU plugin allocates a program's temporaries and results anew on each execution, and PJRT has no option for an
// allocator. Above 32 MiB glibc maps fresh memory every time, and faulting it in 4 KiB at a time can cost more than the
// arithmetic done on it. So this points the library's own import of posix_memalign at a wrapper that adds one
// madvise. The memory still comes from glibc and goes back through free, and the rest of the process is untouched.
// Where the import cannot be rebound, nothing changes.
void prefer_huge_pages(void* library);

}  // namespace offload::runtime
