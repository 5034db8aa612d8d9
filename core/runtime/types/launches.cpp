#include "core/runtime/types/launches.h"

#include <map>

#include "core/runtime/types/protobuf.h"

namespace offload::runtime {
namespace {

using protobuf::Reader;
using Computations = std::map<int64_t, Reader>;

// Field numbers, one line for each message of XLA's xla.proto and hlo.proto.
constexpr uint64_t kModule = 1;
constexpr uint64_t kComputations = 3, kEntry = 6;
constexpr uint64_t kInstructions = 2, kId = 5;
constexpr uint64_t kOpcode = 2, kCalled = 38, kBackendConfig = 43;

void count(const Computations& all, int64_t computation, Launches& total) {
  for (const Reader& instruction : all.at(computation).messages(kInstructions)) {
    const std::string_view opcode = instruction.text(kOpcode);
    const std::vector<int64_t> called = instruction.integers(kCalled);
    if (opcode == "while") {
      const bool is_counted =
          instruction.text(kBackendConfig).find(R"("known_trip_count":{)") != std::string_view::npos;
      total.waits += is_counted ? 0 : 1;
      count(all, called.at(0), total);
    } else if (opcode == "call" || opcode == "async-start") {
      count(all, called.at(0), total);
    } else if (opcode == "fusion" || opcode == "custom-call" || opcode == "copy") {
      ++total.kernels;
    }
  }
}

}  // namespace

Launches count_launches(std::string_view program) {
  const Reader module = Reader(program).message(kModule);
  Computations all;
  for (const Reader& computation : module.messages(kComputations)) all.emplace(computation.integer(kId), computation);
  Launches total;
  count(all, module.integer(kEntry), total);
  return total;
}

}  // namespace offload::runtime
