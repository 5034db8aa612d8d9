// A saved program's nodes as a Signature, in terms of this process's types. It is then called as a compiled one is.
#pragma once

#include <optional>
#include <vector>

#include "core/julia/api.h"
#include "core/saved/inputs.h"

namespace offload::julia {

// What an input may be besides exactly what is expected; see src/saved/loading/stand_ins.jl.
struct Pattern {
  Object type = nullptr;  // a SavedType
  const char* role = "struct";
};

struct NodeSignature {
  signature::Signature signature;
  std::vector<Pattern> patterns;                  // by input
  std::vector<std::optional<saved::Bytes>> held;  // by input, the bytes of a parameter that no caller gives
};

// What src/saved/loading has found in this process. Each is a Vector{Any}.
struct Resolved {
  Object types = nullptr;  // a SavedType for each row
  Object atoms = nullptr;  // by node, its value or an UnknownAtom
  Object generators =
      nullptr;  // the functions that borrow and return the default one, seed one and give the last seeded
};

// `held` are the program's weights and constants, which must outlive the result, as must all that `roots` keeps. Throws
// a formats::Error where the nodes make no sense.
NodeSignature signature_of(Roots& roots, const saved::Program& program, const saved::Contents& held,
                           const Resolved& resolved);

}  // namespace offload::julia
