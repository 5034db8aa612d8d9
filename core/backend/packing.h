// A buffer costs PJRT about a microsecond each way, and an optimiser's state has several numbers for each array. So
// where a program has many scalar parameters or results, they cross as one vector of their bits, after the arrays.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/backend/array.h"
#include "core/ir/builder.h"

namespace offload::backend {

// Of a program's parameters, or of its results. The *packed* list is what XLA has.
class Packing {
 public:
  Packing() = default;
  // The shapes of those that may be packed.
  explicit Packing(std::vector<std::optional<runtime::Shape>> scalars);

  bool is_empty() const { return count_ == 0; }
  bool contains(size_t position) const { return !is_empty() && scalars_[position]; }
  // The position in the packed list of one that it does not contain.
  size_t packed_position(size_t position) const { return is_empty() ? position : positions_[position]; }

  // Adds the packed parameters to a graph, and returns the values of all.
  ir::Values add_inputs(ir::Builder& b, const ir::Types& types) const;
  ir::Values pack(ir::Builder& b, const ir::Values& results) const;

  std::vector<Layout> unpack(std::vector<Layout> layouts) const;
  // Unless it is empty. `vector` gets the last of the arrays that are returned.
  std::vector<const Array*> pack(std::span<const Array* const> arguments, std::optional<Array>& vector) const;
  // Waits for the scalars.
  std::vector<Array> unpack(std::vector<Array> results) const;

 private:
  std::vector<std::optional<runtime::Shape>> scalars_;
  std::vector<size_t> positions_;  // in the packed list, or in the vector
  size_t count_ = 0;
};

}  // namespace offload::backend
