#include "core/runtime/huge_pages.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>

namespace offload::runtime {
namespace {

// The smallest block that contains a whole 2 MiB page wherever it starts.
constexpr size_t kLargeBlock = size_t{4} << 20;

void advise(void* block, size_t size) {
  if (block == nullptr || size < kLargeBlock) return;
  const size_t into_page = reinterpret_cast<uintptr_t>(block) % static_cast<size_t>(getpagesize());
  madvise(static_cast<char*>(block) - into_page, size + into_page, MADV_HUGEPAGE);  // A refusal only costs speed.
}

int advised_posix_memalign(void** block, size_t alignment, size_t size) {
  const int status = posix_memalign(block, alignment, size);
  if (status == 0) advise(*block, size);
  return status;
}

// The slot through which `library` calls the imported function `name`, or null if there is none that can be written.
void** find_import(const link_map& library, std::string_view name) {
  // glibc has already relocated the addresses in the dynamic section.
  const auto entry = [&](Elf64_Sxword tag) -> uintptr_t {
    for (const Elf64_Dyn* item = library.l_ld; item->d_tag != DT_NULL; ++item) {
      if (item->d_tag == tag) return item->d_un.d_val;
    }
    return 0;
  };

  // A library linked to bind at load time has its slots made read-only afterwards.
  if ((entry(DT_FLAGS) & DF_BIND_NOW) != 0 || (entry(DT_FLAGS_1) & DF_1_NOW) != 0) return nullptr;

  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(entry(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(entry(DT_STRTAB));
  const std::span imports(reinterpret_cast<const Elf64_Rela*>(entry(DT_JMPREL)),
                          entry(DT_PLTRELSZ) / sizeof(Elf64_Rela));
  const auto found = std::ranges::find(
      imports, name, [&](const Elf64_Rela& slot) { return names + symbols[ELF64_R_SYM(slot.r_info)].st_name; });
  return found == imports.end() ? nullptr : reinterpret_cast<void**>(library.l_addr + found->r_offset);
}

}  // namespace

void prefer_huge_pages(void* library) {
  link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  if (void** slot = find_import(*map, "posix_memalign")) *slot = reinterpret_cast<void*>(&advised_posix_memalign);
}

}  // namespace offload::runtime
