// Code for one element of a value. An op is expanded into its operands' elements, down to values that are bound.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/ir/graph.h"
#include "core/ir/integer_facts.h"
#include "core/targets/gpu/codegen/source.h"

namespace offload::gpu {

// Thrown when a loop turns out not to suit the kind of kernel that is being written.
struct Unsuitable {};

// `base + offset`. It is kept apart so that a neighbour can be recognised.
struct Coordinate {
  std::string base;  // an expression, or empty
  int64_t offset = 0;

  std::string text() const;
  Coordinate plus(int64_t more) const { return {base, offset + more}; }
};
using Coordinates = std::vector<Coordinate>;

// An element is named by an expression for its linear index. For one outside the array, the value is unspecified.
class Elements {
 public:
  using Reader = std::function<std::string(const std::string& index)>;
  // Asked about each value that is not bound. It may bind it.
  using Resolver = std::function<void(ir::ValueId)>;

  Elements(const ir::Graph& graph, Source& source, Resolver resolve)
      : graph_(graph), source_(source), resolve_(std::move(resolve)) {}

  // Whether an element of its result takes just a few elements of its operands.
  static bool can_expand(const ir::Op& op);

  std::string at(ir::ValueId value, const std::string& index);
  std::string at(ir::ValueId value, const Coordinates& place) { return at(value, index_of(place, shape(value))); }
  std::string scalar(ir::ValueId value) { return at(value, "0"); }

  void bind(ir::ValueId value, Reader reader) { readers_[value] = std::move(reader); }
  void unbind(ir::ValueId value) { readers_.erase(value); }
  void bind_scalar(ir::ValueId value, const std::string& name);
  void bind_memory(ir::ValueId value, const std::string& pointer);
  // An element of memory that is laid out like `value`.
  std::string load(ir::ValueId value, const std::string& pointer, const std::string& index);

  // Each undoes the other exactly, even for a place outside the shape.
  Coordinates coordinates(const std::string& index, const ir::Dims& shape);
  std::string index_of(const Coordinates& place, const ir::Dims& shape);
  // The index `low + size * high`. Its coordinates will be found from those two where the shape allows.
  std::string join(const std::string& low, int64_t size, const std::string& high);

  // A promise about the base of some coordinates.
  void assume(const std::string& base, ir::Range range) { ranges_[base] = range; }

  // The corner of a DynamicSlice's or DynamicUpdate's box.
  Coordinates corner(const ir::Op& op, const ir::Dims& box);
  static Coordinates moved(Coordinates place, const Coordinates& by, int sign = 1);

  std::string_view type_name(ir::ValueId value) const;
  static std::string literal(ir::Element element, int64_t bits);

 private:
  struct Site {
    const ir::Op& op;
    const ir::Type& type;
    const std::string& index;
  };

  struct Joined {
    std::string low;
    int64_t size = 1;
    std::string high;
  };

  Coordinates split(const std::string& index, const ir::Dims& shape);
  const ir::Dims& shape(ir::ValueId value) const { return graph_.type(value).shape; }
  Coordinates place_of(const Site& site) { return coordinates(site.index, site.type.shape); }

  // Each gives an expression.
  std::string expand(const ir::Iota& kind, const Site& site);
  std::string expand(const ir::Elementwise& kind, const Site& site);
  std::string expand(const ir::Convert& kind, const Site& site);
  std::string expand(const ir::Bitcast& kind, const Site& site);
  std::string expand(const ir::Reshape& kind, const Site& site);
  std::string expand(const ir::Broadcast& kind, const Site& site);
  std::string expand(const ir::Transpose& kind, const Site& site);
  std::string expand(const ir::Reverse& kind, const Site& site);
  std::string expand(const ir::Slice& kind, const Site& site);
  std::string expand(const ir::Concatenate& kind, const Site& site);
  std::string expand(const ir::DynamicSlice& kind, const Site& site);
  std::string expand(const ir::DynamicUpdate& kind, const Site& site);
  std::string expand(const ir::Gather& kind, const Site& site);

  const ir::Graph& graph_;
  Source& source_;
  Resolver resolve_;
  std::map<ir::ValueId, Reader> readers_;
  std::map<std::pair<std::string, ir::Dims>, Coordinates> places_;  // by index and shape
  std::map<std::string, ir::Range> ranges_;
  std::map<std::string, Joined> joined_;        // by index
  std::map<std::string, std::string> indices_;  // by the sum that `index_of` would write
};

}  // namespace offload::gpu
