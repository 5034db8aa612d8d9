// The stacks at which a program may throw. Each has a number, which goes with the exception to the host.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "core/eval/values/refusal.h"
#include "core/signature/signature.h"

namespace offload::eval {

class Traces {
 public:
  // The outermost `skipped` calls of each stack are left out.
  explicit Traces(size_t skipped = 0) : skipped_(skipped) {}

  // Stacks with the same lines of the user's share a number, so that telling a line's checks apart costs nothing.
  int64_t number_of(std::span<const CallSite> stack);

  // The number from which all those of `inner` follow in their order, each within the calls of `stack`.
  int64_t first_within(std::span<const CallSite> stack, const Traces& inner);

  std::vector<signature::Trace> describe() const;

 private:
  using Calls = std::vector<CallSite>;  // innermost first

  size_t skipped_;
  std::vector<Calls> all_;
  std::map<std::vector<std::pair<const Code*, int32_t>>, int64_t> numbers_;  // by their methods and lines
  std::map<std::pair<int64_t, const Traces*>, int64_t> firsts_;
};

}  // namespace offload::eval
