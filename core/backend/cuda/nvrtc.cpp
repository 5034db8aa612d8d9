#include "core/backend/cuda/nvrtc.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <memory>
#include <regex>

#include "core/backend/cuda/nvidia.h"
#include "core/runtime/types/error.h"

namespace offload::backend::cuda {
namespace {

constexpr const char* kLibrary = "libnvrtc.so.13";

void* open_library(const std::filesystem::path& toolkit) {
  void* library = dlopen((toolkit / "lib" / kLibrary).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) library = dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) return library;
  throw runtime::Error(
      fmt::format("a generated kernel needs NVIDIA's compiler, and {} is neither in {} nor on the library path. Run "
                  "`make cuda` in Offload's folder, or compile with `kernels = false`.",
                  kLibrary, (toolkit / "lib").string()));
}

// `what` is "PTX" or "ProgramLog".
std::string fetch(void* library, void* program, std::string_view what) {
  size_t size = 1;
  call(library, fmt::format("nvrtcGet{}Size", what).c_str(), program, &size);
  std::string text(size, '\0');
  call(library, fmt::format("nvrtcGet{}", what).c_str(), program, text.data());
  text.pop_back();
  return text;
}

// A driver refuses PTX whose stated version is newer than itself. The instructions for this target are all older than
// CUDA 13.0's.
std::string with_oldest_version(std::string ptx) {
  const size_t start = ptx.find("\n.version ");
  return ptx.replace(0, ptx.find('\n', start + 1), ".version 9.0");
}

// The assembler in CUDA 13.0's driver gets a 64-bit product wrong if it can tell the low half of a factor, as it can
// after a long chain of products. So each factor is mixed with a zero that it cannot see: half the grid's height.
std::string with_hidden_factors(const std::string& ptx) {
  static const std::regex kProduct(R"(\t((?:mul|mad)\.lo\.s64\s+[^,]+), ([^,]+), ([^,;]+)([^;]*);)");
  return std::regex_replace(ptx, kProduct,
                            "\t{ .reg .b32 height; .reg .b64 zero, left, right; mov.u32 height, %nctaid.y; "
                            "shr.u32 height, height, 1; cvt.u64.u32 zero, height; "
                            "xor.b64 left, $2, zero; xor.b64 right, $3, zero; $1, left, right$4; }");
}

}  // namespace

std::string compile_to_ptx(const std::filesystem::path& toolkit, const std::string& source) {
  constexpr std::array kOptions = {"--gpu-architecture=compute_75", "--fmad=false"};
  void* const library = open_library(toolkit);
  void* program = nullptr;
  const auto destroy = [&](void** made) { call(library, "nvrtcDestroyProgram", made); };
  const std::unique_ptr<void*, decltype(destroy)> owner(&program, destroy);
  if (!call(library, "nvrtcCreateProgram", &program, source.c_str(), "loop.cu", 0, nullptr, nullptr) ||
      !call(library, "nvrtcCompileProgram", program, static_cast<int>(kOptions.size()), kOptions.data())) {
    throw runtime::Error("NVIDIA's compiler rejects a generated kernel: " + fetch(library, program, "ProgramLog"));
  }
  return with_oldest_version(with_hidden_factors(fetch(library, program, "PTX")));
}

}  // namespace offload::backend::cuda
