#include "core/jit/code.h"

#include <llvm-c/LLJIT.h>

#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "core/jit/compiler.h"
#include "core/jit/llvm.h"

namespace offload::jit {
namespace {

void unlink(LLVMOrcResourceTrackerRef tracker) {
  OFFLOAD_LLVM(LLVMConsumeError)(OFFLOAD_LLVM(LLVMOrcResourceTrackerRemove)(tracker));
  OFFLOAD_LLVM(LLVMOrcReleaseResourceTracker)(tracker);
}

class Linker {
 public:
  // Never destroyed, because XLA's threads may outlive this library's statics.
  static Linker& instance() {
    static Linker& linker = *new Linker;
    return linker;
  }

  Entry entry(int64_t fingerprint) {
    const std::shared_lock lock(mutex_);
    const auto found = linked_.find(fingerprint);
    return found == linked_.end() ? nullptr : found->second.entry;
  }

  // Without an object file, it only finds.
  Code acquire(int64_t fingerprint, std::string_view object) {
    std::unique_lock lock(mutex_);
    if (!linked_.contains(fingerprint)) {
      if (object.empty()) return nullptr;
      linked_.emplace(fingerprint, link(fingerprint, object));
    }
    ++linked_.at(fingerprint).users;
    lock.unlock();
    return {this, [fingerprint](Linker* linker) { linker->release(fingerprint); }};
  }

 private:
  struct Linked {
    Owned<LLVMOrcOpaqueResourceTracker> memory;
    Entry entry = nullptr;
    int users = 0;
  };

  Linked link(int64_t fingerprint, std::string_view object) {
    initialize_llvm();
    if (!jit_) check(OFFLOAD_LLVM(LLVMOrcCreateLLJIT)(&jit_, nullptr));
    Linked linked{own(
        OFFLOAD_LLVM(LLVMOrcJITDylibCreateResourceTracker)(OFFLOAD_LLVM(LLVMOrcLLJITGetMainJITDylib)(jit_)), unlink)};
    LLVMMemoryBufferRef buffer =
        OFFLOAD_LLVM(LLVMCreateMemoryBufferWithMemoryRangeCopy)(object.data(), object.size(), "offload");
    check(OFFLOAD_LLVM(LLVMOrcLLJITAddObjectFileWithRT)(jit_, linked.memory.get(), buffer));
    LLVMOrcExecutorAddress address = 0;
    check(OFFLOAD_LLVM(LLVMOrcLLJITLookup)(jit_, &address, symbol_of(fingerprint).c_str()));
    linked.entry = reinterpret_cast<Entry>(address);
    return linked;
  }

  void release(int64_t fingerprint) {
    const std::unique_lock lock(mutex_);
    if (--linked_.at(fingerprint).users == 0) linked_.erase(fingerprint);
  }

  std::shared_mutex mutex_;
  LLVMOrcLLJITRef jit_ = nullptr;
  std::unordered_map<int64_t, Linked> linked_;
};

}  // namespace

Code find_code(int64_t fingerprint) { return Linker::instance().acquire(fingerprint, {}); }
Entry find_entry(int64_t fingerprint) { return Linker::instance().entry(fingerprint); }
Code load_code(int64_t fingerprint, std::string_view object) { return Linker::instance().acquire(fingerprint, object); }

}  // namespace offload::jit
