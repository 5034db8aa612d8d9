#include "core/julia/unseen_memory.h"

#include <sys/mman.h>

#include <atomic>

#include "core/julia/device.h"
#include "core/julia/shutdown.h"

namespace offload::julia {
namespace {

constexpr int64_t kLeastBytes = int64_t{1} << 20;
// How many bytes may pile up before a collection of young objects, and how many more may survive before a full one.
constexpr int64_t kYoungBytes = int64_t{512} << 20;
constexpr int64_t kOldBytes = int64_t{4} << 30;

struct Ledger {
  std::atomic<int64_t> held = 0;
  std::atomic<int64_t> young = 0;
  std::atomic<int64_t> least_held = 0;  // since the last full collection
};

Ledger& ledger() {
  static Ledger instance;
  return instance;
}

void collect_before(int64_t bytes) {
  auto& [held, young, least_held] = ledger();
  if (young.fetch_add(bytes) < kYoungBytes) return;
  young = bytes;
  jl_gc_collect(JL_GC_INCREMENTAL);
  const bool has_grown = held > least_held + kOldBytes;
  if (has_grown) jl_gc_collect(JL_GC_FULL);
  if (has_grown || held < least_held) least_held = held.load();
}

// The array is forgotten first, since another may get its address at once.
void release(jl_genericmemory_t* memory) {
  if (is_exiting()) return;
  const Elements elements = elements_of(handle(memory));
  forget_array(elements.data);
  munmap(elements.data, elements.bytes);
  ledger().held -= static_cast<int64_t>(elements.bytes);
}

}  // namespace

bool is_best_unseen(int64_t bytes, const backend::Device& device) {
  // A package that is being precompiled keeps its stand-ins' own elements.
  return bytes >= kLeastBytes && device.platform().kind() != "cpu" && !jl_generating_output();
}

Object attach_unseen(Roots& roots, Object type, int64_t length, backend::Array& array) {
  const jl_datatype_layout_t* layout = datatype(type)->layout;
  const int64_t bytes = layout ? length * layout->size : 0;
  if (!is_best_unseen(bytes, array.device())) return nullptr;
  collect_before(bytes);
  void* const pages = mmap(nullptr, static_cast<size_t>(bytes), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  const Object memory = roots.keep(jl_ptr_to_genericmemory(raw(type), pages, static_cast<size_t>(length), 0));
  jl_gc_add_ptr_finalizer(jl_current_task->ptls, raw(memory), reinterpret_cast<void*>(&release));
  ledger().held += bytes;
  replace_array(pages, std::move(array));
  return memory;
}

}  // namespace offload::julia
