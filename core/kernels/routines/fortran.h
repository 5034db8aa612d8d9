// Calling BLAS and LAPACK, with 64-bit integers. Within Julia they are those that LinearAlgebra calls, on as many
// threads as `BLAS.set_num_threads` says. Elsewhere they are the OpenBLAS that is installed with Offload.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "core/kernels/routines/site.h"

namespace offload::kernels {

// A routine's name without its first letter, which says the element type. Both must be literals.
struct Name {
  const char* real;
  const char* complex = real;
};

// These stand among the arguments of a call, beside integers, letters and pointers. A Matrix is two: its elements and
// its leading dimension.

// A workspace and its length, which the routine is asked for first.
struct Work {
  Kind kind = Kind::kNumber;
};

// An array of a known length whose contents do not matter.
struct Spare {
  int64_t length = 1;
  Kind kind = Kind::kNumber;
};

struct Number {
  double value = 0;
};

// An argument that only some element types have.
template <class Argument>
struct Optional {
  bool is_there = false;
  Argument argument;
};

template <class Argument>
Optional<Argument> if_complex(const Site& site, Argument argument) {
  return {site.is_complex(), argument};
}

template <class Argument>
Optional<Argument> if_real(const Site& site, Argument argument) {
  return {!site.is_complex(), argument};
}

class FortranCall {
 public:
  explicit FortranCall(const Site& site) : site_(site) {}

  void add(const void* pointer) { arguments_.at(count_++) = pointer; }
  void add(int64_t integer);
  void add(char letter) { add(int64_t{letter}); }
  void add(Matrix matrix);
  void add(Work work);
  void add(Spare spare) { add(allocate(spare.length, spare.kind)); }
  void add(Number number);
  template <class Argument>
  void add(const Optional<Argument>& optional) {
    if (optional.is_there) add(optional.argument);
  }

  void run(Name name);

 private:
  static constexpr size_t kMostArguments = 32;

  // Room for an integer or a complex number.
  using Cell = std::array<int64_t, 2>;

  void* allocate(int64_t length, Kind kind);

  const Site& site_;
  size_t count_ = 0;
  std::array<const void*, kMostArguments> arguments_{};
  std::array<Cell, kMostArguments> cells_{};  // for those that are given by value
  std::vector<std::pair<size_t, Kind>> workspaces_;
  std::vector<std::unique_ptr<std::byte[]>> blocks_;  // NOLINT(*-avoid-c-arrays): a vector would fill them
};

void blas(const Site& site, Name name, const auto&... arguments) {
  FortranCall call(site);
  (call.add(arguments), ...);
  call.run(name);
}

// The site's status is the last argument.
void lapack(const Site& site, Name name, const auto&... arguments) { blas(site, name, arguments..., &site.status()); }

}  // namespace offload::kernels
