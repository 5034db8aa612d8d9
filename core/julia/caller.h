// The values of a Julia call, as the binder sees them.
#pragma once

#include <span>

#include "core/julia/api.h"
#include "core/signature/binder.h"

namespace offload::julia {

// Types and values must be exactly those that the program was compiled for.
class Caller : public signature::Caller {
 public:
  // `call` is the function, its keywords and its arguments.
  Caller(Roots& roots, std::span<const signature::Input> inputs, std::span<const Object> call)
      : roots_(roots), inputs_(inputs), call_(call) {}

  // Throws a Mismatch.
  std::vector<Bound> bind();

 protected:
  using Outcome = std::optional<signature::Difference>;

  Bound fetch(size_t i, const Bound& parent) override;
  Outcome compare_type(size_t i, Object object) override;
  Outcome compare_value(size_t i, Object object) override;
  std::span<const int64_t> size_of(Object array) const override { return julia::size_of(array); }
  Elements elements_of(Object storage) const override { return julia::elements_of(storage); }
  std::vector<Elements> packed_from(Object packed) override;

  // What an OnDevice holds takes its place.
  Bound unwrapped(Object object, const Bound& parent);
  Roots& roots() const { return roots_; }
  const signature::Input& input(size_t i) const { return inputs_[i]; }

 private:
  Object find(const signature::Input& input, Object parent);
  std::string show(Object value);

  Roots& roots_;
  std::span<const signature::Input> inputs_;
  std::span<const Object> call_;
};

// An Offload.InputPath.
Object path_of(Roots& roots, const signature::Signature& signature, size_t input);
// An Offload.SignatureMismatch.
Object exception_for(Roots& roots, const signature::Signature& signature, const Mismatch& mismatch);

}  // namespace offload::julia
