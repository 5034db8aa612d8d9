#include "core/jit/compiler.h"

#include <fmt/format.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <xxhash.h>

#include <cstdlib>
#include <mutex>

#include "core/jit/abi.h"
#include "core/jit/llvm.h"

namespace offload::jit {
namespace {

// The source has its vectors already, so most of LLVM's usual passes would only take time. These make registers of the
// variables, unroll short loops so that small vectors become registers too, and tidy the loops that are left.
constexpr const char* kPasses =
    "always-inline,globaldce,function(sroa<preserve-cfg>,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "jump-threading,correlated-propagation,loop-mssa(licm<allowspeculation>),"
    "loop(indvars,loop-deletion,loop-unroll-full),sroa<preserve-cfg>,gvn,dse,adce,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm<allowspeculation>),loop-load-elim,sink,simplifycfg)";

struct Host {
  std::string triple = take_message(OFFLOAD_LLVM(LLVMGetDefaultTargetTriple)());
  std::string processor = take_message(OFFLOAD_LLVM(LLVMGetHostCPUName)());
  std::string features = take_message(OFFLOAD_LLVM(LLVMGetHostCPUFeatures)());
};

const Host& host() {
  static const Host& kHost = *new Host;  // Compilations may still be running when the process exits.
  return kHost;
}

Owned<LLVMOpaqueTargetMachine> create_machine() {
  initialize_llvm();
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  if (OFFLOAD_LLVM(LLVMGetTargetFromTriple)(host().triple.c_str(), &target, &message) != 0)
    throw std::runtime_error(take_message(message));
  return own(OFFLOAD_LLVM(LLVMCreateTargetMachine)(target, host().triple.c_str(), host().processor.c_str(),
                                                   host().features.c_str(), LLVMCodeGenLevelDefault, LLVMRelocPIC,
                                                   LLVMCodeModelSmall),
             OFFLOAD_LLVM(LLVMDisposeTargetMachine));
}

void require(LLVMBool has_failed, char* const& message) {
  const std::string text = take_message(message);
  if (has_failed != 0) throw std::logic_error("generated code is not valid: " + text);
}

}  // namespace

void initialize_llvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    OFFLOAD_LLVM(LLVMInitializeX86TargetInfo)();
    OFFLOAD_LLVM(LLVMInitializeX86Target)();
    OFFLOAD_LLVM(LLVMInitializeX86TargetMC)();
    OFFLOAD_LLVM(LLVMInitializeX86AsmPrinter)();
  });
}

bool has_feature(std::string_view name) {
  return (host().features + ",").find(fmt::format("+{},", name)) != std::string::npos;
}

std::string describe_compiler() {
  return fmt::format("{} {} {} {} {}", LLVM_VERSION_STRING, host().triple, host().processor, host().features, kPasses);
}

int64_t fingerprint(std::string_view source) { return static_cast<int64_t>(XXH3_64bits(source.data(), source.size())); }

std::string symbol_of(int64_t fingerprint) {
  return fmt::format("offload_{:016x}", static_cast<uint64_t>(fingerprint));
}

std::string compile(std::string_view source) {
  const auto machine = create_machine();
  const auto context = own(OFFLOAD_LLVM(LLVMContextCreate)(), OFFLOAD_LLVM(LLVMContextDispose));
  const auto text =
      own(OFFLOAD_LLVM(LLVMCreateMemoryBufferWithMemoryRangeCopy)(source.data(), source.size(), "offload"),
          OFFLOAD_LLVM(LLVMDisposeMemoryBuffer));
  LLVMModuleRef parsed = nullptr;
  char* message = nullptr;
  require(OFFLOAD_LLVM(LLVMParseIRInContext2)(context.get(), text.get(), &parsed, &message), message);
  const auto module = own(parsed, OFFLOAD_LLVM(LLVMDisposeModule));
  require(OFFLOAD_LLVM(LLVMVerifyModule)(parsed, LLVMReturnStatusAction, &message), message);

  const auto layout = own(OFFLOAD_LLVM(LLVMCreateTargetDataLayout)(machine.get()), OFFLOAD_LLVM(LLVMDisposeTargetData));
  OFFLOAD_LLVM(LLVMSetTarget)(parsed, host().triple.c_str());
  OFFLOAD_LLVM(LLVMSetModuleDataLayout)(parsed, layout.get());
  const std::string symbol = symbol_of(fingerprint(source));
  OFFLOAD_LLVM(LLVMSetValueName2)(
      OFFLOAD_LLVM(LLVMGetNamedFunctionWithLength)(parsed, kEntryName.data(), kEntryName.size()), symbol.data(),
      symbol.size());
  const auto options = own(OFFLOAD_LLVM(LLVMCreatePassBuilderOptions)(), OFFLOAD_LLVM(LLVMDisposePassBuilderOptions));
  check(OFFLOAD_LLVM(LLVMRunPasses)(parsed, kPasses, machine.get(), options.get()));
  if (std::getenv("OFFLOAD_PRINT_LLVM")) OFFLOAD_LLVM(LLVMDumpModule)(parsed);

  LLVMMemoryBufferRef emitted = nullptr;
  message = nullptr;
  require(OFFLOAD_LLVM(LLVMTargetMachineEmitToMemoryBuffer)(machine.get(), parsed, LLVMObjectFile, &message, &emitted),
          message);
  const auto object = own(emitted, OFFLOAD_LLVM(LLVMDisposeMemoryBuffer));
  return {OFFLOAD_LLVM(LLVMGetBufferStart)(emitted), OFFLOAD_LLVM(LLVMGetBufferSize)(emitted)};
}

}  // namespace offload::jit
