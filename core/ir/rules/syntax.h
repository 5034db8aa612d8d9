// How MLIR spells types and attributes. Whatever has an entry for each dimension comes out reversed.
#pragma once

#include <map>
#include <string>

#include "core/ir/ops.h"
#include "core/ir/place.h"

namespace offload::ir::stablehlo {

// A value as it is printed.
struct Operand {
  std::string name;
  std::string type;
};

std::string tensor_type(const Type& type, bool is_unsigned = false);
std::string dense_literal(const Constant& constant);

// "3, 2" for the sizes [2,3].
std::string sizes(const Dims& per_dimension);
// XLA's numbers, last first, for some of the dimensions of a tensor of `rank`.
Dims mirror(const Dims& dims, int64_t rank);

std::string array(const Dims& values);  // an array attribute, in the given order
std::string size_array(const Dims& per_dimension);
std::string padding(const Dims& low, const Dims& high);

std::string string_literal(std::string_view text);

// Names for source locations, numbered in the order in which they are met.
class Locations {
 public:
  // What follows an op, which is nothing if the place is unknown.
  std::string reference(Place place);
  const std::string& definitions() const { return definitions_; }

 private:
  std::map<Place, size_t> numbers_;
  std::string definitions_;
};

// In the dialect of Shardy, XLA's partitioner. These are in the given order.
std::string mesh_declaration(const Dims& sizes);
std::string sharding_attribute(const std::vector<std::vector<size_t>>& axes);

}  // namespace offload::ir::stablehlo
