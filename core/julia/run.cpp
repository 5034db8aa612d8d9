#include "core/julia/run.h"

#include <algorithm>
#include <stdexcept>

#include "core/julia/exports.h"

namespace offload::julia {
namespace {

// What a run has recorded, which is let go of even if the run fails.
class Log {
 public:
  Log(const signature::Signature& signature, const std::vector<Bound>& inputs) {
    if (!signature.effects.empty()) token_ = jl_unbox_int64(raw(inputs[signature.token].object));
  }
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log() { take(); }

  std::vector<kernels::Record> take() const {
    return token_ ? kernels::take_records(*token_) : std::vector<kernels::Record>();
  }

 private:
  std::optional<int64_t> token_;
};

Object run_bound(Roots& roots, const Runnable& program, const std::vector<Bound>& inputs, Purpose purpose) {
  const signature::Signature& signature = program.signature;
  program.executable.device().platform().client();  // throws if nothing can run
  for (const size_t input : resized_inputs(signature)) {
    if (!inputs[input].is_resident || purpose == Purpose::kTrial) continue;
    throw std::invalid_argument(signature.inputs[input].path + " is on the device, and cannot be resized there");
  }
  const Log log(signature, inputs);
  std::optional<std::vector<backend::Array>> results = launch(program, inputs, purpose);
  if (!results) return nothing();
  const Object result = rebuild(roots, signature, inputs, *std::move(results), log.take(), purpose);
  return roots.list(Objects{result, boolean(std::ranges::any_of(inputs, &Bound::is_resident))});
}

}  // namespace

Object run(Roots& roots, const Runnable& program, Caller& caller, Purpose purpose) {
  try {
    return run_bound(roots, program, caller.bind(), purpose);
  } catch (const Mismatch& mismatch) {
    return exception_for(roots, program.signature, mismatch);
  }
}

}  // namespace offload::julia
