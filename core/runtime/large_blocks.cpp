#include "core/runtime/large_blocks.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <utility>

namespace offload::runtime {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

// The smallest block that contains a whole huge page wherever it starts.
constexpr size_t kLargeBlock = 2 * kHugePage;

// The most that glibc serves from memory that it already has.
constexpr size_t kMappedBlock = size_t{32} << 20;

// An allocator that keeps the last block of at least `kLeastKept` bytes for the next request.
template <size_t kLeastKept>
class Recycler {
 public:
  static int allocate(void** block, size_t alignment, size_t size) {
    if (void* spare = size >= kLeastKept ? take_spare(alignment, size) : nullptr) {
      *block = spare;
      return 0;
    }
    const int status = posix_memalign(block, alignment, size);
    if (status != 0 || size < kLargeBlock) return status;
    const size_t into_page = reinterpret_cast<uintptr_t>(*block) % static_cast<size_t>(getpagesize());
    madvise(static_cast<char*>(*block) - into_page, size + into_page, MADV_HUGEPAGE);  // A refusal only costs speed.
    return 0;
  }

  static void release(void* block) {
    const size_t capacity = malloc_usable_size(block);
    const bool keeps = capacity >= kLeastKept && (capacity < kMappedBlock || offer_pages(block, capacity));
    free(keeps ? kept.exchange(block) : block);
  }

 private:
  // A spare block that does not suit is released first, so that keeping it never raises the peak.
  static void* take_spare(size_t alignment, size_t size) {
    void* block = kept.exchange(nullptr);
    const size_t capacity = malloc_usable_size(block);
    if (size <= capacity && capacity - size <= size / 8 && reinterpret_cast<uintptr_t>(block) % alignment == 0) {
      return block;
    }
    free(block);
    return nullptr;
  }

  // Lets the kernel take them back if it runs short.
  static bool offer_pages(void* pages, size_t size) {
    return std::align(kHugePage, kHugePage, pages, size) && madvise(pages, size - size % kHugePage, MADV_FREE) == 0;
  }

  static inline std::atomic<void*> kept = nullptr;
};

// The plugin's blocks that are large enough to be worth adopting.
class Ledger {
 public:
  static int allocate(void** block, size_t alignment, size_t size) {
    const int status = Blocks::allocate(block, alignment, size);
    if (status != 0 || size < kLeastAdopted) return status;
    try {
      const std::scoped_lock lock(instance().mutex_);
      instance().is_adopted_[*block] = false;
    } catch (const std::bad_alloc&) {
      return 0;  // It then cannot be adopted.
    }
    return 0;
  }

  static void release(void* block) {
    if (malloc_usable_size(block) >= kLeastAdopted) {
      const std::scoped_lock lock(instance().mutex_);
      const auto entry = instance().is_adopted_.extract(block);
      if (entry && entry.mapped()) return;
    }
    Blocks::release(block);
  }

  static bool adopt(const void* block) {
    const std::scoped_lock lock(instance().mutex_);
    const auto found = instance().is_adopted_.find(block);
    return found != instance().is_adopted_.end() && !std::exchange(found->second, true);
  }

  static bool has(const void* block) {
    const std::scoped_lock lock(instance().mutex_);
    return instance().is_adopted_.contains(block);
  }

 private:
  using Blocks = Recycler<kMappedBlock>;

  static constexpr size_t kLeastAdopted = size_t{1} << 14;

  // Never destroyed, because XLA's threads may outlive this library's statics.
  static Ledger& instance() {
    static Ledger& ledger = *new Ledger;
    return ledger;
  }

  std::mutex mutex_;
  std::unordered_map<const void*, bool> is_adopted_;
};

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

std::shared_ptr<char> allocate_for_call(size_t alignment, size_t size) {
  // Beside the plugin's block for the result, one this large makes glibc shrink its heap after each call.
  using Blocks = Recycler<kHugePage / 2>;
  void* block = nullptr;
  if (Blocks::allocate(&block, alignment, size) != 0) throw std::bad_alloc();
  return {static_cast<char*>(block), Blocks::release};
}

void manage_large_blocks(void* library) {
  link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  void** allocating = find_import(*map, "posix_memalign");
  void** releasing = find_import(*map, "free");
  if (allocating == nullptr || releasing == nullptr) return;
  *allocating = reinterpret_cast<void*>(&Ledger::allocate);
  *releasing = reinterpret_cast<void*>(&Ledger::release);
}

bool adopt_block(const void* block) { return Ledger::adopt(block); }

void await_release(const void* block) {
  while (Ledger::has(block)) std::this_thread::yield();
}

}  // namespace offload::runtime
